# cython: language_level=3
"""The launcher's compiled parts. The work is done in the headers beside this file."""

import os

import cython
from cython.cimports.casemill_core.execution.launcher import headers
from cython.cimports.libc.errno import errno
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.stdlib import calloc, free


class PacingRefusedError(OSError):
    """The kernel, or a filter that is already in place, will not report a program's reads."""


def spawn(
    *,
    paths: list[bytes],
    words: list[bytes],
    environment: list[bytes],
    folder: bytes,
    streams: tuple[int, int, int],
    listener_socket: int,
    user_namespace: int,
    processes: int,
    ruleset: int,
    reports_signals: bool,
    file_bytes: int,
) -> int:
    """Start a program, and return its id. spawn.h explains the arguments. Raises OSError."""
    strings: list[bytes | None] = [*paths, None, *words, None, *environment, None]
    pointers = cython.cast(cython.pp_char, calloc(len(strings), cython.sizeof(cython.p_char)))
    if not pointers:
        raise MemoryError
    request = cython.declare(headers.Spawn)
    for index, string in enumerate(strings):
        if string is not None:
            pointers[index] = string
    request.paths = pointers
    request.words = pointers + len(paths) + 1
    request.environment = request.words + len(words) + 1
    request.folder = folder
    request.streams[0], request.streams[1], request.streams[2] = streams
    request.listener_socket = listener_socket
    request.user_namespace = user_namespace
    request.processes = processes
    request.ruleset = ruleset
    request.reports_signals = reports_signals
    request.file_bytes = file_bytes
    pid: int = headers.spawn_program(cython.address(request))
    free(pointers)
    if request.error:
        if pid > 0:
            os.waitpid(pid, 0)
        kind = PacingRefusedError if request.pacing_refused else OSError
        raise kind(request.error, os.strerror(request.error))
    return pid


def adopt_orphans() -> None:
    """Become the parent of every descendant whose own parent ends."""
    headers.adopt_orphans()


def guard_calls() -> None:
    """Install the sandbox's system call filter. Raises OSError."""
    if headers.guard_calls():
        raise OSError(errno, "the system call filter could not be installed")


def landlock_abi() -> int:
    """0 if the kernel has no Landlock, or has it turned off."""
    return max(0, int(headers.landlock_abi()))


def new_ruleset(rights: int, scopes: int) -> int:
    return _checked(headers.new_ruleset(rights, scopes))


def add_rule(ruleset: int, fd: int, rights: int) -> None:
    """A file that takes no rule, such as a pipe, is passed over."""
    headers.add_rule(ruleset, fd, rights)


def drop_capabilities() -> None:
    _checked(headers.drop_capabilities())


def next_call(listener: int) -> tuple[int, int, str, list[int]]:
    """The id, thread, name and arguments of a reported call. Raises OSError if there is none."""
    call = cython.declare(headers.seccomp_notif)
    name = headers.next_call(listener, cython.address(call))
    _checked(0 if name else -1)
    return call.id, call.pid, name.decode(), call.data.args


def answer_call(listener: int, call: int, result: int | None) -> None:
    """None lets the call go on."""
    headers.answer_call(listener, call, result or 0, result is None)


def give_file(listener: int, call: int, fd: int, number: int, flags: int) -> int:
    return _checked(headers.give_file(listener, call, fd, number, flags))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(errno, os.strerror(errno))
    return result


def share_memory(first: int, second: int) -> bool:
    return bool(headers.share_memory(first, second))


@cython.final
@cython.cclass
class Feeder:
    """The input of a paced run; see pacer.h. It owns `write_end`, and no other file.

    The three tables have an entry for the start-up, and then one for each case.
    """

    _pacer: headers.Pacer
    _bounds: bytes
    _tables: bytearray

    def __init__(self, bounds: bytes, stdin: int, pipe: tuple[int, int], schedstat: int) -> None:
        entries: int64_t = len(bounds) // 8
        self._bounds = bounds
        self._tables = bytearray(3 * len(bounds))
        tables = cython.cast(cython.pointer[int64_t], cython.cast(cython.p_char, self._tables))
        pacer = cython.address(self._pacer)
        pacer.bounds = cython.cast(cython.pointer[int64_t], cython.cast(cython.p_char, bounds))
        pacer.cases = entries - 1
        pacer.nanoseconds = tables
        pacer.cpu_nanoseconds = tables + entries
        pacer.printed = tables + 2 * entries
        pacer.input = stdin
        pacer.size = os.fstat(stdin).st_size
        pacer.read_end, pacer.write_end = pipe
        pacer.own_schedstat = schedstat
        pacer.reader_schedstat = -1

    def start(self, listener: int, pid: int, started_ns: int) -> None:
        self._pacer.listener = listener
        headers.pacer_start(cython.address(self._pacer), pid, started_ns)

    def measure(self, printed: int) -> None:
        """Bring the current case's entries up to now."""
        headers.pacer_measure(cython.address(self._pacer), printed)

    def feed_unasked(self) -> bool:
        """Write the next piece if the pipe is empty. False if nothing was written."""
        pacer = cython.address(self._pacer)
        if headers.in_pipe(pacer):
            return False
        # The last piece that nobody asked for has gone, so it was read by another route.
        pacer.gave_up |= pacer.unasked
        pacer.unasked = headers.pacer_feed(pacer) > 0
        return bool(pacer.unasked)

    def close(self) -> None:
        for fd in (self._pacer.write_end, self._pacer.reader_schedstat):
            if fd >= 0:
                os.close(fd)
        self._pacer.write_end = self._pacer.reader_schedstat = -1

    def tables(self) -> "list[memoryview]":
        """Nanoseconds, CPU nanoseconds and bytes printed."""
        numbers, entries = memoryview(self._tables).cast("q"), self._pacer.cases + 1
        return [numbers[start : start + entries] for start in (0, entries, 2 * entries)]

    @property
    def reached(self) -> int:
        return int(self._pacer.reached)

    @property
    def reader(self) -> int:
        """The thread that read last."""
        return int(self._pacer.reader)

    @property
    def position(self) -> int:
        return int(self._pacer.position)

    @property
    def gave_up(self) -> bool:
        return bool(self._pacer.gave_up)

    @property
    def reads(self) -> int:
        return int(self._pacer.reads)

    @property
    def appended(self) -> int:
        """How many cases were read into memory right behind the one before."""
        return int(self._pacer.appended)

    @property
    def printed_while_appending(self) -> int:
        return int(self._pacer.printed_while_appending)

    @property
    def topped_up(self) -> int:
        """How many reads filled up a buffer that still held unused bytes."""
        return int(self._pacer.topped_up)

    @property
    def writes_files(self) -> bool:
        return bool(self._pacer.writes_files)


@cython.final
@cython.cclass
class Relay:
    """Copies up to `allowed` bytes from a pipe that does not block to a file; see relay.h."""

    _state: headers.RelayState

    def __init__(self, pipe: int, file: int, allowed: int) -> None:
        self._state.pipe = pipe
        self._state.file = file
        self._state.allowed = min(allowed, 1 << 62)

    def wait(self, feeder: Feeder | None, others: list[int], deadline_ns: int) -> list[int]:
        """Work until the deadline, a fault or news. Returns those of four files that have news."""
        files = cython.declare(cython.int[4], others)
        pacer = cython.declare(cython.pointer[headers.Pacer], cython.NULL)
        if feeder is not None:
            pacer = cython.address(feeder._pacer)
        news = headers.relay_wait(cython.address(self._state), pacer, files, deadline_ns)
        return [fd for index, fd in enumerate(others) if news >> index & 1]

    def copy(self) -> None:
        headers.relay_copy(cython.address(self._state))

    @property
    def printed(self) -> int:
        return int(self._state.printed)

    @property
    def backlogs(self) -> int:
        return int(self._state.backlogs)

    @property
    def error(self) -> int:
        """The errno of a write that failed, or 0."""
        return int(self._state.error)
