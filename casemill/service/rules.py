"""A published problem's limits and rules, which hold for every member's job on it."""

from collections.abc import Collection

from casemill.errors import ForbiddenError
from casemill.service.callers import Caller
from casemill_core.options import Options

#: What `publish` stores with a problem.
STORED = ("time_limit", "memory_limit", "tolerance", "ignore_case", "tokens", "checker_style")
# These cannot turn a failure into a pass. Any other option is the problem's to choose.
_FREE = {"name", "idempotency_key", "webhook", "language", "cases_per_task", "batch"}
_FREE |= {"stop_early", "all_tests", "k", "no_sandbox"}


def are_kept(
    problem: str, own: Options, asked: Options, caller: Caller, judges: Collection[str] = ()
) -> bool:
    """Whether a job with `asked` and these `judges` is at least as strict as the problem.

    Only an admin's may be otherwise. For a member that raises ForbiddenError.
    """
    faults = [f"it takes no other {role}" for role in judges]
    for name, value in asked.given().items():
        fixed, words = getattr(own, name), name.replace("_", " ")
        if name.endswith("_limit"):
            if fixed and value > fixed:
                faults.append(f"its {words} is {fixed:g}, which you may only lower")
        elif name not in _FREE and value != fixed:
            faults.append(f"`{name}` is {fixed or 'not set'} there")
    if faults and not caller.admin:
        raise ForbiddenError(f"the rules of {problem} are fixed: {'; '.join(faults)}")
    return not faults
