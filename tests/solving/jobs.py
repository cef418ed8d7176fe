"""Small programs, and a job done without the queue."""

import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass

from casemill_core.execution.executable import Executable
from casemill_core.formats.style import shown
from casemill_core.solving.plan import Plan, plan_file
from casemill_core.solving.solvers import program_solver
from solvers.batch import Batch
from solvers.limits import NO_LIMITS


def python(folder, code):
    return Executable((sys.executable, "-I", "-S", "-c", textwrap.dedent(code)), folder)


def for_each_list(folder, body, before="", after=""):
    """A program that reads `n a[n]` cases, and runs `body` with the case's number `t` and `a`."""
    loop = "for t in range(1, int(input()) + 1):\n input(); a = list(map(int, input().split()))"
    body = textwrap.indent(textwrap.dedent(body), " ")
    return python(folder, f"import os, sys, time\n{before}\n{loop}\n{body}\n{after}")


def lists(count, line_end="\n"):
    """Case t starts with the number t."""
    cases = ([t, *range(t * 7 % 5)] for t in range(1, count + 1))
    rows = [row for case in cases for row in (len(case), " ".join(map(str, case)))]
    return "".join(f"{row}{line_end}" for row in (count, *rows)).encode()


def plain_output(program, data):
    return subprocess.run(program.words, input=data, capture_output=True, check=True).stdout


def one_batch(batches):
    batches = list(batches)
    cases = [pair for batch in batches for pair in zip(batch.lines, batch, strict=True)]
    return Batch.of(1, cases, batches[0].preamble)


@dataclass
class Job:
    plan: Plan
    stored: dict
    errors: dict
    timings: dict
    remarks: str

    @property
    def answers(self):
        return [self.stored[number] for number in range(1, self.plan.total + 1)]

    @property
    def shown(self):
        return [answer and shown(answer) for answer in self.answers]

    @property
    def output(self):
        return self.plan.format.output(self.answers, 1, self.plan.total)


def run_job(program, data, limits=NO_LIMITS, isolate=False, per_task=7):
    file = program.folder / "big.in"
    file.write_bytes(data)
    # Or else a program that starts in the same tick of the clock seems to have written it.
    os.utime(file, (0, 0))
    plan = plan_file(program, file, "big.in", limits, isolate=isolate, slots=2)
    job = Job(plan, {}, {}, {}, "\n".join(plan.remarks))

    def store(first, results):
        job.remarks += "\n".join(["", *results.remarks])
        for index, answer in enumerate(results.answers):
            assert first + index not in job.stored
            job.stored[first + index] = answer
            job.timings[first + index] = results.timing_of(index), results.nanoseconds[index]
            if answer is None:
                job.errors[first + index] = results.details[index].error

    for first, results in plan.known:
        store(first, results)
    cases, solver = one_batch(plan.batches), program_solver(program, plan.format, plan.cost)
    while left := [number for number in range(1, plan.total + 1) if number not in job.stored]:
        run = [n for place, n in enumerate(left[:per_task]) if n == left[0] + place]
        store(run[0], solver.solve_batch(cases.part(run[0] - 1, run[-1]), limits, 5))
    return job
