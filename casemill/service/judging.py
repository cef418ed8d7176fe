"""Jobs of the kind `judge`: one program, with a case for each test."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict, replace

from casemill.errors import UsageError
from casemill.service import rules
from casemill.service.intake import NAME_LENGTH, Intake
from casemill.service.problem_tests import ProblemTests, of_name
from casemill.service.requests import JobRequest
from casemill_core.execution.program import Program, SourceCode
from casemill_core.options import PROGRAM_SECONDS, Options
from casemill_core.problems.package import Procedure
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
    tests.suite.require_options({*request.code, *tests.judges, *options.given()})
    procedure = _procedure(tests, {*request.code, *tests.judges}, options)
    whole = with_problems_code(request, tests)
    refs = intake.refs(whole)
    files = tests.upload or tests.bundle(intake.settings.max_bytes)
    package = tests.suite.package
    spec = Spec(
        kind="judge",
        options=options,
        problem=tests.pack,
        format=tests.format,
        package=package is not None,
        tests=files if isinstance(files, str) else intake.add(files),
        program=refs.pop("program"),
        checker=refs.pop("checker", None),
        interactor=refs.pop("interactor", None),
        own_files=_own_files(request, whole) if package else None,
        procedure=asdict(procedure),
        group_grader=refs.pop("group grader", None),
        validators=tuple(refs.values()) or None,
        validator_sources=package.validator_sources() if package and refs else None,
    )
    builds = (
        spec.package or spec.problem or spec.interactor or any(ref.language for ref in spec.code)
    )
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
    added: dict[str, Program] = {}
    if "interactor" not in request.code:
        validators = [] if "checker" in request.code else package.validators().values()
        added = {f"validator {number}": each for number, each in enumerate(validators)}
        added |= {"interactor": interactor} if (interactor := package.interactor()) else {}
    added |= {"group grader": grader} if (grader := package.group_grader()) else {}
    local = {*request.local, *added}
    if isinstance(program, SourceCode) and (whole := package.with_includes(program)) is not program:
        added["program"] = whole
    local -= set(() if tests.upload is None else added)
    return replace(request, code={**request.code, **added}, local=local)


def _own_files(request: JobRequest, whole: JobRequest) -> list[str]:
    """Those of the user's files that the package has not replaced."""
    own, built = (getattr(each.code["program"], "files", {}) for each in (request, whole))
    return [path for path in own if built[path] is own[path]]


def _procedure(tests: ProblemTests, given: Collection[str], options: Options) -> Procedure:
    """`given` has the roles of the code that replaces the problem's own."""
    package, style = tests.suite.package, str(options.checker_style)
    procedure = package.procedure if package else Procedure(style=style)
    if "interactor" in given:
        procedure = replace(procedure, style=style)
    if procedure.passes > 1 and style != "kattis" and {"checker", "interactor"} & {*given}:
        raise UsageError(f"{tests.name} has several passes, so it needs --checker-style kattis")
    return procedure


def options_of(tests: ProblemTests, chosen: Options | None = None) -> Options:
    """The problem's own limits and rules, wherever none were chosen."""
    chosen = chosen or Options()
    package = tests.suite.package
    stated = package.limits if package else NO_LIMITS
    defaults = {
        "checker_style": "testlib",
        "time_limit": stated.seconds or PROGRAM_SECONDS,
        "memory_limit": stated.memory_mb,
        "output_limit": package.output_mb if package else None,
        **tests.rules,
        "tokens": True,
    }
    chosen = replace(chosen, time_limit=chosen.test_seconds, file_time_limit=None)
    return chosen.with_defaults(defaults)
