"""The jobs of one `judge` command: one for each program."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, cast

from casemill.cli import last
from casemill.cli.check_flags import users_code
from casemill.cli.files import open_tree
from casemill.cli.judge_package import example_submissions, judge_all, missing_tools
from casemill.cli.text import note
from casemill.cli.waiting import own_workers, patiently, undoing, wait
from casemill.errors import JobFailedError, UsageError, stage_error
from casemill.options import JobOptions
from casemill.service import testbeds
from casemill.service.jobs import Service
from casemill.service.testbeds import Entrant, Testbed
from casemill.settings import Settings
from solvers.errors import ProblemError
from solvers.execution.code import Code, SourceCode
from solvers.execution.languages import language_named, language_of
from solvers.packs.pack import Pack
from solvers.registry import get_problem
from solvers.testsets.report import JudgeRecord
from solvers.testsets.suite import PACK_FILE, unwrapped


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
        examples = [] if given else example_submissions(testbed, options.language)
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

        records = judge_all(judge, testbed, entrants, examples, options)
        workers.dismiss()
    return Judging(words, options, testbed, records)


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
    if isinstance(code, SourceCode) and (missing := missing_tools(code)):
        raise UsageError(f"{word}: {missing}; see `casemill languages`")
    return code
