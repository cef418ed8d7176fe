"""What only a judging's page has: programs by tests, and the command that finds a wrong case."""

import posixpath
import shlex
from typing import NamedTuple

from casemill.check_words import comparison_flags, limit_flags
from casemill.errors import NotFoundError
from casemill.records import CaseRecord, JobRecord
from casemill.service.jobs import Service
from casemill_core.file_names import stem
from casemill_core.problems.entries import Entry
from casemill_core.problems.kattis.default_validator import DefaultValidator
from worker.spec import Spec

_PROGRAMS_PER_PAGE = 25
_TESTS_PER_PAGE = 40


class MatrixRow(NamedTuple):
    job: JobRecord
    tests: list[CaseRecord]


class Matrix(NamedTuple):
    """`older` is the cursor of further programs. `earlier` and `later` are offsets of tests."""

    names: list[str]
    rows: list[MatrixRow]
    older: str | None
    earlier: int | None
    later: int | None


def matrix(service: Service, job: JobRecord, cursor: str | None, offset: int) -> Matrix | None:
    """None if no other program was judged on these tests. `job` is on every page of programs."""
    found = service.jobs_on_same_tests(job["id"], cursor, _PROGRAMS_PER_PAGE)
    rivals = found["items"]
    if all(each["id"] != job["id"] for each in rivals):
        rivals.append(job)
    if len(rivals) < 2:
        return None
    rows = []
    for each in reversed(rivals):
        try:
            tests = service.cases_page(each["id"], None, False, str(offset), _TESTS_PER_PAGE, 1)
        except NotFoundError:
            continue
        rows.append(MatrixRow(each, tests["items"]))
    files = [test["file"] or "" for row in rows[:1] for test in row.tests]
    shared = posixpath.commonpath([posixpath.dirname(file) for file in files] or [""])
    later = offset + _TESTS_PER_PAGE
    return Matrix(
        [stem(file).removeprefix(shared).lstrip("/") for file in files],
        rows,
        found["next_cursor"],
        max(0, offset - _TESTS_PER_PAGE) if offset else None,
        later if later < (job["cases"]["total"] or 0) else None,
    )


def check_command(service: Service, job: JobRecord, spec: Spec, test: int) -> str | None:
    """To be run in the folder of the tests. None where `check` cannot judge by the same rules."""
    entry = Entry.from_bytes(next(service.batches(job["id"], test, test)).case(0))
    options = _flags_of_spec(spec, entry)
    if options is None or entry.answer is None or entry.arguments:
        return None
    command = ["casemill", "check", *[job["problem"]] * (spec.format is not None), entry.file]
    command += ["--program", job["name"], "--expect", entry.answer, *options]
    command += limit_flags(job["verdict"], job["time_limit"], job["memory_limit"])
    return shlex.join(command)


def _flags_of_spec(spec: Spec, entry: Entry) -> list[str] | None:
    rules = spec.rules
    if spec.checker:
        return ["--checker", spec.checker.name, "--checker-style", rules.checker_style]
    if spec.validators:
        usable = len(spec.validators) == 1 and spec.validators[0].language and not entry.flags
        return (
            ["--checker", spec.validators[0].name, "--checker-style", "kattis"] if usable else None
        )
    if spec.package:
        own = DefaultValidator.from_flags(entry.flags).rules
        rules = own.overridden(rules.tolerance, rules.ignore_case)
    return comparison_flags(rules.tolerance, ignore_case=rules.ignore_case)
