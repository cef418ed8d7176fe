"""The problems that are installed here, as records."""

from casemill.records import ProblemRecord
from casemill.settings import Settings
from solvers.parts import ComposedProblem
from solvers.problem import Problem
from solvers.registry import OnError, all_problems


def problem_records(settings: Settings, on_error: OnError | None = None) -> list[ProblemRecord]:
    return [_record(problem) for problem in all_problems(settings.packs_folder, on_error)]


def _record(problem: Problem) -> ProblemRecord:
    kind = "plug-in" if problem.version else "built-in"
    kind = "pack" if isinstance(problem, ComposedProblem) else kind
    return {
        "name": problem.name,
        "title": problem.title,
        "kind": kind,
        "version": problem.version,
        "can_solve": problem.can_solve,
        "families": list(problem.families),
    }
