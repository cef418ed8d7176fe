"""A small process that starts programs, measures them and clears up after them.

It is a process of its own for two reasons. Linux counts the memory of whoever starts a program
towards that program's peak, so the parent must be small. And it outlives a caller that is killed,
so it can still end the program. It and the modules that it uses import little, to stay small.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import resource
import sys

from casemill_core.execution.messages import Launch, Reply, SandboxConfig, Stop, receive, send
from casemill_core.execution.native import adopt_orphans
from casemill_core.execution.supervision import LauncherState, supervise

STACK_BYTES = 512 << 20


def serve() -> None:
    """Standard input is a socket. It brings a SandboxConfig or nothing, and then one Launch a run.

    A Launch comes with its input and its output; in the sandbox, archives follow.
    """
    caller = _socket.socket(fileno=0)
    _set_inheritance()
    scratch, user_namespace, processes = None, -1, 0
    if fields := receive(caller)[0]:
        from casemill_core.execution.isolation import enter_sandbox
        from casemill_core.execution.scratch import ScratchDisk

        config = SandboxConfig(**fields)
        try:
            user_namespace = enter_sandbox(config)
        except OSError as error:
            send(caller, {"trouble": error.strerror or str(error)})
            return
        # The process that keeps the namespaces open counts as one.
        scratch, processes = ScratchDisk(config.disk_bytes), config.processes + 1
    else:
        adopt_orphans()
        # Not in the sandbox, where process 1 is safe from just the signals that it does not handle.
        for number in (_signal.SIGHUP, _signal.SIGINT, _signal.SIGTERM):
            _signal.signal(number, lambda *_: sys.exit())
    state = LauncherState(caller.fileno(), _wakeup_pipe(), user_namespace, processes)
    send(caller, {})
    while True:
        fields, files = receive(caller)
        stdin, output, *archives = files
        folders = []
        try:
            folders = [scratch.prepare(archives)] if scratch else []
        except OSError as error:
            reply = Reply(stop=Stop.START, code=error.errno or 0)
        else:
            reply = supervise(Launch(**fields), stdin, output, state)
        send(caller, {**vars(reply), "stop": reply.stop.value}, folders)
        for fd in (*files, *folders):
            os.close(fd)
        if scratch:
            scratch.discard()


def _set_inheritance() -> None:
    """Set the limits and signals that programs inherit."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    stack = STACK_BYTES if hard == resource.RLIM_INFINITY else min(STACK_BYTES, hard)
    resource.setrlimit(resource.RLIMIT_STACK, (stack, hard))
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
