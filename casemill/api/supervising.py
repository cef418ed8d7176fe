"""The worker that a server runs for itself when there is no broker."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from worker.logs import log

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 15
# The worker's own grace, and the time that it allows for handing tasks back.
_STOP_SECONDS = 12


@contextmanager
def supervised_worker(options: Sequence[str]) -> Iterator[None]:
    """Keep `casemill worker OPTIONS` running until the block ends."""
    stopping = threading.Event()
    keeper = threading.Thread(target=_keep, args=(options, stopping), daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _keep(options: Sequence[str], stopping: threading.Event) -> None:
    pause = _FIRST_PAUSE_SECONDS
    while True:
        started = time.monotonic()
        try:
            outcome = f"stopped with status {_run(options, stopping)}"
        except OSError as error:
            outcome = f"could not start ({error.strerror})"
        if stopping.is_set():
            return
        if time.monotonic() - started > _LONGEST_PAUSE_SECONDS:
            pause = _FIRST_PAUSE_SECONDS
        log.warning("the server's worker %s; starting another in %g s", outcome, pause)
        if stopping.wait(pause):
            return
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _run(options: Sequence[str], stopping: threading.Event) -> int:
    # -P keeps a user's own db.py or worker.py out. Solvers have no use for the token.
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", "casemill.api.tethered", "worker", *options],
        stdin=subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if name != "CASEMILL_TOKEN"},
        start_new_session=True,
    )
    while worker.poll() is None and not stopping.wait(0.2):
        pass
    with suppress(subprocess.TimeoutExpired):
        worker.communicate(timeout=_STOP_SECONDS)
    if worker.returncode != 0:
        # A worker that was killed, or hangs, leaves its pool behind.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)
    return worker.wait()
