"""The jobs of one `judge` command: one for each program."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from casemill.cli import last
from casemill.cli.backend import Backend, backend
from casemill.cli.check_flags import users_code
from casemill.cli.completion import starts_workers
from casemill.cli.files import open_tree
from casemill.cli.judge_package import example_submissions, judge_all, missing_here
from casemill.cli.orders import ONLY_SOURCE_TRAVELS, source_of
from casemill.cli.text import note
from casemill.cli.waiting import own_workers, undoing, wait, with_retries
from casemill.errors import JobFailedError, UsageError, stage_error
from casemill.publishable import bundle_at
from casemill.records import JobRecord
from casemill.service import testbeds
from casemill.service.jobs import Service
from casemill.service.shipments import Shipment
from casemill.service.testbeds import Submission, Testbed
from casemill.settings import Settings
from casemill_core.bundles import Bundle, BundleLimits
from casemill_core.execution.languages import language_named, language_of
from casemill_core.execution.program import Program, SourceCode
from casemill_core.file_tree import MAX_DEPTH, MAX_ENTRIES
from casemill_core.options import Options
from casemill_core.problems.kattis.package import ExampleSubmission
from casemill_core.problems.packs.pack import Pack
from casemill_core.problems.registry import get_problem
from casemill_core.problems.report import JudgeRecord
from casemill_core.problems.suite import PACK_FILE, unwrapped
from solvers.errors import ProblemError

if TYPE_CHECKING:
    from worker.supervisor import EmbeddedWorkers


class JudgeWords(NamedTuple):
    """TESTS, each PROGRAM, --checker and --interactor, as they were typed."""

    tests: str
    programs: Sequence[str]
    checker: str | None
    interactor: str | None


@dataclass(frozen=True, slots=True)
class Judging:
    """What one command asked, and what came of it."""

    words: JudgeWords
    options: Options
    #: None for tests that are published on a server.
    testbed: Testbed | None
    records: list[JudgeRecord]


def run_judging(
    settings: Settings, words: JudgeWords, options: Options, concurrency: int | None, *, local: bool
) -> Judging:
    code = {word: _program(word, options.language) for word in words.programs}
    typed = {"checker": words.checker, "interactor": words.interactor}
    roles = {role: word for role, word in typed.items() if word}
    for role, word in roles.items():
        code.setdefault(word, cast("Program", users_code(f"--{role}", word, None)))
    sent = None if local or starts_workers(settings) else _sources(code)
    code, private = sent or code, sent is None
    if options.no_sandbox and not private:
        raise UsageError("--no-sandbox is for a local job; add --local")
    judges = {role: code[word] for role, word in roles.items()}
    with ExitStack() as stack:
        store = stack.enter_context(backend(settings, local=private))
        testbed, pack = _testbed(store, words.tests, has_checker=bool(judges))
        for remark in testbed.suite.remarks if testbed else ():
            note(remark)
        submissions, examples = _submissions(store, testbed, words, code, options, private=private)
        workers = None
        submit: Callable[..., list[JobRecord]]
        if private:
            assert testbed
            own = _own_workers(settings, testbed, pack, submissions, judges, concurrency)
            workers = stack.enter_context(own)
            submit = partial(cast("Service", store).submit_judging, testbed, private=True)
        else:
            name = testbed.name if testbed else words.tests
            submit = partial(store.upload_judging, name, _files_to_send(settings, testbed, pack))
        with_retries(store.ping)

        def judge(some: Sequence[Submission], terms: Options) -> list[JudgeRecord]:
            jobs = submit(some, judges, terms)
            last.remember(
                [job["id"] for job in jobs], settings, local=not store.settings.server_url
            )
            return _records(store, jobs, workers, testbed)

        if testbed:
            records = judge_all(judge, testbed, submissions, examples, options)
        else:
            records = judge(submissions, options)
        if workers:
            workers.dismiss()
    return Judging(words, options, testbed, records)


def _sources(code: Mapping[str, Program]) -> dict[str, Program] | None:
    """All of it as it travels, by the word typed for it. None if any is a command."""
    found: dict[str, Program] = {}
    for word, each in code.items():
        if (source := source_of(word, each)) is None:
            note(f"note: `{word}` is a command, and {ONLY_SOURCE_TRAVELS}; judging here")
            return None
        found[word] = source
    return found


def _submissions(
    store: Backend,
    testbed: Testbed | None,
    words: JudgeWords,
    code: Mapping[str, Program],
    options: Options,
    *,
    private: bool,
) -> tuple[list[Submission], list[ExampleSubmission]]:
    """The programs that were given or else a package's submissions, which are also returned."""
    for word in words.programs if private else ():
        if isinstance(each := code[word], SourceCode) and (missing := missing_here(each)):
            raise UsageError(f"{word}: {missing}; see `casemill languages`")
    if words.programs:
        submission = testbed.submission if testbed else Submission
        return [submission(word, code[word]) for word in words.programs], []
    if testbed is None:
        raise UsageError(f"give the programs to judge on {words.tests}, or a package's folder")
    missing_tools = missing_here if private else _missing_on_workers(store)
    examples = example_submissions(testbed, options.language, missing_tools)
    uploaded = testbed.upload is not None
    return [testbed.submission(e.name, e.code, uploaded=uploaded) for e in examples], examples


def _missing_on_workers(store: Backend) -> Callable[[SourceCode], str | None]:
    """With no worker alive nothing is known to be missing, and the jobs say what they wait for."""
    there = {each["name"] for each in with_retries(store.languages)}
    return lambda code: (
        f"no worker has {language_named(code.language).title}"
        if there and code.language not in there
        else None
    )


def _own_workers(
    settings: Settings,
    testbed: Testbed,
    pack: Pack | None,
    submissions: Sequence[Submission],
    judges: Mapping[str, Program],
    concurrency: int | None,
) -> AbstractContextManager[EmbeddedWorkers]:
    """They trust only what this user gave. Published code goes to the sandbox."""
    own = [each.code for each in submissions if not each.uploaded] + list(judges.values())
    published = [each.code for each in submissions if each.uploaded]
    (own if testbed.upload is None else published).extend(
        [] if "checker" in judges else testbed.validators
    )
    refs = [*map(Shipment().ref, published), *filter(None, [testbed.pack])]
    sandbox = None
    if stored := [ref for ref in refs if ref.bundle]:
        from casemill.service.sandboxes import command_sandbox

        needed = {name for ref in stored for name in ref.languages}
        sandbox = command_sandbox(settings, testbed.name, needed)
    return own_workers(settings, [pack] if pack else [], concurrency, own, sandbox)


def _files_to_send(settings: Settings, testbed: Testbed | None, pack: Pack | None) -> Bundle | None:
    """None for published tests. A pack goes whole, since its rules and its checker decide."""
    if testbed is None or testbed.upload is not None:
        return None
    if pack:
        return bundle_at(pack.manifest.folder, settings.max_bytes)
    return testbed.suite.bundle(BundleLimits(settings.max_bytes, MAX_ENTRIES, MAX_DEPTH))


def _records(
    store: Backend, jobs: list[JobRecord], workers: EmbeddedWorkers | None, testbed: Testbed | None
) -> list[JudgeRecord]:
    with undoing(jobs, store.cancel):
        jobs = wait(store, jobs, workers)
    for remark in dict.fromkeys(remark for job in jobs for remark in job["remarks"]):
        note(remark)
    if job := next((job for job in jobs if job["verdict"] is None), None):
        raise stage_error(job) or JobFailedError(f"job {job['id']} was cancelled")
    records = [cast("JudgeRecord", with_retries(partial(store.report, j["id"]))) for j in jobs]
    entries = testbed.suite.entries if testbed else []
    for record in records:
        # In a pack that was sent, a test's path starts at the pack's folder, not at its tests.
        for test, entry in zip(record["tests"], entries, strict=False):
            if test["file"].endswith(f"/{entry.file}"):
                test["file"] = entry.file
    return records


def _testbed(store: Backend, word: str, *, has_checker: bool) -> tuple[Testbed | None, Pack | None]:
    """An installed pack wins over a folder of that name, and that over a published name.

    Of tests that are published on a server, this machine knows nothing.
    """
    if pack := _installed_pack(word, store.settings):
        return testbeds.of_pack(pack, str(pack.manifest.folder), has_checker=has_checker), pack
    if os.path.isfile(Path(word, PACK_FILE)):  # noqa: PTH113 (also false for an overlong word)
        pack = Pack(Path(word))
        return testbeds.of_pack(pack, word, has_checker=has_checker), pack
    if not os.path.exists(word):  # noqa: PTH110
        if not isinstance(store, Service):
            return None, None
        with_retries(store.ping)
        return store.testbed(word, has_checker=has_checker), None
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


def _program(word: str, language: str | None) -> Program:
    """With programs in several languages, --language is for those whose ending it has."""
    own = language_of(word)
    if language and own and set(own.endings).isdisjoint(language_named(language).endings):
        language = None
    code = users_code("PROGRAM", word, language)
    assert code
    return code
