"""Jobs of the kinds `solve` and `check`, whose cases are those of one input file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from casemill.errors import BadProblemError, UsageError
from casemill.service.intake import NAME_LENGTH, Intake, code_ref
from casemill.service.published_packs import PublishedPack
from casemill.service.requests import JobRequest
from casemill_core.options import PROGRAM_SECONDS
from casemill_core.problems.packs.base import BasePack, as_pack
from db.attachments import Attachment, Part, parts_of
from db.schema import Stage
from solvers.builtin import recognise
from solvers.errors import printable
from solvers.problem import Problem
from solvers.source import Source
from worker.batches import regrouped
from worker.spec import CodeRef, Spec

if TYPE_CHECKING:
    from casemill_core.execution.program import Program

_LIKELY_START_UP_SECONDS = 0.02


class NoSolverError(BadProblemError):
    """A file was to be solved, and its problem can only be checked."""


def submit(intake: Intake, request: JobRequest) -> str:
    """The file is read and checked here, unless a worker is to infer its format."""
    problem = _named_problem(intake, request)
    is_auto = request.problem == "auto" and "solver" not in request.code
    with ExitStack() as stack:
        sources = {
            field: Source(
                stack.enter_context(file.open()),
                file.name,
                max_bytes=intake.settings.max_bytes,
                note=intake.note,
                raw=field == "file" and not (problem or is_auto),
            )
            for field, file in request.files.items()
        }
        return _store(intake, request, recognise(sources["file"]) if is_auto else problem, sources)


def _named_problem(intake: Intake, request: JobRequest) -> Problem | None:
    name = request.problem
    if not isinstance(name, str):
        return name
    problem = None if name == "auto" else intake.find_problem(name)
    if problem and "solver" in request.code and not isinstance(problem, BasePack):
        # Such a format is code that only the problem's own solver understands.
        intake.note(
            f"note: `solver` gives the answers in place of {name}, so the format is inferred"
        )
        return None
    return problem


def _store(
    intake: Intake, request: JobRequest, problem: Problem | None, sources: Mapping[str, Source]
) -> str:
    file, pack = sources["file"], as_pack(problem)
    spec = _spec(request, problem, intake.refs(request))
    _refuse_impossible(spec, problem, file.name)
    named = spec.problem or spec.solver or spec.program
    # A check's cases get no tasks, so they are stored in large batches too.
    shared = spec.kind == "check" or bool(pack and pack.share and not spec.options.isolate)
    # A built-in problem's batches are worth a task each, as long as its own kernel solves them.
    by_kernel = spec.problem is not None and not spec.problem.digest and not spec.program
    batches = problem.read(file) if problem else iter(())
    return intake.store(
        request,
        spec,
        regrouped(batches, shared=shared) if spec.program or spec.format else batches,
        _attachments(sources, has_input=problem is None),
        name=file.name,
        grouped=shared,
        problem=named.name if named else "inferred",
        version=named.digest if named else "",
        stages=_stages(spec, pack),
        case_seconds=0 if by_kernel else None,
        start_up_seconds=_LIKELY_START_UP_SECONDS * shared,
    )


def with_solver(spec: Spec, solver: Problem | Program) -> Spec:
    """The spec under another version of its problem or source file."""
    if isinstance(solver, Problem):
        return replace(spec, problem=_problem_ref(solver), format=_format(solver))
    return replace(spec, solver=code_ref(solver))


def _spec(request: JobRequest, problem: Problem | None, code: Mapping[str, CodeRef]) -> Spec:
    options = request.options
    if request.kind == "check":
        seconds = options.file_time_limit or PROGRAM_SECONDS if "program" in code else None
        own = problem.rules if isinstance(problem, BasePack) else {}
        options = options.with_defaults({"checker_style": "testlib", "time_limit": seconds, **own})
    names = {field: _file_name(file.name) for field, file in request.files.items()}
    return Spec(
        kind=request.kind,
        options=options,
        problem=_problem_ref(problem) if problem else None,
        format=_format(problem),
        solver=code.get("solver"),
        program=code.get("program"),
        checker=code.get("checker"),
        expected=names.get("expect"),
        output=names.get("output"),
    )


def _refuse_impossible(spec: Spec, chosen: Problem | None, file: str) -> None:
    can_solve, pack = spec.solver or (chosen and chosen.can_solve), as_pack(chosen)
    if pack and pack.is_interactive:
        raise UsageError("this problem has an interactor, so only `casemill judge` can run it")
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
    if spec.options.verify and not (spec.solver or (pack and pack.has_program)):
        raise UsageError(f"--verify runs a program on the whole file, and {problem} has none")


def _stages(spec: Spec, pack: BasePack | None) -> list[Stage]:
    if spec.kind == "check":
        return [Stage.BUILD] * any(ref.language or ref.bundle for ref in spec.code) + [Stage.WHOLE]
    if spec.problem is None and not spec.options.splits:
        return [Stage.WHOLE]
    is_reviewed = spec.options.verify or bool(pack and pack.has_program)
    return [Stage.SPLIT] * (spec.problem is None) + [Stage.CASES] + [Stage.WHOLE] * is_reviewed


def _attachments(sources: Mapping[str, Source], *, has_input: bool) -> Iterator[Part]:
    fields = {"file": Attachment.INPUT, "expect": Attachment.EXPECTED, "output": Attachment.OUTPUT}
    for field, name in fields.items():
        if field in sources and (has_input or field != "file"):
            yield from parts_of(name, sources[field].chunks())


def _problem_ref(problem: Problem) -> CodeRef:
    if isinstance(problem, PublishedPack):
        return problem.ref
    return CodeRef(problem.name, problem.version)


def _format(problem: Problem | None) -> dict[str, object] | None:
    """Only a pack's is plain data."""
    return problem.format.to_data() if isinstance(problem, BasePack) else None


def _file_name(path: str) -> str:
    return printable(PurePath(path).name or path, NAME_LENGTH)
