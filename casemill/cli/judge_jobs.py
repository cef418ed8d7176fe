"""The jobs of one `judge` command: one for each program."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from casemill.cli.backend import Backend
from casemill.cli.driver import Driver, starts_workers
from casemill.cli.files import open_tree
from casemill.cli.judge_package import MissingTools, missing_here, try_submissions, try_validators
from casemill.cli.programs import can_travel, users_code
from casemill.cli.text import note
from casemill.cli.waiting import with_retries
from casemill.errors import UsageError
from casemill.publishable import bundle_at
from casemill.records import JobRecord
from casemill.service import problem_tests
from casemill.service.jobs import Service
from casemill.service.problem_tests import ProblemTests
from casemill.service.requests import JobRequest
from casemill.settings import Settings
from casemill_core.execution.languages import language_named, language_of
from casemill_core.execution.program import Program, SourceCode
from casemill_core.file_names import PACK_FILE
from casemill_core.file_tree import unwrapped
from casemill_core.grading.report import Report
from casemill_core.options import PROGRAM_SECONDS, Options
from casemill_core.problems.other_judges import settings_beside
from casemill_core.problems.registry import get_problem
from solvers.errors import ProblemError

if TYPE_CHECKING:
    from casemill_core.problems.packs.pack import Pack


@dataclass(frozen=True, kw_only=True)
class JudgeArguments:
    """As they were typed."""

    tests: str
    programs: Sequence[str]
    each: Path | None
    #: The checker and the interactor that were given, by role.
    judges: Mapping[str, str]
    options: Options
    local: bool
    concurrency: int | None


class Judging(NamedTuple):
    #: None for tests that are published on a server.
    tests: ProblemTests | None
    records: list[Report]
    #: What is wrong with a package that was checked, beyond its submissions' records.
    faults: Sequence[str] = ()


def run_judging(given: JudgeArguments) -> Judging:
    settings, options = Settings.from_env(), given.options
    code = {word: _program(word, options.language, given.tests) for word in given.programs}
    code |= {word: users_code(f"--{role}", word) for role, word in given.judges.items()}
    hand_ins = []
    if given.each:
        from casemill_core.problems.hand_ins import read_hand_ins

        hand_ins = read_hand_ins(given.each, options.language)
    own = given.local or starts_workers(settings) or not can_travel(code.values())
    if options.no_sandbox and not own:
        raise UsageError("--no-sandbox is for a local job; add --local")
    judges = {role: code[word] for role, word in given.judges.items()}
    with Driver(settings, local=own, concurrency=given.concurrency) as driver:
        tests = _tests(driver.store, given.tests, has_checker=bool(judges))
        for remark in (told := tests.suite.remarks if tests else []):
            note(remark)
        if tests:
            tests.suite.require_options({*judges, *tests.judges, *tests.rules, *options.given()})
        checks_package = not (given.programs or given.each)
        # The submissions of a published package are stored code, like the rest of it.
        local = [*judges, *["program"] * (not (checks_package and tests and tests.upload))]
        common = JobRequest(
            problem=None if tests else given.tests,
            tests=tests
            if own or not tests
            else _as_sent(tests, settings, has_checker=bool(judges)),
            local=local if own else (),
            private=own,
        )

        def run(programs: Mapping[str, Program], chosen: Options) -> list[JobRecord]:
            requests = [
                replace(
                    common, options=replace(chosen, name=name), code={"program": each, **judges}
                )
                for name, each in programs.items()
            ]
            jobs = driver.run(requests, own=own)
            for remark in dict.fromkeys(remark for job in jobs for remark in job["remarks"]):
                if remark not in told:
                    note(remark)
            return jobs

        def reports(jobs: Sequence[JobRecord]) -> list[Report]:
            return [_as_named_here(record, tests) for record in driver.reports(jobs)]

        def judge(programs: Mapping[str, Program], chosen: Options) -> list[Report]:
            return reports(run(programs, chosen))

        def missing_tools() -> MissingTools:
            return missing_here if own else _missing_on_workers(driver.store)

        package = tests.suite.package if tests else None
        if tests and not options.test_seconds:
            options = replace(options, time_limit=tests.rules.get("time_limit"))
        if checks_package:
            if not (tests and package):
                raise UsageError(f"give the programs to judge, as in `judge {given.tests} a.cpp`")
            faults = try_validators(settings, tests, options, given.concurrency)
            records, unrun = try_submissions(judge, package, options, missing_tools())
            return Judging(tests, records, [*faults, *unrun])
        if package and not (options.test_seconds or package.limits.seconds):
            note(f"{given.tests} states no time limit, so a test gets {PROGRAM_SECONDS:g} s")
        if hand_ins:
            from casemill.cli.judge_each import judge_each

            entries = tests.suite.entries if tests else []
            run_some = partial(run, chosen=options)
            return Judging(tests, judge_each(run_some, reports, hand_ins, missing_tools(), entries))
        for word in given.programs if own else ():
            if isinstance(each := code[word], SourceCode) and (missing := missing_here(each)):
                raise UsageError(f"{word}: {missing}; see `casemill languages`")
        return Judging(tests, judge({word: code[word] for word in given.programs}, options))


def _missing_on_workers(store: Backend) -> MissingTools:
    """With no worker alive nothing is known to be missing, and the jobs say what they wait for."""
    there = {each["name"] for each in with_retries(store.languages)}
    return lambda code: (
        f"no worker has {language_named(code.language).title}"
        if there and code.language not in there
        else None
    )


def _as_sent(tests: ProblemTests, settings: Settings, *, has_checker: bool) -> ProblemTests:
    """As the shared workers get them. A pack goes whole, since its rules and its checker decide."""
    if tests.upload is not None:
        return tests
    most, pack = settings.max_bytes, tests.local_pack
    files = bundle_at(pack.manifest.folder, most) if pack else tests.bundle(most)
    return problem_tests.of_upload(files, tests.name, has_checker=has_checker)


def _as_named_here(record: Report, tests: ProblemTests | None) -> Report:
    """In a pack that was sent, a test's path starts at the pack's folder, not at its tests."""
    for test, entry in zip(record["tests"], tests.suite.entries if tests else [], strict=False):
        if test["file"].endswith(f"/{entry.file}"):
            test["file"] = entry.file
    return record


def _tests(store: Backend, word: str, *, has_checker: bool) -> ProblemTests | None:
    """An installed pack wins over a folder of that name, and that over a published name.

    Of tests that are published on a server, this machine knows nothing.
    """
    if found := _pack(word, store.settings):
        return problem_tests.of_pack(*found, has_checker=has_checker)
    if not os.path.exists(word):  # noqa: PTH110 (also false for an overlong word)
        if not isinstance(store, Service):
            return None
        with_retries(store.ping)
        return store.tests(word, has_checker=has_checker)
    if (tree := open_tree(word)) is None:
        raise UsageError(f"{word}: is one file, but TESTS is a folder or zip; try `casemill check`")
    if PACK_FILE in unwrapped(tree).members and Path(word).is_file():
        raise UsageError(f"{word}: holds a pack, whose rules would be passed over; unpack it first")
    tests = problem_tests.of_tree(tree, has_checker=has_checker)
    return replace(tests, suite=tests.suite.under(settings_beside(Path(word))))


def _pack(word: str, settings: Settings) -> tuple[Pack, str] | None:
    """With what messages call its folder. Packs are slow to import, and most tests are in none."""
    is_folder = os.path.isfile(Path(word, PACK_FILE))  # noqa: PTH113 (false for an overlong word)
    may_be_installed = "/" not in word and settings.packs_folder is not None
    if not (is_folder or may_be_installed):
        return None
    from casemill_core.problems.packs.pack import Pack

    with suppress(ProblemError):
        problem = get_problem(word, settings.packs_folder) if may_be_installed else None
        if isinstance(problem, Pack) and problem.manifest.tests:
            return problem, str(problem.manifest.folder)
    return (Pack(Path(word)), word) if is_folder else None


def _program(word: str, language: str | None, tests: str) -> Program:
    """With programs in several languages, --language is for those whose ending it has."""
    own = language_of(word)
    if language and own and set(own.endings).isdisjoint(language_named(language).endings):
        language = None
    return users_code("PROGRAM", word, language, [tests])
