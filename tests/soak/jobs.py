"""The jobs that a soak strikes, each with what it must come to."""

import io
from typing import NamedTuple

from benchmarks.workloads import WORKLOADS, make
from casemill.service.requests import JobRequest
from casemill_core.bundles import Bundle
from casemill_core.execution.program import SourceCode
from casemill_core.options import Options
from solvers.builtin import builtin
from solvers.source import Source
from tests.support.requests import request_for
from tests.support.scene import tags

# Each case is a nap in milliseconds and a number to double. Multiples of `wrong` come out wrong.
DOUBLER = """\
import time
for case in range(1, int(input()) + 1):
    nap, number = map(int, input().split())
    time.sleep(nap / 1000)
    print(f"Case #{{case}}: {{2 * number + (number % {wrong} == 0)}}")
"""
ECHO = """\
#include <stdio.h>
#include <unistd.h>
int main(void) {{ int n; scanf("%d", &n); usleep(100000); printf("%d\\n", n); }} /* {} */
"""
# Shorter than many freezes, which must not count against it.
TIME_LIMIT = 2


class Right(NamedTuple):
    """A job's output and, for a check, the cases that it must name. A judging has no output."""

    output: str | None
    wrong_cases: list[int] | None = None


def submit_some(scene, rng):
    """{job id: Right}: slow jobs, a built-in one, and uploaded code to judge, run and check."""
    count = rng.choice([50, 100, 300])
    naps = [f"sleep {rng.uniform(0, 4 / count):.4f}" for _ in range(count)]
    return {
        **_judged(scene, rng),
        scene.submit(naps): Right(tags(count)),
        **_built_in(scene, rng),
        **_uploaded(scene, rng, checks=False),
        **_uploaded(scene, rng, checks=True),
        scene.submit(["sleep 0.5"] * 3): Right(tags(3)),
    }


def _judged(scene, rng):
    """A new source each time, so that faults also strike a compiler."""
    files = {f"{n}.{ending}": b"%d\n" % n for n in range(10) for ending in ("in", "ans")}
    code = SourceCode("echo.c", "c", {"echo.c": ECHO.format(rng.random()).encode()})
    request = JobRequest(
        options=Options(time_limit=TIME_LIMIT),
        code={"program": code},
        tests=scene.service.tests("echo", Bundle.from_mapping(files)),
    )
    return {scene.service.submit(request)["id"]: Right(None, [])}


def _built_in(scene, rng):
    name, cases = rng.choice([("swarm", 20_000), ("hole", 150), ("robot", 60), ("nightmare", 3)])
    problem, file = builtin(WORKLOADS[name][0]), make(name, rng.randrange(10**9), cases)
    answers = [problem.solve(c) for batch in problem.read(Source(io.BytesIO(file))) for c in batch]
    per_task = rng.choice([None, 1 + cases // 40])
    job = scene.service.submit(request_for(problem, file, cases_per_task=per_task))
    return {job["id"]: Right(problem.join(answers))}


def _uploaded(scene, rng, checks):
    count, isolate = rng.choice([(30, True), (40, False), (400, False)])
    numbers = [rng.randrange(1, 10**6) for _ in range(count)]
    longest = (1000 if checks else 6000) // count
    text = f"{count}\n" + "".join(f"{rng.randint(0, longest)} {n}\n" for n in numbers)
    wrong = count // 3 if checks else 10**7

    def output(error):
        answers = (2 * n + error * (n % wrong == 0) for n in numbers)
        return "".join(f"Case #{case}: {answer}\n" for case, answer in enumerate(answers, 1))

    code = SourceCode("double.py", "python", {"double.py": DOUBLER.format(wrong=wrong).encode()})
    request = request_for(
        None,
        text,
        code={"program" if checks else "solver": code},
        expect=output(error=0) if checks else None,
        isolate=isolate,
        time_limit=TIME_LIMIT if isolate else 60,
    )
    job = scene.service.submit(request)
    named = [case for case, n in enumerate(numbers, 1) if n % wrong == 0] if checks else None
    return {job["id"]: Right(output(error=1), named)}
