"""Lets a pack's function do in a worker what it can do in a script of its own."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING_SIGNALS = {signal.SIGTERM, signal.SIGHUP}

#: An entry for each call of a function that is under way.
_calls: list[None] = []


@contextmanager
def as_in_a_script() -> Iterator[None]:
    """Allow integers of any length, and child processes, which a worker's pool forbids."""
    digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    processes = sys.modules.get("multiprocessing.process")
    # The `daemon` property refuses a change once its process has started.
    config = processes.current_process()._config if processes else {}
    is_daemon = config.pop("daemon", False)
    _calls.append(None)
    try:
        yield
    finally:
        _calls.pop()
        config["daemon"] = is_daemon
        sys.set_int_max_str_digits(digits)


def _hold_signals() -> None:
    """Python drops a signal that reaches a child before it has finished forking."""
    if _calls:
        signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS)


def _release_signals() -> None:
    if _calls:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDING_SIGNALS)


def _let_child_be_ended() -> None:
    """A worker outlives SIGTERM. A child that did so too would make `Pool.terminate` hang."""
    for number in _ENDING_SIGNALS if _calls else ():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    _release_signals()


os.register_at_fork(
    before=_hold_signals, after_in_parent=_release_signals, after_in_child=_let_child_be_ended
)
