"""The jobs of one `check` command: one for each file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from casemill.cli import last
from casemill.cli.backend import Backend, backend
from casemill.cli.check_flags import languages_for, users_code
from casemill.cli.completion import runnable
from casemill.cli.orders import ONLY_SOURCE_TRAVELS, Order, source_of
from casemill.cli.pairing import Pairing
from casemill.cli.problems import is_pack_folder, solver_code
from casemill.cli.waiting import own_workers, undoing, wait, with_retries
from casemill.errors import JobFailedError, UsageError, stage_error
from casemill.records import JobRecord
from casemill.settings import Settings
from casemill_core.diagnosis.report import CheckRecord
from casemill_core.options import Options
from worker.options import ReadySandbox
from worker.stages import of_kind

if TYPE_CHECKING:
    from casemill_core.execution.program import Program
    from worker.supervisor import EmbeddedWorkers


class CheckWords(NamedTuple):
    """PROBLEM, --program and --checker, as they were typed."""

    problem: str | None
    program: str | None
    checker: str | None


def run_checks(
    settings: Settings,
    words: CheckWords,
    pairings: Sequence[Pairing],
    options: Options,
    concurrency: int | None,
    *,
    private: bool,
) -> list[CheckRecord]:
    """Private jobs run on the command's own workers, and others on the shared ones."""
    order = _order(words, settings, options, private=private)
    jobs: list[JobRecord] = []
    with ExitStack() as stack:
        store = stack.enter_context(backend(settings, local=private))
        workers = None
        if private:
            solves = any(pairing.expect is None for pairing in pairings)
            workers = stack.enter_context(_workers(store, order, concurrency, solves=solves))
        with_retries(store.ping)
        with undoing(jobs, store.delete):
            for file, output, expect in ((p.file, p.output, p.expect) for p in pairings):
                jobs.append(store.upload(order, file, options, output=output, expect=expect))
                if workers:
                    # At once, since a private job that nobody serves is soon taken for abandoned.
                    workers.serve([jobs[-1]["id"]])
        with undoing(jobs, store.cancel):
            last.remember(
                [job["id"] for job in jobs], settings, local=not store.settings.server_url
            )
            ended = wait(store, jobs, workers)
        if workers:
            workers.dismiss()
        for job in ended:
            _require_verdict(store, job, jobs)
        return [
            cast("CheckRecord", with_retries(partial(store.report, job["id"]))) for job in ended
        ]


def _order(words: CheckWords, settings: Settings, options: Options, *, private: bool) -> Order:
    word, uploaded = words.problem, not private
    languages = languages_for(options.language, words.program, word, words.checker)
    of_program, of_solver, of_checker = languages
    solver = solver_code(word, settings, of_solver) if word else None
    if uploaded and settings.server_url and word and not solver and is_pack_folder(word):
        raise UsageError(
            f"{word} is a pack on this machine, which the server does not have; "
            f"`casemill publish {word}` stores it under a name"
        )

    def sent(typed: str | None, code: Program | None) -> Program | None:
        if not (uploaded and typed and code):
            return code
        if (source := source_of(typed, code)) is None:
            raise UsageError(
                f"`{typed}` is a command, and {ONLY_SOURCE_TRAVELS}; "
                "give its source file, or leave out --remote"
            )
        return source

    return Order(
        problem=None if solver else word,
        solver=sent(word, solver),
        program=sent(words.program, users_code("--program", words.program, of_program)),
        checker=sent(words.checker, users_code("--checker", words.checker, of_checker)),
        uploaded=uploaded,
        private=private,
    )


def _workers(
    store: Backend, order: Order, concurrency: int | None, *, solves: bool
) -> AbstractContextManager[EmbeddedWorkers]:
    # Loaded before the fork, or else each slot that takes a stage would load it in its turn.
    of_kind("check")
    needed = runnable(store, order.problem) if order.problem else None
    if isinstance(needed, ReadySandbox):
        return own_workers(store.settings, [], concurrency, order.code, needed)
    if needed and solves:
        needed.prepare()
    return own_workers(store.settings, [needed] if needed else [], concurrency, order.code)


def _require_verdict(store: Backend, job: JobRecord, all_jobs: Sequence[JobRecord]) -> None:
    if job["verdict"] is not None:
        return
    error = stage_error(job) or JobFailedError(
        f"job {job['id']} was cancelled; run the check again"
    )
    if isinstance(error, UsageError):
        # Refused input leaves no job, whether this command or a worker found the fault.
        for each in all_jobs:
            store.delete(each["id"])
    raise error
