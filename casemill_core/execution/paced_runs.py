"""Runs a program paced, and again on a plain file wherever pacing may have changed its result."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass, replace

from casemill_core.execution.launcher.messages import Stop
from casemill_core.execution.outcome import Outcome, PacedOutcome
from casemill_core.execution.sandbox import Response, Run

_TIME_STOPS = (Stop.TIME, Stop.CASE_TIME)


@dataclass
class PacingHistory:
    """What earlier runs of one program have shown, so that it is not found out again."""

    needs_a_file: bool = False
    confirmed: bool = False


def run_paced(request: Run, run: Callable[[Run], Response], history: PacingHistory) -> PacedOutcome:
    """`request` has a `pace`, and input that can be read twice."""
    assert request.pace is not None
    cases = len(request.pace.bounds) - 1
    limits = replace(request.limits, seconds=request.pace.unpaced_seconds)
    plain = replace(request, pace=None, limits=limits)
    if history.needs_a_file or not cases:
        return PacedOutcome.unpaced(Outcome.of(run(plain)), cases)

    response = run(request)
    reply = response.reply
    if reply.stop == Stop.UNPACEABLE:
        history.needs_a_file = True
        return PacedOutcome.unpaced(Outcome.of(run(plain)), cases)
    if reply.stop == Stop.TIME and not reply.paced:
        passed = min(filter(None, (response.request.limits.seconds, limits.seconds)))
        held = replace(response.request.limits, seconds=passed)
        response = replace(response, request=replace(request, limits=held))
    result = Outcome.of(response)

    if _may_be_due_to_pacing(response, history):
        if request.limits.seconds is None and limits.seconds:
            # Enough to get as far as the paced run did.
            further = replace(limits, seconds=limits.seconds + round(2 * reply.nanoseconds / 1e9))
            plain = replace(plain, limits=further)
        second = Outcome.of(run(plain))
        if result.detail.error:
            same = second.detail.verdict == result.detail.verdict
        else:
            same = second.output == result.output and not second.detail.error
            history.confirmed = same
        if not same:
            history.needs_a_file = True
            return PacedOutcome.unpaced(second, cases)
    timed = PacedOutcome(
        result,
        reply.start_up_nanoseconds,
        array("q", reply.case_nanoseconds),
        array("q", reply.case_cpu_nanoseconds),
        reply.reached,
        array("q", reply.printed),
        out_of_total_time=reply.stop == Stop.TIME,
    )
    if reply.paced:
        return timed
    return replace(
        PacedOutcome.unpaced(result, cases), doubted=timed if timed.nanoseconds else None
    )


def _may_be_due_to_pacing(response: Response, history: PacingHistory) -> bool:
    """A program may count on a file: to map it, to know its size, or to get it in one read."""
    reply = response.reply
    if reply.stop in (Stop.CALLED_OFF, Stop.START):
        return False
    unconfirmed = reply.needs_confirming and not history.confirmed
    if reply.stop in _TIME_STOPS:
        return reply.reached == 0 or unconfirmed
    return bool(reply.stop or reply.code) or unconfirmed
