"""Which job a request's fields and parameters ask for, and its submission."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from casemill.error_mapping import public_errors
from casemill.errors import UsageError
from casemill.http.bodies import SentFile
from casemill.records import JobRecord
from casemill.service.admission import check_code
from casemill.service.jobs import Service
from casemill.service.published_packs import PublishedPack
from casemill.service.submission import JobFiles
from casemill_core.options import OPTIONS, PROGRAM_SECONDS, Kind, Options
from casemill_core.parts import ComposedProblem
from solvers.builtin import recognise
from solvers.errors import printable
from solvers.problem import Problem
from solvers.source import Source

if TYPE_CHECKING:
    from casemill_core.execution.program import SourceCode

# The fields of the form, and the parameters besides the options, that each kind of job takes.
_TAKEN_BY = {
    "solve": {"file", "solver"},
    "check": {"file", "solver", "program", "output", "expect", "checker"},
    "judge": {"program", "checker", "interactor", "tests", "tests_of"},
}
_WHY = {
    "solve": "a `file` with no `program` or `output` is solved",
    "check": "a `file` with a `program` or an `output` is a check",
    "judge": "a `program` with no `file` is judged on tests",
}

Note = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    """A request's parameters."""

    options: Options
    problem: str | None
    filename: str | None
    tests_of: str | None
    #: By field of code, the first being the main one: the language that was named for it alone.
    languages: Mapping[str, str | None]

    @property
    def fits_a_lone_file(self) -> bool:
        return self.problem is not None and not self.unexpected("solve", ())

    def unexpected(self, kind: Kind, fields: Collection[str]) -> list[str]:
        """Those of its parameters and of `fields` that this kind of job does not take."""
        given = [*fields, *["tests_of"] * (self.tests_of is not None)]
        options = [name for name in self.options.given() if kind not in OPTIONS[name].kinds]
        return [name for name in given if name not in _TAKEN_BY[kind]] + options


@public_errors()
def submit(
    service: Service, asked: JobRequest, files: Mapping[str, SentFile], note: Note
) -> JobRecord:
    """Blocks. Code is read and stored here, and never built or run."""
    kind = _kind_of(asked, files.keys())
    code: dict[str, SourceCode] = {}
    if not files.keys().isdisjoint(asked.languages):
        from casemill.http.sources import read_sources

        code = read_sources(files, asked.options.language, asked.languages)
        check_code(service.settings, f"the field `{next(iter(code))}` holds code")
    options = asked.options
    if kind == "judge":
        return _submit_judging(service, asked, files.get("tests"), code, options, note)
    if "program" in code:
        seconds = options.time_limit or options.file_time_limit or PROGRAM_SECONDS
        options = replace(options, time_limit=seconds)

    def opened(field: str, name: str | None = None, *, raw: bool = False) -> Source:
        file, most = files[field], service.settings.max_bytes
        return Source(file.stream, name or file.name or field, max_bytes=most, note=note, raw=raw)

    problem = _problem(service, asked.problem, note, has_solver="solver" in code)
    auto = asked.problem == "auto" and "solver" not in code
    name = asked.filename or files["file"].name or options.name or "<upload>"
    file = opened("file", name, raw=not (problem or auto))
    job = JobFiles(
        file=file,
        problem=recognise(file) if auto else problem,
        solver=code.get("solver"),
        program=code.get("program"),
        checker=code.get("checker"),
        expected=opened("expect") if "expect" in files else None,
        output=opened("output") if "output" in files else None,
        uploaded=True,
    )
    return service.submit_files(job, options)


def _kind_of(asked: JobRequest, fields: Collection[str]) -> Kind:
    """Raises UsageError for what fits no kind."""
    has_problem = asked.problem is not None
    kind: Kind
    if "file" in fields:
        kind = "check" if "program" in fields or "output" in fields else "solve"
    elif "program" in fields:
        kind = "judge"
    else:
        raise UsageError("the form needs a field named `file`, or a `program` to judge on tests")
    if unexpected := next(iter(asked.unexpected(kind, fields)), None):
        raise UsageError(f"{unexpected}: does not belong in this request, since {_WHY[kind]}")
    if kind == "solve" and not has_problem and "solver" not in fields:
        raise UsageError("problem: this parameter is required, unless the form has a `solver`")
    if kind == "solve" and has_problem and "solver" in fields:
        raise UsageError("give `problem` or a `solver`, not both")
    if kind == "check" and "program" in fields and "output" in fields:
        raise UsageError("send a `program` or an `output`, not both")
    if kind == "check" and not (has_problem or "expect" in fields or "solver" in fields):
        raise UsageError(
            "a check needs right answers: send `expect` or `solver`, or give `problem`"
        )
    if kind == "judge" and has_problem + ("tests" in fields) + (asked.tests_of is not None) != 1:
        raise UsageError(
            "a `program` needs a `file` to be checked on, or else one of `tests`, a published "
            "`problem` and `tests_of` to be judged on"
        )
    return kind


def _problem(service: Service, name: str | None, note: Note, *, has_solver: bool) -> Problem | None:
    if name is None or name == "auto":
        return None
    problem = service.problem(name)
    if isinstance(problem, PublishedPack):
        check_code(service.settings, f"{printable(name)} is published code")
    if has_solver and not isinstance(problem, ComposedProblem):
        # Such a format is code that only the problem's own solver understands.
        note(f"note: `solver` gives the answers in place of {name}, so the format is inferred")
        return None
    return problem


def _submit_judging(
    service: Service,
    asked: JobRequest,
    tests: SentFile | None,
    code: Mapping[str, SourceCode],
    options: Options,
    note: Note,
) -> JobRecord:
    judges = dict(code)
    program = judges.pop("program")
    has_checker = bool(judges)
    if tests is not None:
        label = asked.filename or tests.name or "tests"
        testbed = service.testbed(label, tests.stream, has_checker=has_checker)
    elif asked.tests_of is not None:
        testbed = service.testbed_of(asked.tests_of, has_checker=has_checker)
    else:
        testbed = service.testbed(asked.problem or "", has_checker=has_checker)
    for remark in testbed.suite.remarks:
        note(remark)
    submission = testbed.submission(options.name or program.name, program)
    return service.submit_judging(testbed, [submission], judges, options)[0]
