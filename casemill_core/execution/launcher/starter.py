"""Starts programs, inside the launcher: afresh, or as forks of a warm Python interpreter."""

import _socket
import fcntl
import marshal
import os
import select
import sys
import time
from _signal import SIGCONT  # type: ignore[import-not-found]

from casemill_core.execution.launcher.broker import Broker
from casemill_core.execution.launcher.confinement import Confinement
from casemill_core.execution.launcher.messages import SEALS, Launch, SandboxConfig, file_numbers
from casemill_core.execution.launcher.native import spawn
from casemill_core.execution.launcher.processes import kill

Streams = tuple[int, int, int]

# Half of what a fork reads at once; see forking.c.
_MOST_BYTECODE = _MOST_WORDS = 30 << 10
_PATIENCE_SECONDS = 60
_MOST_FAILED_STARTS = 2


def _own_file(name: bytes) -> bytes:
    with open(os.fsencode(__file__).rpartition(b"/")[0] + b"/" + name, "rb") as file:  # noqa: PTH123
        return file.read()


# Read now, since the sandbox has neither these files nor the call that makes one in memory.
_WARM_PYTHON = _own_file(b"warm_python.py")
_FORKING = os.memfd_create("forking", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
os.pwrite(_FORKING, _own_file(b"forking.abi3.so"), 0)
fcntl.fcntl(_FORKING, fcntl.F_ADD_SEALS, SEALS)


class Child:
    """A program that has been started. Its filter reports to `listener`, unless that is -1."""

    def __init__(self, pid: int, started: int, listener: int, broker: Broker | None) -> None:
        self.pid = pid
        self.started = started
        self.listener = listener
        self.broker = broker
        if broker:
            broker.group = pid

    def close(self) -> None:
        if self.listener >= 0:
            os.close(self.listener)


class Starter:
    """`config` is None outside a sandbox. `user_namespace` is -1 outside the isolated one."""

    def __init__(
        self, config: SandboxConfig | None, user_namespace: int, confinement: Confinement | None
    ) -> None:
        self.config = config
        self.user_namespace = user_namespace
        #: The ids of the warm interpreters that have not been reaped.
        self.servers: set[int] = set()
        self._confinement = confinement
        self._interpreters: dict[bytes, _Interpreter] = {}
        self._failed_starts: list[bytes] = []

    def start(self, launch: Launch, streams: Streams, names: list[bytes]) -> Child:
        """`names` are the files that it was given. Raises OSError."""
        paced = bool(launch.bounds)
        if launch.warm and not paced and (child := self._fork(launch, streams, names)):
            return child
        words, environment = launch.words, launch.environment
        return self._spawn(words, environment, launch.folder, streams, launch.readable, paced)

    def try_confinement(self) -> None:
        """Raises OSError now where no program could be confined, so that none is blamed for it."""
        try:
            child = self._spawn([b"/bin/sh", b"-c", b""], [], b"/", (2, 2, 2), [])
        except OSError as error:
            reason = f"programs cannot be confined here ({error.strerror}); see --no-sandbox"
            raise OSError(error.errno, reason) from None
        kill(child.pid)
        os.waitpid(child.pid, 0)
        child.close()

    def _spawn(
        self,
        words: list[bytes],
        environment: list[bytes],
        folder: bytes,
        streams: Streams,
        readable: list[bytes],
        paced: bool = False,
        is_server: bool = False,
    ) -> Child:
        config, confinement = self.config, self._confinement
        sockets = _socket.socketpair() if confinement or paced else None
        ruleset = confinement.ruleset(readable) if confinement else -1
        started = time.monotonic_ns()
        try:
            pid = spawn(
                paths=_paths(words[0], environment),
                words=words,
                environment=environment,
                folder=folder,
                streams=streams,
                listener_socket=sockets[1].fileno() if sockets else -1,
                user_namespace=self.user_namespace,
                # The process that keeps the namespaces open counts too.
                processes=config.processes + 1 + len(self.servers) + is_server if config else 0,
                ruleset=ruleset,
                reports_signals=bool(confinement and not confinement.scopes_signals),
                file_bytes=config.disk_bytes if config else 0,
            )
        finally:
            if confinement:
                os.close(ruleset)
        if not sockets:
            return Child(pid, started, -1, None)
        extras = sockets[0].recvmsg(1, 64, _socket.MSG_CMSG_CLOEXEC)[1]
        listener = memoryview(extras[0][2]).cast("i")[0]
        broker = Broker(listener, config.scratch) if config and confinement else None
        return Child(pid, started, listener, broker)

    def _fork(self, launch: Launch, streams: Streams, names: list[bytes]) -> Child | None:
        """None if this run needs a plain start."""
        if sum(len(word) + 8 for word in launch.words) > _MOST_WORDS:
            return None
        interpreter = self._interpreter(launch)
        stems = (name.rpartition(b"/")[2].partition(b".")[0] for name in names)
        # A program's own random.py must win over the one that is loaded.
        if interpreter is None or not interpreter.loaded.isdisjoint(stems):
            return None
        if (pid := interpreter.fork()) is None:
            self._retire(interpreter)
            return None
        os.setpgid(pid, pid)
        rulesets = [self._confinement.ruleset_of_fork(pid)] if self._confinement else []
        bytecode = launch.bytecode if len(launch.bytecode) <= _MOST_BYTECODE else b""
        words = [word.decode(errors="surrogateescape") for word in launch.words]
        run = marshal.dumps((words, os.fsdecode(launch.folder), bytecode), 2)
        started = time.monotonic_ns()
        pieces = [pid.to_bytes(4, sys.byteorder), run]
        interpreter.channel.sendmsg(pieces, file_numbers([*streams, *rulesets]))
        for ruleset in rulesets:
            os.close(ruleset)
        return Child(pid, started, -1, interpreter.child.broker)

    def _interpreter(self, launch: Launch) -> "_Interpreter | None":
        python = launch.words[0]
        if old := self._interpreters.get(python):
            if old.child.pid in self.servers:
                return old
            self._interpreters.pop(python).close()
        if self._failed_starts.count(python) == _MOST_FAILED_STARTS:
            return None  # It is too old, or cannot be forked.
        channel = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
        trigger = _socket.socketpair()
        streams = (_FORKING, channel[1].fileno(), trigger[1].fileno())
        try:
            words, variables = (
                [python, b"-c", _WARM_PYTHON],
                [*launch.environment, b"LD_BIND_NOW=1"],
            )
            child = self._spawn(words, variables, b"/", streams, [b"/proc"], is_server=True)
        finally:
            channel[1].close()
            trigger[1].close()
        self.servers.add(child.pid)
        self._interpreters[python] = new = _Interpreter(child, channel[0], trigger[0])
        if new.loaded:
            return new
        self._retire(new)
        self._failed_starts.append(python)
        return None

    def _retire(self, interpreter: "_Interpreter") -> None:
        kill(interpreter.child.pid)
        os.waitpid(interpreter.child.pid, 0)
        self.servers.discard(interpreter.child.pid)


class _Interpreter:
    """The launcher's end of warm_python.py. `loaded` is empty if it did not start."""

    def __init__(self, child: Child, channel: _socket.socket, trigger: _socket.socket) -> None:
        self.child, self.channel, self._trigger = child, channel, trigger
        channel.settimeout(_PATIENCE_SECONDS)
        poll = select.poll()
        for fd in (channel.fileno(), *([child.listener] if child.broker else [])):
            poll.register(fd, select.POLLIN)
        while (ready := dict(poll.poll(1000 * _PATIENCE_SECONDS))) and child.broker:
            if channel.fileno() in ready or not child.broker.serve():
                break
        said = self._hear()
        self.loaded = set(said.split()) if said.startswith(b"loaded ") else set()

    def fork(self) -> int | None:
        """None if the interpreter has gone."""
        os.kill(self.child.pid, SIGCONT)  # An isolated program may have stopped it.
        try:
            self._trigger.send(b"f", _socket.MSG_NOSIGNAL)
        except OSError:
            return None
        pid = int.from_bytes(self._hear(), sys.byteorder, signed=True)
        return pid if pid > 0 else None

    def close(self) -> None:
        self.channel.close()
        self._trigger.close()
        self.child.close()

    def _hear(self) -> bytes:
        try:
            return self.channel.recv(16 << 10)
        except OSError:
            return b""


def _paths(name: bytes, environment: list[bytes]) -> list[bytes]:
    """Where the executable may be, by the program's own PATH."""
    if b"/" in name:
        return [name]
    settings = (entry[5:] for entry in environment if entry.startswith(b"PATH="))
    folders = next(settings, os.defpath.encode()).split(b":")
    return [(folder or b".") + b"/" + name for folder in folders]
