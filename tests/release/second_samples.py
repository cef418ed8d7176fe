"""The jobs that the second release's databases hold. Both releases' clients can submit them."""

import json
from pathlib import Path

from tests.release import samples

ADMIN_TOKEN = "the-admin-token"
#: Stands for the receiver of webhooks, whose port is known only when a test runs.
RECEIVER = "http://127.0.0.1:9/ended"

_SQUARES = """\
import time
for case in range(1, int(input()) + 1):
    n = int(input())
    time.sleep({sleep})
    print(f"Case #{{case}}:", n * n + (n == {wrong}), flush=True)
"""
_SUM = "a, b = map(int, input().split())\nprint({})\n"
_NUMBERS = range(1, 41)
_SUMS = {f"{n}.in": f"{n} 2\n" for n in range(1, 7)} | {
    f"{n}.ans": f"{n + 2}\n" for n in range(1, 7)
}

FILES = {
    "slow.py": _SQUARES.format(sleep=0.06, wrong=None),
    "right.py": _SQUARES.format(sleep=0, wrong=None),
    "wrong.py": _SQUARES.format(sleep=0, wrong=5),
    "long.in": "40\n" + "".join(f"{n}\n" for n in _NUMBERS),
    "short.in": "6\n1\n2\n3\n4\n5\n6\n",
    "short.ans": "".join(f"Case #{n}: {n * n}\n" for n in range(1, 7)),
    "mazes.in": samples.SOLVE_JOBS["built-in"][1],
    "mazes.out": "2\n",
    "sum.py": _SUM.format("a + b"),
    "near.py": _SUM.format("a + b + 1e-4 + (a == 5)"),
    "broken.py": "print(\n",
    "same.py": "import sys\nsys.exit(open(sys.argv[2]).read() != open(sys.argv[3]).read())\n",
    **{f"tests/{name}": text for name, text in _SUMS.items()},
    **{f"package/data/secret/{name}": text for name, text in _SUMS.items()},
    "package/problem.yaml": "name: Sums\nvalidation: custom\n",
    "package/.timelimit": "20\n",
    "package/output_validators/same.py": (
        "import sys\nsys.exit(42 if sys.stdin.read() == open(sys.argv[2]).read() else 43)\n"
    ),
    "pack/problem.toml": (
        'name = "pack"\ncases = "count"\nlayout = "n"\nlabel = "Case #{case}: "\n'
        'source = "right.py"\ntests = "tests"\n'
    ),
    "pack/right.py": _SQUARES.format(sleep=0, wrong=None),
    "pack/tests/1.in": "2\n4\n5\n",
    "pack/tests/1.ans": "Case #1: 16\nCase #2: 25\n",
}
PUBLISHED = {"week-1": "tests", "package": "package", "pack": "pack"}

#: By label: the client's method, its arguments, and the stages at which a copy of it is stopped.
JOBS = {
    "shared solver": ("solve", {"solver": "slow.py", "file": "long.in"}, "split cases whole"),
    "isolated solver": (
        "solve",
        {"solver": "slow.py", "file": "long.in", "isolate": True, "verify": True},
        "cases whole",
    ),
    "published pack": ("submit", {"problem": "pack", "file": "short.in"}, "cases whole"),
    "check": (
        "check",
        {"file": "short.in", "program": "wrong.py", "expect": "short.ans", "tolerance": 1e-6},
        "build split whole",
    ),
    "isolated check": (
        "check",
        {"file": "short.in", "program": "wrong.py", "solver": "right.py", "isolate": True},
        "cases whole",
    ),
    "output check": (
        "check",
        {"file": "mazes.in", "output": "mazes.out", "problem": "runaway-robot"},
        "cases whole",
    ),
    "judging": (
        "judge",
        {"tests": "week-1", "program": "near.py", "tolerance": 1e-3, "stop_early": True},
        "build cases whole",
    ),
    "judging by a checker": (
        "judge",
        {"tests": "tests", "program": "sum.py", "checker": "same.py", "time_limit": 20},
        "cases",
    ),
    "judging by a validator": ("judge", {"tests": "./package", "program": "near.py"}, "cases"),
    "judging on a pack": ("judge", {"tests": "pack", "program": "wrong.py"}, "whole"),
    "judging that does not compile": ("judge", {"tests": "week-1", "program": "broken.py"}, ""),
    "check that does not compile": (
        "check",
        {"file": "short.in", "program": "broken.py", "expect": "short.ans"},
        "",
    ),
}


def write_files(folder):
    for name, text in FILES.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def submit(client, label, **more):
    method, arguments, _ = JOBS[label]
    return getattr(client, method)(**arguments, **more)


def printed(job):
    """What a user can get out of one job, its report included."""
    from casemill.service.jobs import Service
    from casemill.settings import Settings

    if job["kind"] == "judge":
        cases = json.loads(samples.command("cases", job["id"], "--json")[1])
        shown = {"job": job, "cases": cases, "input": samples.command("case", job["id"], 1)[1]}
    else:
        shown = samples.printed(job)
    with Service(Settings.from_env()) as service:
        return {**shown, "report": service.report(job["id"]) if job["verdict"] else None}
