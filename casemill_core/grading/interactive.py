"""Problems in which the program talks with an interactor. Whoever fails first decides."""

import threading
from dataclasses import dataclass, replace
from functools import partial

from casemill_core.execution.executable import Executable
from casemill_core.execution.interaction import Interaction, interact
from casemill_core.execution.launcher.messages import Stop
from casemill_core.execution.outcome import Outcome
from casemill_core.execution.sandboxes.launcher_pool import TRIES, RunLostError
from casemill_core.grading.checkers import Checkers, judge_by_all
from casemill_core.grading.grader import Test
from casemill_core.grading.result import Result, Usage, Verdict
from casemill_core.grading.styles import JUDGE_LIMITS, JUDGE_SECONDS, read_verdict
from solvers.errors import ProblemError
from solvers.limits import Limits

# A program may wait this long beyond its limit, besides the time that the interactor takes.
_SPARE_SECONDS = 1
_TESTLIB_FILES = _INPUT, _OUTPUT, _ANSWER = "interactor.in", "interactor.out", "interactor.ans"


@dataclass(frozen=True, kw_only=True)
class InteractiveGrader:
    """The time limit is on the program's CPU time.

    In testlib's `style`, `checkers` then judge the interactor's file, unless it gave points.
    """

    interactor: Executable
    style: str
    limits: Limits
    checkers: Checkers = lambda flags: ()

    def __post_init__(self) -> None:
        if self.style not in ("testlib", "kattis"):
            raise ProblemError(f"an interactor's style is testlib or kattis, not {self.style}")

    def grade(self, program: Executable, test: Test) -> Result:
        talk = self._talk(program, test)
        result = self._decide(talk, test)
        if not result.accepted:
            result = replace(
                result, feedback={**(result.feedback or {}), "exchange": talk.exchange}
            )
        usage = Usage.of(talk.program)
        if not (talk.program_ended_first or self._verdict_of(talk.interactor).accepted):
            # What it does once it has been refused does not count against any time limit.
            after = talk.program.ended_ns - talk.interactor.ended_ns
            usage = usage._replace(nanoseconds=max(usage.nanoseconds - max(after, 0), 0))
        return replace(result, usage=usage, stderr=talk.program.detail.stderr)

    def _talk(self, program: Executable, test: Test) -> Interaction:
        """Two that wait for each other are soon stopped. A slow or long talk is run again."""
        seconds = self.limits.seconds or JUDGE_SECONDS
        wall, longest = seconds + _SPARE_SECONDS, seconds + _SPARE_SECONDS + JUDGE_SECONDS
        losses = 0
        while True:
            try:
                talk = interact(
                    partial(self._run_program, program, test, wall),
                    partial(self._run_interactor, test),
                    lambda outcome: self._verdict_of(outcome).accepted,
                )
            except RunLostError:
                if (losses := losses + 1) == TRIES:
                    raise
                continue
            own_seconds = wall - talk.excused_seconds
            had_its_time = own_seconds > seconds + _SPARE_SECONDS / 2 or wall == longest
            if had_its_time or talk.program.stop != Stop.WALL_TIME:
                return talk
            wall = min(4 * wall, longest)

    def _run_program(
        self,
        program: Executable,
        test: Test,
        wall: float,
        pipes: tuple[int, int],
        stop: threading.Event,
    ) -> Outcome:
        return program.given(*test.arguments).run(
            limits=self.limits, work_files=test.files, pipes=pipes, wall_seconds=wall, stop=stop
        )

    def _run_interactor(self, test: Test, pipes: tuple[int, int], stop: threading.Event) -> Outcome:
        # Its wall limit lies past the program's, and is for one that hangs after the program's end.
        wall = (self.limits.seconds or JUDGE_SECONDS) + 2 * JUDGE_SECONDS
        run = partial(
            self.interactor.run, limits=JUDGE_LIMITS, pipes=pipes, wall_seconds=wall, stop=stop
        )
        if self.style == "kattis":
            return run(
                files={
                    "input": test.input,
                    "answer": test.answer,
                    "feedback": test.validator_files,
                },
                arguments=test.flags,
            )
        return run(
            work_files={_INPUT: test.input, _ANSWER: test.answer},
            arguments=(*_TESTLIB_FILES, *test.flags),
            fetch=[_OUTPUT],
        )

    def _decide(self, talk: Interaction, test: Test) -> Result:
        result = self._verdict_of(talk.interactor)
        if talk.program.detail.error and (talk.program_ended_first or result.accepted):
            failure = Result.of_failed(talk.program)
            if talk.program.stop == Stop.WALL_TIME:
                return replace(failure, reason=f"{failure.reason}; does it flush its output?")
            return failure
        if not result.accepted:
            return replace(result, reason=result.reason or "the interactor refuses the answer")
        if self.style == "kattis":
            return result
        if result.score is not None:  # Points are final, and a test is worth 1 by default.
            reason = f"the interactor gives {result.score:g} of 1 point"
            short = replace(result, verdict=Verdict.WRONG_ANSWER, reason=reason)
            return short if result.score < 1 else result
        if checkers := self.checkers(test.flags):
            return judge_by_all(checkers, test, talk.interactor.fetched.get(_OUTPUT, b""))
        return result

    def _verdict_of(self, interactor: Outcome) -> Result:
        return read_verdict(self.style, interactor, "interactor")
