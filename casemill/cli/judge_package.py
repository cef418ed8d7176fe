"""Judging with a Kattis package: its submissions, their promises, and a time limit from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from casemill.cli.text import note
from casemill.errors import BadProblemError, UsageError
from casemill.service.problem_tests import ProblemTests
from casemill_core.execution.languages import language_named
from casemill_core.execution.program import SourceCode
from casemill_core.grading.result import Verdict
from casemill_core.options import PROGRAM_SECONDS, Options
from casemill_core.problems.kattis.groups import case_name
from casemill_core.problems.kattis.metadata import Metadata
from casemill_core.problems.kattis.package import ExampleSubmission
from casemill_core.problems.kattis.promises import Promise
from casemill_core.problems.report import JudgeRecord
from casemill_core.problems.testsets.pairs import listing

# What the submissions that have to pass are given while the time limit is worked out.
_MEASURING_SECONDS = 60
_SECOND_CHANCE_FACTOR = 5
_LISTED_SUBMISSIONS = 50

#: Submits a job for each named program, and gives their records once all have ended.
JudgeRound = Callable[[Sequence[str], Options], list[JudgeRecord]]


def example_submissions(
    tests: ProblemTests, language: str | None, missing_tools: Callable[[SourceCode], str | None]
) -> list[ExampleSubmission]:
    """Those for which `missing_tools` gives no reason to skip them. The others get a note."""
    package = tests.suite.package
    if package is None:
        raise UsageError("give the programs to judge, as in `casemill judge tests/ a.cpp b.py`")
    is_python = language and ".py" in language_named(language).endings
    found, by_reason = package.submissions(language if is_python else None)
    skipped = defaultdict(list, by_reason)
    for each in found:
        if missing := missing_tools(each.code):
            skipped[missing].append(each.name)
    for reason, names in skipped.items():
        note(f"skipped, since {reason}: {listing(names, _LISTED_SUBMISSIONS)}")
    if not (usable := [each for each in found if not missing_tools(each.code)]):
        raise BadProblemError(f"{tests.name} has no submission that can be run; give a program")
    return usable


def missing_here(code: SourceCode) -> str | None:
    language = language_named(code.language)
    return None if language.installed else f"{language.title} is not installed"


def judge_all(
    judge: JudgeRound,
    tests: ProblemTests,
    submissions: Sequence[str],
    examples: Sequence[ExampleSubmission],
    options: Options,
) -> list[JudgeRecord]:
    """`examples` are the package's programs that `submissions` names, or else empty."""
    package, promises = tests.suite.package, {each.name: each.promise for each in examples}

    def held_to_promises(some: Sequence[str], terms: Options) -> list[JudgeRecord]:
        records = judge(some, terms) if some else []
        for name, record in zip(some, records, strict=True):
            if promise := promises.get(name):
                verdicts = {case_name(test["file"]): test["verdict"] for test in record["tests"]}
                record["expected_verdict"] = promise.verdict
                record["broken_promise"] = promise.broken_by(verdicts)
        return records

    if package and not (options.test_seconds or package.metadata.limits.seconds):
        if any(_sets_the_limit(promise, package.metadata) for promise in promises.values()):
            return _deriving_limit(
                held_to_promises, package.metadata, submissions, promises, options
            )
        note(
            f"{tests.name} states no time limit, so a test gets {PROGRAM_SECONDS:g} s; "
            "give --time-limit for another"
        )
    return held_to_promises(submissions, options)


def _deriving_limit(
    judge: JudgeRound,
    metadata: Metadata,
    submissions: Sequence[str],
    promises: dict[str, Promise],
    options: Options,
) -> list[JudgeRecord]:
    """Those that have to be fast enough go first, and the slowest of them sets the limit."""
    records: dict[str, JudgeRecord] = {}

    def run(some: list[str], seconds: float) -> None:
        found = judge(some, replace(options, time_limit=seconds))
        records.update(zip(some, found, strict=True))

    run([e for e in submissions if _sets_the_limit(promises[e], metadata)], _MEASURING_SECONDS)
    tests = (test for record in records.values() for test in record["tests"])
    times = (test["seconds"] or 0 for test in tests if test["verdict"] != Verdict.TIME_LIMIT)
    limit = metadata.time_rule.limit_for(slowest := max(times, default=0))
    note(f"the time limit is {limit:g} s: the slowest run that has to pass took {slowest:.2f} s")
    rest = [each for each in submissions if each not in records]
    run(rest, limit)

    # The limit comes from this machine, so it is no ground for calling the package wrong about
    # a submission that was only slow to crash or to answer.
    cut_short = [
        each
        for each in rest
        if promises[each].must_be_fast and records[each]["verdict"] == Verdict.TIME_LIMIT
    ]
    if cut_short:
        names, longer = listing(cut_short), limit * _SECOND_CHANCE_FACTOR
        note(f"these passed that limit before they could fail, and get {longer:g} s: {names}")
        run(cut_short, longer)
    return [records[each] for each in submissions]


def _sets_the_limit(promise: Promise, metadata: Metadata) -> bool:
    return promise.verdict == Verdict.ACCEPTED if metadata.legacy else promise.must_be_fast
