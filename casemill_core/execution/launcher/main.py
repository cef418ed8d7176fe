"""A small process that starts programs, measures them and clears up after them.

It is a process of its own for two reasons. Linux counts the memory of whoever starts a program
towards that program's peak, so the parent must be small. And it outlives a caller that is killed,
so it can still end the program. It and the modules that it uses import little, to stay small.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import errno
import os
import sys

from casemill_core.execution.launcher.confinement import Confinement
from casemill_core.execution.launcher.messages import (
    Launch,
    Reply,
    SandboxConfig,
    Stop,
    receive,
    send,
)
from casemill_core.execution.launcher.native import adopt_orphans
from casemill_core.execution.launcher.scratch import Scratch, ScratchDisk, ScratchFolder, empty
from casemill_core.execution.launcher.starter import Starter
from casemill_core.execution.launcher.supervision import LauncherState, supervise
from casemill_core.execution.launcher.ulimits import set_limits


def serve() -> None:
    """Standard input is a socket. It brings a SandboxConfig or nothing, and then one Launch a run.

    A Launch comes with its input and its output; in a sandbox, archives follow.
    """
    caller = _socket.socket(fileno=0)
    _set_inheritance()
    config = SandboxConfig(**fields) if (fields := receive(caller)[0]) else None
    try:
        starter, scratch = _enter(config)
    except OSError as error:
        send(caller, {"trouble": error.strerror or str(error)})
        return
    state = LauncherState(caller.fileno(), _wakeup_pipe(), starter, scratch)
    send(caller, {})
    try:
        while True:
            _serve_run(caller, state)
    finally:
        if config and not config.bubblewrap:
            empty(config.scratch)
            os.rmdir(config.scratch)  # noqa: PTH106 (pathlib is slow to import)


def _serve_run(caller: _socket.socket, state: LauncherState) -> None:
    scratch = state.scratch
    fields, files = receive(caller)
    stdin, output, *archives = files
    folders = []
    try:
        folders = [scratch.prepare(archives)] if scratch else []
    except OSError as error:
        # Unless its files' names are at fault, the disk is full or the folder was removed.
        is_own = error.errno in (errno.EISDIR, errno.ENAMETOOLONG)
        reply = Reply(stop=Stop.START if is_own else Stop.LOST, code=error.errno or 0)
    else:
        reply = supervise(Launch(**fields), stdin, output, state)
    send(caller, {**vars(reply), "stop": reply.stop.value}, folders)
    for fd in (*files, *folders):
        os.close(fd)
    if scratch:
        scratch.discard()


def _enter(config: SandboxConfig | None) -> tuple[Starter, Scratch | None]:
    if config and config.bubblewrap:
        from casemill_core.execution.launcher.isolation import enter_sandbox

        # As process 1 it is safe from just the signals that it does not handle. Those from outside
        # reach it by way of its parent, whose end is its own.
        scratch = ScratchDisk(config)
        return Starter(config, enter_sandbox(config), None), scratch
    adopt_orphans()
    for number in (_signal.SIGHUP, _signal.SIGINT, _signal.SIGTERM):
        _signal.signal(number, lambda *_: sys.exit())
    if config:
        starter = Starter(config, -1, Confinement(config))
        starter.try_confinement()
        return starter, ScratchFolder(config)
    return Starter(None, -1, None), None


def _set_inheritance() -> None:
    """Set the limits and signals that programs inherit."""
    set_limits()
    _signal.pthread_sigmask(_signal.SIG_SETMASK, [])
    for number in _signal.valid_signals() - {_signal.SIGKILL, _signal.SIGSTOP}:
        _signal.signal(number, _signal.SIG_DFL)


def _wakeup_pipe() -> int:
    """A pipe that becomes readable when a child ends."""
    wakeup, writer = os.pipe()
    os.set_blocking(writer, False)
    _signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    return wakeup
