"""Small programs, and a job done without the queue."""

import subprocess
import sys
import textwrap
from dataclasses import dataclass

from casemill_core.diagnosis.plain_run import plain_run
from casemill_core.diagnosis.program_solver import ProgramSolver
from casemill_core.diagnosis.splitting import try_split
from casemill_core.execution.executable import Executable
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.finding import Finder
from casemill_core.formats.style import shown
from solvers.batch import Results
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


@dataclass
class Job:
    file: CaseFile
    results: Results
    remarks: str

    @property
    def shown(self):
        return [answer and shown(answer) for answer in self.results.answers]

    @property
    def errors(self):
        return {at + 1: each.error for at, each in self.results.details.items() if each.error}

    @property
    def output(self):
        return self.file.format.output(self.results.answers, 1, len(self.file))


def run_job(program, data, limits=NO_LIMITS, split=False, share=True):
    finder = Finder(FileBytes.of([data]), "big.in")
    if split and (found := try_split(program, finder, limits, 2)):
        (file, results), solver = found, ProgramSolver(program, found[0].format, share=share)
        rest = solver.solve_batch(file.cases.part(len(results), len(file)), limits)
        results = Results.merged([results, rest])
    else:
        file, results, _ = plain_run(program, finder, limits, 2)
    return Job(file, results, "\n".join([*finder.doubts, *finder.remarks(file), *results.remarks]))
