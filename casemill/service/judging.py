"""Jobs of the kind `judge`: one program, with a case for each test."""

from __future__ import annotations

from dataclasses import replace

from casemill.service import rules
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
    options, problem, edition = options_of(tests, request.options), tests.publication, None
    if problem:
        judges = sorted(request.code.keys() - {"program"})
        if rules.are_kept(problem.name, options_of(tests), options, intake.caller, judges):
            edition = problem.edition
    refs = intake.refs(with_problems_code(request, tests))
    files = tests.upload or tests.bundle(intake.settings.max_bytes)
    spec = Spec(
        kind="judge",
        options=options,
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
        secret=bool(problem and problem.is_secret),
        edition=edition,
        remarks=tests.suite.remarks or None,
        stages=[Stage.BUILD] * bool(builds) + [Stage.CASES, Stage.WHOLE],
    )


def with_problems_code(request: JobRequest, tests: ProblemTests) -> JobRequest:
    """With the problem's own checkers, and the files that a package adds to every program.

    They are as local as the problem is.
    """
    request = replace(request, code={**tests.judges, **request.code})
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


def options_of(tests: ProblemTests, chosen: Options | None = None) -> Options:
    """The problem's own limits and rules, wherever none were chosen."""
    chosen = chosen or Options()
    package = tests.suite.package
    stated = package.metadata.limits if package else NO_LIMITS
    defaults = {
        "checker_style": "testlib",
        "time_limit": stated.seconds or PROGRAM_SECONDS,
        "memory_limit": stated.memory_mb,
        "output_limit": package.metadata.output_mb if package else None,
        **tests.rules,
        "tokens": True,
    }
    chosen = replace(chosen, time_limit=chosen.test_seconds, file_time_limit=None)
    return chosen.with_defaults(defaults)
