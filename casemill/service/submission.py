"""From what a user hands in to a stored job: its spec, its stages and its files."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from casemill.errors import BadProblemError, UsageError
from casemill.service.callers import Caller
from casemill.service.published_packs import PublishedPack
from casemill.service.shipments import Shipment, code_ref
from casemill_core.options import Options
from casemill_core.parts import Parts
from casemill_core.parts import parts_of as problem_parts
from db.attachments import Attachment, Part, parts_of
from db.database import Database
from db.schema import Stage
from db.uploads import NewJob
from solvers.errors import printable
from solvers.problem import Problem
from solvers.source import Source
from worker import submission
from worker.batches import regrouped
from worker.queues import queue_for
from worker.spec import CodeRef, Spec

if TYPE_CHECKING:
    from casemill_core.execution.program import Program

_NAME_LENGTH = 300
_LIKELY_START_UP_SECONDS = 0.02


class NoSolverError(BadProblemError):
    """A file was to be solved, and its problem can only be checked."""


@dataclass(frozen=True, kw_only=True)
class JobFiles:
    """With a `program` or an `output` the job is a check.

    With no `problem` the format is inferred, and `file` must be a raw source.
    """

    file: Source
    problem: Problem | None = None
    solver: Program | None = None
    program: Program | None = None
    checker: Program | None = None
    expected: Source | None = None
    output: Source | None = None
    #: Whether the code is stored with the job, for workers with a sandbox.
    uploaded: bool = False
    #: Whether only the workers of the submitting command may run it.
    private: bool = False


def submit(database: Database, files: JobFiles, options: Options, caller: Caller) -> str:
    """The job's id. The file is read and checked here, unless a worker is to infer its format."""
    parts = problem_parts(files.problem) if files.problem else None
    shipment = Shipment()
    spec = _spec(files, parts, options, shipment.ref if files.uploaded else code_ref)
    _refuse_impossible(spec, parts, files.file.name)
    with shipment.stored(database, spec.bundles):
        return _store(database, files, parts, spec, options, caller)


def _store(
    database: Database,
    files: JobFiles,
    parts: Parts | None,
    spec: Spec,
    options: Options,
    caller: Caller,
) -> str:
    named = spec.problem or spec.solver or spec.program
    shared = bool(parts and parts.shares and not spec.options.isolate)
    # A built-in problem's batches are worth a task each, as long as its own kernel solves them.
    by_kernel = spec.problem is not None and not spec.problem.digest and not spec.program
    job = NewJob(
        kind=spec.kind,
        name=printable(options.name or files.file.name, _NAME_LENGTH),
        problem=named.name if named else "inferred",
        version=named.digest if named else "",
        spec=spec.to_data(),
        queue=None if files.private else queue_for(spec),
        time_limit=options.time_limit,
        memory_limit=options.memory_limit,
        idempotency_key=options.idempotency_key and caller.own_key(options.idempotency_key),
        owner=caller.name,
        webhook=options.webhook,
        stages=_stages(spec, parts),
        bundles=spec.bundles,
        case_seconds=0 if by_kernel else None,
        start_up_seconds=_LIKELY_START_UP_SECONDS * shared,
    )
    batches = files.problem.read(files.file) if files.problem else iter(())
    if spec.program or spec.format:
        batches = regrouped(batches, shared=shared)
    return submission.submit(database, job, batches, _attachments(files), grouped=shared)


def with_solver(spec: Spec, solver: Problem | Program) -> Spec:
    """The spec under another version of its problem or source file."""
    if isinstance(solver, Problem):
        return replace(spec, problem=_problem_ref(solver), format=_format(problem_parts(solver)))
    return replace(spec, solver=code_ref(solver))


def _spec(
    files: JobFiles, parts: Parts | None, options: Options, ref: Callable[[Program], CodeRef]
) -> Spec:
    spec = Spec(
        problem=_problem_ref(files.problem) if files.problem else None,
        format=parts and _format(parts),
        solver=ref(files.solver) if files.solver else None,
        options=options,
    )
    if files.program is None and files.output is None:
        return spec
    return replace(
        spec,
        kind="check",
        program=ref(files.program) if files.program else None,
        checker=ref(files.checker) if files.checker else None,
        options=options.with_defaults(
            {"checker_style": "testlib", **(parts.rules if parts else {})}
        ),
        expected=_file_name(files.expected) if files.expected else None,
        output=_file_name(files.output) if files.output else None,
    )


def _refuse_impossible(spec: Spec, parts: Parts | None, file: str) -> None:
    can_solve = spec.solver or (parts and parts.solver)
    problem = spec.problem.name if spec.problem else None
    if spec.kind == "solve" and not can_solve:
        raise NoSolverError(
            f"{problem} has no solver; add `source`, `command` or `python` to its problem.toml"
        )
    if spec.kind == "check" and not (can_solve or spec.expected):
        lacking = f"{problem} has no solver" if problem else "there is no reference solution"
        raise BadProblemError(
            f"{lacking}, so {file} needs expected answers; give them with --expect"
        )
    if spec.options.verify and not (spec.solver or (parts and parts.program)):
        raise UsageError(f"--verify runs a program on the whole file, and {problem} has none")


def _stages(spec: Spec, parts: Parts | None) -> list[Stage]:
    if spec.kind == "solve":
        wanted = {
            Stage.SPLIT: parts is None,
            Stage.CASES: True,
            Stage.WHOLE: spec.options.verify or parts is None or parts.audit is not None,
        }
    else:
        shares = (parts is None or parts.shares) and not spec.options.isolate
        whole_first = shares or bool(spec.output and spec.expected)
        compiles = any(ref.language or ref.bundle for ref in spec.code)
        wanted = {
            # Expected answers that cannot be right are refused there, before any case is run.
            Stage.BUILD: compiles or bool(parts and spec.expected and not whole_first),
            Stage.SPLIT: parts is None,
            Stage.CASES: not whole_first,
            Stage.WHOLE: True,
        }
    return [stage for stage, is_wanted in wanted.items() if is_wanted]


def _attachments(files: JobFiles) -> Iterator[Part]:
    sources = {
        Attachment.INPUT: None if files.problem else files.file,
        Attachment.EXPECTED: files.expected,
        Attachment.OUTPUT: files.output,
    }
    for name, source in sources.items():
        if source is not None:
            yield from parts_of(name, source.chunks())


def _problem_ref(problem: Problem) -> CodeRef:
    if isinstance(problem, PublishedPack):
        return problem.ref
    return CodeRef(problem.name, problem.version)


def _format(parts: Parts) -> dict[str, object] | None:
    """Only a text format is plain data."""
    to_data = getattr(parts.format, "to_data", None)
    return to_data() if to_data else None


def _file_name(source: Source) -> str:
    return printable(PurePath(source.name).name or source.name, _NAME_LENGTH)
