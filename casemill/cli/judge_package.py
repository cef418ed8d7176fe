"""Checking a package: its validators, its submissions' promises, and its time limit."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from casemill.cli.text import note
from casemill.errors import BadProblemError
from casemill.service.intake import languages_of
from casemill.service.problem_tests import ProblemTests
from casemill.settings import Settings
from casemill_core.execution.languages import language_named
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandboxes.trusted import TRUSTED
from casemill_core.grading.report import Report
from casemill_core.grading.result import Verdict
from casemill_core.options import MOST_TIME_MARGIN, Options
from casemill_core.problems.margins import fastest_to_fail, slowest_to_pass, was_cut_short
from casemill_core.problems.package import Package, TimeRule
from casemill_core.problems.promises import ALL_TESTS, Promise
from casemill_core.problems.validation import validator_faults
from worker.cores import usable_cores

if TYPE_CHECKING:
    from casemill_core.execution.sandbox import Sandbox
    from casemill_core.execution.sandboxes.scratch_sandbox import ScratchSandbox

# What the submissions that have to pass are given while the time limit is worked out.
_MEASURING_SECONDS = 60

#: Submits a job for each named program, and gives their records once all have ended.
JudgeRound = Callable[[Mapping[str, SourceCode], Options], list[Report]]
#: Says why a program cannot be run, if it cannot.
MissingTools = Callable[[SourceCode], str | None]


def missing_here(code: SourceCode) -> str | None:
    language = language_named(code.language)
    return None if language.installed else f"{language.title} is not installed"


def try_validators(
    settings: Settings, tests: ProblemTests, options: Options, slots: int | None
) -> list[str]:
    """The faults. The validators run on this machine, wherever the submissions do."""
    package, slots = tests.suite.package, slots or usable_cores()
    assert package
    code = [each.code for each in package.input_validators() if each.code]
    code += package.validators().values() if package.output_probes() else ()
    if not code or (options.no_sandbox and tests.upload is None):
        return validator_faults(package, TRUSTED, slots)
    from casemill.service.sandboxes import command_sandbox, confined_sandbox

    if tests.upload is None:
        sandbox: Sandbox = confined_sandbox(settings, [tests.name])
    else:
        try:
            needed = set().union(*map(languages_of, code))
            sandbox = command_sandbox(settings, tests.name, needed).sandbox
        except BadProblemError as error:
            return [f"the validators were not tried: {error}"]
    with closing(cast("ScratchSandbox", sandbox)):
        return validator_faults(package, sandbox, slots)


def try_submissions(
    judge: JudgeRound, package: Package, options: Options, missing_tools: MissingTools
) -> tuple[list[Report], list[str]]:
    """The records of those that can be run, and the faults that belong to no record."""
    is_python = options.language and ".py" in language_named(options.language).endings
    programs, promises, faults = {}, {}, []
    examples = package.examples()
    for remark in package.stray_promises([each.name for each in examples]):
        note(remark)
    for name, path, code, promise in examples:
        if code and is_python and code.language == "python":
            code = replace(code, language=str(options.language))
        if missing := missing_tools(code) if code else "its language is not installed":
            faults.append(f"{path}: was not run, since {missing}")
        elif code:
            programs[name], promises[name] = code, promise
    if not programs:
        reason = f"{package.tree.name} has no submission that can be run; give a program"
        raise BadProblemError("\n".join([reason, *faults]))
    if all(promise.verdict != Verdict.ACCEPTED for promise in promises.values()):
        faults.append("no submission that was run promises to be accepted")
    margin = min(package.time_rule.upper_margin, MOST_TIME_MARGIN)
    rule, records = replace(package.time_rule, upper_margin=margin), dict[str, Report]()

    def run(names: Sequence[str], seconds: float) -> None:
        chosen = replace(options, time_limit=seconds, file_time_limit=None, time_margin=margin)
        found = judge({name: programs[name] for name in names}, chosen) if names else []
        records.update(zip(names, found, strict=True))

    def slowest() -> float:
        runs = (slowest_to_pass(promises[name], each).seconds for name, each in records.items())
        return max(runs, default=0)

    if limit := (stated := options.test_seconds or package.limits.seconds):
        run(list(programs), limit)
    else:
        first = [name for name, promise in promises.items() if _is_fast_throughout(promise)]
        run(first, _MEASURING_SECONDS)
        rest = [name for name in programs if name not in first]
        run(rest, tried := (limit := rule.limit_for(slowest())))
        # One that has to be fast on some tests only may need more for those.
        while tried < _MEASURING_SECONDS and (
            cut_short := [name for name in rest if was_cut_short(promises[name], records[name])]
        ):
            run(cut_short, tried := min(4 * tried, _MEASURING_SECONDS))
        if max(needed := rule.limit_for(slowest()), tried) > limit:
            run(rest, limit := needed)
    least, most = slowest() * rule.lower_margin, math.inf
    for name, record in records.items():
        slow = fastest_to_fail(promises[name], record, margin)
        most = min(most, slow.seconds / margin)
        record["expected_verdict"] = promises[name].verdict
        record["broken_promise"] = promises[name].broken_by(record) or _thin_margin(
            promises[name], record, rule if stated else replace(rule, lower_margin=1), limit
        )
    has_slow = any(promise.must_be_slow for promise in promises.values())
    note(f"the time limit is {limit:g} s; {_range_in_words(least, most, limit, has_slow)}")
    return [records[name] for name in programs], faults


def _is_fast_throughout(promise: Promise) -> bool:
    return any(each.glob == ALL_TESTS for each in promise.must_be_fast)


def _thin_margin(promise: Promise, record: Report, rule: TimeRule, limit: float) -> str | None:
    lower, upper = rule.lower_margin, rule.upper_margin
    seconds, test = slowest_to_pass(promise, record)
    if seconds * lower > limit:
        return f"took {seconds:.2f} s on {test}, but the time limit must be {lower:g} times that"
    seconds, test = fastest_to_fail(promise, record, upper)
    if seconds < limit * upper:
        return f"took only {seconds:.2f} s on {test}, but must take {upper:g} times the time limit"
    return None


def _range_in_words(least: float, most: float, limit: float, has_slow: bool) -> str:
    """Runs that were stopped show only that the range reaches `limit`."""
    low = f"{math.ceil(least * 100) / 100:g} s"
    if most < least:
        return f"none would do, since it must be at least {low} and at most {most:.2f} s"
    if most < math.inf:
        return f"any from {low} to {math.floor(most * 100) / 100:g} s would do"
    if has_slow and least <= limit:
        return f"any from {low} to at least {limit:g} s would do"
    return f"it must be at least {low}" if has_slow else f"any from {low} up would do"
