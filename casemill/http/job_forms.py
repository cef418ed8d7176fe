"""Which job a request's fields and parameters ask for, and its submission."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from casemill.error_mapping import public_errors
from casemill.errors import UsageError
from casemill.http.bodies import SentFile
from casemill.records import JobRecord
from casemill.service.admission import check_code
from casemill.service.jobs import Service
from casemill.service.published_packs import PublishedPack
from casemill.service.requests import JobRequest, Note, OpenFile, kind_of
from casemill_core.options import OPTIONS, Kind, Options
from solvers.errors import printable

# The fields of the form, and the parameters besides the options, that each kind of job takes.
_TAKEN_BY = {
    "solve": {"file", "solver"},
    "check": {"file", "solver", "program", "output", "expect", "checker"},
    "judge": {"program", "checker", "interactor", "tests", "tests_of"},
    "eval": {"problems", "samples", "checker"},
}
_WHY = {
    "solve": "a `file` with no `program` or `output` is solved",
    "check": "a `file` with a `program` or an `output` is a check",
    "judge": "a `program` with no `file` is judged on tests",
    "eval": "`samples` and `problems` make an eval",
}


@dataclass(frozen=True, kw_only=True)
class JobParameters:
    """What the address and the headers of a request for a job say."""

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
    service: Service, asked: JobParameters, files: Mapping[str, SentFile], note: Note
) -> JobRecord:
    """Blocks. Code is read and stored here, and never built or run."""
    _require_a_whole_job(asked, files.keys())
    inputs = {
        field: OpenFile(file.name or field, file.stream)
        for field, file in files.items()
        if field not in (*asked.languages, "tests")
    }
    if "file" in files:
        name = asked.filename or files["file"].name or asked.options.name or "<upload>"
        inputs["file"] = OpenFile(name, files["file"].stream)
    request = JobRequest(options=asked.options, problem=asked.problem, files=inputs, sent=True)
    if not files.keys().isdisjoint(asked.languages):
        from casemill.http.sources import read_sources

        # In an eval, `language` is that of the samples.
        language = None if request.kind == "eval" else asked.options.language
        request = replace(request, code=read_sources(files, language, asked.languages))
        check_code(service.settings, f"the field `{next(iter(request.code))}` holds code")
    elif request.kind == "eval":
        check_code(service.settings, "samples are code")
    elif not service.settings.allow_code and _is_published(service, name := asked.problem or ""):
        check_code(service.settings, f"{printable(name)} is published code")
    has_checker = len(request.code) > 1
    if sent := files.get("tests"):
        label = asked.filename or sent.name or "tests"
        request = replace(request, tests=service.tests(label, sent.stream, has_checker=has_checker))
    elif asked.tests_of is not None:
        request = replace(request, tests=service.tests_of(asked.tests_of, has_checker=has_checker))
    for remark in request.tests.suite.remarks if request.tests else ():
        note(remark)
    return service.submit(request, note)


def _is_published(service: Service, name: str) -> bool:
    return name not in ("", "auto") and isinstance(service.problem(name), PublishedPack)


def _require_a_whole_job(asked: JobParameters, fields: Collection[str]) -> None:
    kind, has_problem = kind_of(fields), asked.problem is not None
    if kind == "judge" and "program" not in fields:
        raise UsageError("the form needs a field named `file`, a `program` to judge, or `samples`")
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
    if kind == "eval" and has_problem == ("problems" in fields):
        raise UsageError("`samples` need either `problems` or a published `problem`")
    if kind == "judge" and has_problem + ("tests" in fields) + (asked.tests_of is not None) != 1:
        raise UsageError(
            "a `program` needs a `file` to be checked on, or else one of `tests`, a published "
            "`problem` and `tests_of` to be judged on"
        )
