"""A package's time limit and its margins, with submissions whose times are given."""

import pytest

from casemill.cli.judge_package import try_submissions
from casemill_core.options import Options
from tests.support.packages import CURRENT, data, suite_of

NAMES = ("sample/1", "secret/1")


def judge(programs, options):
    """A submission's text is its seconds on each test."""
    return [record(name, code, options) for name, code in programs.items()]


def record(name, code, options):
    limit, times = options.time_limit, map(float, next(iter(code.files.values())).split())
    tests = [
        {
            "file": f"data/{test}.in",
            "verdict": "time-limit" if seconds > limit else "accepted",
            "seconds": min(seconds, limit * options.time_margin),
        }
        for test, seconds in zip(NAMES, times, strict=True)
    ]
    return {"program": name, "verdict": tests[-1]["verdict"], "time_limit": limit, "tests": tests}


STATED = f"{CURRENT}limits: {{time_limit: 1}}"
PARTLY = "time_limit_exceeded: {sample: {permitted: [AC]}}"


@pytest.mark.parametrize(
    ("yaml", "promises", "fast", "slow", "said", "broken"),
    [
        (STATED, "", "0 0.2", "0 9", "is 1 s; any from 0.4 s to at least 1 s would do", []),
        (STATED, "", "0 0.2", "0 1.2", "any from 0.4 s to 0.8 s would do", ["took only 1.20 s"]),
        (STATED, "", "0 0.75", "0 9", "must be at least 1.5 s", ["must be 2 times that"]),
        (STATED, "", "0 0.5", "0 1.2", "none would do", ["took only"]),
        (STATED, "accepted: {use_for_time_limit: false}", "0 0.9", "0 9", "from 0 s", []),
        (CURRENT, "", "0 1.2", "0 9", "is 3 s", []),
        (CURRENT, PARTLY, "0 0.1", "3 99", "is 6 s", []),
        (CURRENT, PARTLY, "0 0.1", "99 99", "is 1 s", ["got time-limit on sample/1"]),
        ("", "", "0 0.45", "0 9", "is 2 s", []),
        ("", "", "0 0.45", "0 3", "is 2 s", ["must take 2 times"]),
    ],
)
def test_the_limit_needs_a_margin_on_both_sides(capsys, yaml, promises, fast, slow, said, broken):
    files = {"accepted/a.py": fast, "time_limit_exceeded/b.py": slow, "submissions.yaml": promises}
    files = {f"submissions/{path}": text for path, text in files.items()}
    package = suite_of({"problem.yaml": yaml, **data(*NAMES), **files}).package
    records, faults = try_submissions(judge, package, Options(), lambda code: None)
    found = [each["broken_promise"] for each in records if each["broken_promise"]]
    assert (len(found), faults) == (len(broken), [])
    assert all(wanted in got for wanted, got in zip(broken, found, strict=True))
    assert said in capsys.readouterr().err
