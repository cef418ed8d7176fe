"""Jobs of the kind `judge`: one program, with a case for each test."""

from __future__ import annotations

from dataclasses import replace

from casemill.service.intake import NAME_LENGTH, Intake
from casemill.service.problem_tests import ProblemTests, of_name
from casemill.service.requests import JobRequest
from casemill_core.execution.program import SourceCode
from casemill_core.options import PROGRAM_SECONDS, Options
from db.schema import Stage
from solvers.errors import printable
from solvers.limits import NO_LIMITS
from worker.spec import Spec


def submit(intake: Intake, request: JobRequest) -> str:
    tests = request.tests
    if tests is None:
        has_checker = request.code.keys() != {"program"}
        tests = of_name(intake.database, str(request.problem), has_checker=has_checker)
        for remark in tests.suite.remarks:
            intake.note(remark)
    refs = intake.refs(with_problems_code(request, tests))
    files = tests.upload or tests.bundle(intake.settings.max_bytes)
    spec = Spec(
        kind="judge",
        options=_options(request.options, tests),
        problem=tests.pack,
        format=tests.format,
        package=tests.suite.package is not None,
        tests=files if isinstance(files, str) else intake.add(files),
        program=refs.pop("program"),
        checker=refs.pop("checker", None),
        interactor=refs.pop("interactor", None),
        validators=tuple(refs.values()) or None,
    )
    builds = spec.validators or spec.problem or any(ref.language for ref in spec.code)
    return intake.store(
        request,
        spec,
        [tests.cases],
        name=request.code["program"].name,
        grouped=True,
        problem=printable(tests.name, NAME_LENGTH),
        version=spec.tests,
        stages=[Stage.BUILD] * bool(builds) + [Stage.CASES, Stage.WHOLE],
    )


def with_problems_code(request: JobRequest, tests: ProblemTests) -> JobRequest:
    """With a package's validators, and the files that it adds to every program.

    They are as local as the package is.
    """
    package, program = tests.suite.package, request.code["program"]
    if package is None:
        return request
    validators = [] if "checker" in request.code else package.validators().values()
    added = {f"validator {number}": each for number, each in enumerate(validators)}
    local = {*request.local, *added}
    if isinstance(program, SourceCode) and (whole := package.with_includes(program)) is not program:
        added["program"] = whole
    local -= set(() if tests.upload is None else added)
    return replace(request, code={**request.code, **added}, local=local)


def _options(chosen: Options, tests: ProblemTests) -> Options:
    package = tests.suite.package
    stated = package.metadata.limits if package else NO_LIMITS
    defaults = {
        "checker_style": "testlib",
        **tests.rules,
        "tokens": True,
        "time_limit": stated.seconds or PROGRAM_SECONDS,
        "memory_limit": stated.memory_mb,
        "output_limit": package.metadata.output_mb if package else None,
    }
    chosen = replace(chosen, time_limit=chosen.test_seconds, file_time_limit=None)
    return chosen.with_defaults(defaults)
