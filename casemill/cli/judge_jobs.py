"""The jobs of one `judge` command: one for each program."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, cast

from casemill.cli import last
from casemill.cli.check_flags import users_code
from casemill.cli.files import open_tree
from casemill.cli.text import note
from casemill.cli.waiting import own_workers, patiently, undoing, wait
from casemill.errors import BadProblemError, JobFailedError, UsageError, stage_error
from casemill.options import PROGRAM_SECONDS, JobOptions
from casemill.service import testbeds
from casemill.service.jobs import Service
from casemill.service.judging import given_time_limit
from casemill.service.testbeds import Entrant, Testbed
from casemill.settings import Settings
from solvers.errors import ProblemError
from solvers.execution.code import Code, SourceCode
from solvers.execution.languages import language_named, language_of
from solvers.judging.verdict import Verdict
from solvers.packs.pack import Pack
from solvers.registry import get_problem
from solvers.testsets.kattis.groups import case_name
from solvers.testsets.kattis.metadata import Metadata
from solvers.testsets.kattis.package import ExampleSubmission, Package
from solvers.testsets.pairs import listing
from solvers.testsets.report import JudgeRecord
from solvers.testsets.suite import PACK_FILE, unwrapped

# What the submissions that have to pass are given while a package's time limit is worked out.
_MEASURING_SECONDS = 60

Judge = Callable[[Sequence[Entrant], JobOptions], list[JudgeRecord]]


class JudgeWords(NamedTuple):
    """TESTS, each PROGRAM and --checker, as they were typed."""

    tests: str
    programs: Sequence[str]
    checker: str | None


@dataclass(frozen=True, slots=True)
class Judging:
    """What one command asked, and what came of it."""

    words: JudgeWords
    options: JobOptions
    testbed: Testbed
    records: list[JudgeRecord]


def run_judging(
    settings: Settings, words: JudgeWords, options: JobOptions, concurrency: int | None
) -> Judging:
    checker = users_code("--checker", words.checker, None)
    given = [(word, _program(word, options.language)) for word in words.programs]
    options = replace(options, private=True)
    with ExitStack() as stack:
        service = stack.enter_context(Service(settings))
        testbed, pack = _testbed(service, words.tests, has_checker=checker is not None)
        for remark in testbed.suite.remarks:
            note(remark)
        uploaded = testbed.upload is not None
        examples = [] if given else _examples(testbed, options.language)
        entrants = [testbed.entrant(name, code) for name, code in given]
        entrants += [testbed.entrant(name, code, uploaded=uploaded) for name, code, _ in examples]
        validators = [] if checker else testbed.validators
        if uploaded and (validators or testbed.pack or any(each.uploaded for each in entrants)):
            raise UsageError(
                f"{testbed.name} has published code, which runs only in the sandbox of a worker "
                "that allows code; give its folder to run that code as your own"
            )
        code = [*(each.code for each in entrants), *validators, *filter(None, [checker])]
        packs = [pack] if pack else []
        workers = stack.enter_context(own_workers(settings, packs, concurrency, code))
        patiently(service.ping)

        def judge(some: Sequence[Entrant], terms: JobOptions) -> list[JudgeRecord]:
            jobs = service.submit_judging(testbed, some, checker, terms)
            with undoing(jobs, service.cancel):
                last.remember([job["id"] for job in jobs], settings, local=True)
                jobs = wait(service, jobs, workers)
            for remark in dict.fromkeys(remark for job in jobs for remark in job["remarks"]):
                note(remark)
            if job := next((job for job in jobs if job["verdict"] is None), None):
                raise stage_error(job) or JobFailedError(f"job {job['id']} was cancelled")
            return [cast("JudgeRecord", service.report(job["id"])) for job in jobs]

        records = _judge_all(judge, testbed, entrants, examples, options)
        workers.dismiss()
    return Judging(words, options, testbed, records)


def _judge_all(
    judge: Judge,
    testbed: Testbed,
    entrants: Sequence[Entrant],
    examples: Sequence[ExampleSubmission],
    options: JobOptions,
) -> list[JudgeRecord]:
    package = testbed.suite.package
    if package is None or given_time_limit(options) or package.metadata.limits.seconds:
        records = judge(entrants, options)
    elif any(_sets_the_limit(each, package.metadata) for each in examples):
        records = _judge_with_derived_limit(judge, package.metadata, entrants, examples, options)
    else:
        note(f"{testbed.name} states no time limit, so a test gets {PROGRAM_SECONDS:g} s")
        records = judge(entrants, options)
    for example, record in zip(examples, records, strict=False):
        verdicts = {case_name(test["file"]): test["verdict"] for test in record["tests"]}
        record["expected_verdict"] = example.promise.verdict
        record["broken_promise"] = example.promise.broken_by(verdicts)
    return records


def _judge_with_derived_limit(
    judge: Judge,
    metadata: Metadata,
    entrants: Sequence[Entrant],
    examples: Sequence[ExampleSubmission],
    options: JobOptions,
) -> list[JudgeRecord]:
    """Those that have to be fast enough go first, and the slowest of them sets the limit."""
    names = {each.name for each in examples if _sets_the_limit(each, metadata)}
    first = [each for each in entrants if each.name in names]
    rest = [each for each in entrants if each.name not in names]
    records = judge(first, replace(options, time_limit=_MEASURING_SECONDS))
    tests = (test for record in records for test in record["tests"])
    slowest = max(
        (t["seconds"] or 0 for t in tests if t["verdict"] != Verdict.TIME_LIMIT), default=0
    )
    limit = metadata.time_rule.limit_for(slowest)
    note(f"the time limit is {limit:g} s: the slowest run that has to pass took {slowest:.2f} s")
    records += judge(rest, replace(options, time_limit=limit)) if rest else []
    by_name = dict(zip((each.name for each in first + rest), records, strict=True))
    return [by_name[each.name] for each in entrants]


def _sets_the_limit(example: ExampleSubmission, metadata: Metadata) -> bool:
    promise = example.promise
    return promise.verdict == Verdict.ACCEPTED if metadata.legacy else promise.must_be_fast


def _testbed(service: Service, word: str, *, has_checker: bool) -> tuple[Testbed, Pack | None]:
    """An installed pack wins over a folder of that name, and that over a published name."""
    if pack := _installed_pack(word, service.settings):
        return testbeds.of_pack(pack, str(pack.manifest.folder), has_checker=has_checker), pack
    if os.path.isfile(Path(word, PACK_FILE)):  # noqa: PTH113 (also false for an overlong word)
        pack = Pack(Path(word))
        return testbeds.of_pack(pack, word, has_checker=has_checker), pack
    if not os.path.exists(word):  # noqa: PTH110
        patiently(service.ping)
        return service.testbed(word, has_checker=has_checker), None
    if (tree := open_tree(word)) is None:
        raise UsageError(f"{word}: is one file, but TESTS is a folder or zip; try `casemill check`")
    if PACK_FILE in unwrapped(tree).members and Path(word).is_file():
        raise UsageError(f"{word}: holds a pack, whose rules would be passed over; unpack it first")
    return testbeds.of_tree(tree, has_checker=has_checker), None


def _installed_pack(word: str, settings: Settings) -> Pack | None:
    if "/" in word or settings.packs_folder is None:
        return None
    with suppress(ProblemError):
        if isinstance(problem := get_problem(word, settings.packs_folder), Pack):
            return problem if problem.manifest.tests else None
    return None


def _program(word: str, language: str | None) -> Code:
    """With programs in several languages, --language is for those whose ending it has."""
    own = language_of(word)
    if language and own and set(own.endings).isdisjoint(language_named(language).endings):
        language = None
    code = users_code("PROGRAM", word, language)
    assert code
    if isinstance(code, SourceCode) and (missing := _missing_tools(code)):
        raise UsageError(f"{word}: {missing}; see `casemill languages`")
    return code


def _examples(testbed: Testbed, python: str | None) -> list[ExampleSubmission]:
    package: Package | None = testbed.suite.package
    if package is None:
        raise UsageError("give the programs to judge, as in `casemill judge tests/ a.cpp b.py`")
    found, by_reason = package.submissions(python)
    skipped = defaultdict(list, by_reason)
    for each in found:
        if missing := _missing_tools(each.code):
            skipped[missing].append(each.name)
    for reason, names in skipped.items():
        note(f"skipped, since {reason}: {listing(names, most=50)}")
    if not (usable := [each for each in found if not _missing_tools(each.code)]):
        raise BadProblemError(f"{testbed.name} has no submission that can be run; give a program")
    return usable


def _missing_tools(code: SourceCode) -> str | None:
    language = language_named(code.language)
    return None if language.installed else f"{language.title} is not installed"
