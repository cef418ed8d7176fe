"""What came of running a program once."""

from __future__ import annotations

import os
import signal
from array import array
from dataclasses import dataclass, field, replace

from casemill_core.execution.launcher.messages import Stop
from casemill_core.execution.sandbox import Response
from casemill_core.execution.text import as_text
from solvers.batch import Detail
from solvers.errors import printable


@dataclass(frozen=True, slots=True)
class Outcome:
    """`detail` has the memory and the tail of stderr, and an `error` if the run failed.

    `output` also holds what was printed before a crash or a stop. `nanoseconds` is wall time less
    the time spent waiting for a core. `exit_code` is None unless the program ended by itself,
    within its limits. `written` has the files that it left in the folders of `files`; or, if it
    was given no files and printed nothing, the start of those that changed in its own folder.
    """

    output: bytes
    nanoseconds: int
    detail: Detail
    exit_code: int | None = None
    written: dict[str, bytes] = field(default_factory=dict)
    #: Those of the run's `fetch` that were there.
    fetched: dict[str, bytes] = field(default_factory=dict)
    #: The first `max_stderr` bytes.
    stderr: bytes = b""
    #: Why it was stopped; or else the signal that killed it, if one did.
    stop: Stop = Stop.NONE
    signal: int | None = None
    #: When it ended, or was found past a limit, by `time.monotonic_ns`.
    ended_ns: int = 0
    #: Whether it opened a file to create it or add to it. Only a paced run shows that.
    writes_files: bool = False

    @classmethod
    def of(cls, response: Response) -> Outcome:
        reply = response.reply
        failure = _stop_detail(response)
        exit_code = None if failure else reply.code
        if failure is None and reply.code:
            failure = Detail(f"exited with code {reply.code}", "runtime-error")
        detail = failure or Detail()
        if reply.stop not in (Stop.START, Stop.CALLED_OFF):
            detail = Detail(
                detail.error,
                detail.verdict,
                memory_mb=round(reply.peak_bytes / 2**20, 2),
                stderr=as_text(reply.stderr_tail) or None,
                cpu_seconds=reply.cpu_nanoseconds / 1e9,
            )
        return cls(
            response.output,
            reply.nanoseconds,
            detail,
            exit_code,
            response.written,
            response.fetched,
            reply.stderr,
            reply.stop,
            -reply.code if reply.code < 0 and not reply.stop else None,
            reply.ended_ns,
            reply.writes_files,
        )

    def failure(self) -> str:
        """The error with the tail of stderr below it."""
        lines = (self.detail.stderr or "").splitlines()
        return "\n".join([self.detail.error or "", *(f"  | {printable(line)}" for line in lines)])


@dataclass(frozen=True, slots=True)
class PacedOutcome:
    """A run of many cases in one process, with a time for each where that could be taken.

    The arrays have an entry for each of the `reached` cases that were handed over. So if the run
    failed, it did so in case `reached - 1`, or in its start-up if that is 0. `printed[i]` is the
    size of the output when case i ended; a program may still have held some in a buffer.

    Where the program could not be paced, `run` is still right, the two arrays of times are None,
    `reached` counts every case and `printed` is empty.
    """

    run: Outcome
    start_up_nanoseconds: int
    nanoseconds: array[int] | None
    cpu_nanoseconds: array[int] | None
    reached: int
    printed: array[int]
    #: Whether the limit on the whole run stopped it, which is no one case's fault.
    out_of_total_time: bool = False
    #: The run with its times, where they were withheld only because the last case was slow. They
    #: are right if that case is as slow alone.
    doubted: PacedOutcome | None = None

    @classmethod
    def unpaced(cls, run: Outcome, cases: int) -> PacedOutcome:
        return cls(run, 0, None, None, cases, array("q"), run.detail.verdict == "time-limit")


def _stop_detail(response: Response) -> Detail | None:
    """Why the program did not reach its own exit, if it did not."""
    request, reply = response.request, response.reply
    match reply.stop:
        case Stop.MEMORY:
            return request.limits.out_of_memory()
        case Stop.TIME:
            return request.limits.out_of_time()
        case Stop.WALL_TIME:
            return Detail(f"was still waiting after {request.wall_seconds:g} s", "time-limit")
        case Stop.CASE_TIME if request.pace:
            return replace(request.limits, seconds=request.pace.case_seconds).out_of_time()
        case Stop.OUTPUT:
            size = request.max_output
            error = f"printed more than {f'{size >> 20} MB' if size >> 20 else f'{size} bytes'}"
        case Stop.DISK:
            error = f"its output cannot be kept: {os.strerror(reply.code)}"
        case Stop.START | Stop.FILES:
            error = response.refusal or "wrote too many or too large files"
        case Stop.CALLED_OFF:
            error = "was called off"
        case Stop.PROCESSES:
            error = "started too many processes or threads"
        case _ if reply.code < 0:
            error = f"was killed by {_signal_name(-reply.code)}"
        case _:
            return None
    return Detail(error, "runtime-error")


def _signal_name(number: int) -> str:
    try:
        return f"{signal.Signals(number).name} ({signal.strsignal(number)})"
    except ValueError:
        return f"signal {number}"
