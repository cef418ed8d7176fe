"""The sandbox for code that others sent. docs/sandbox.md says what it stops, and what not."""

from __future__ import annotations

import os
import pwd
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from casemill_core.execution.archives import (
    archive_of_files,
    archive_of_folder,
    copy_out,
    sealed_copy,
)
from casemill_core.execution.ceilings import Ceilings
from casemill_core.execution.languages import languages
from casemill_core.execution.launcher_pool import LauncherError, LauncherPool
from casemill_core.execution.messages import UNCHANGED_NS, SandboxConfig, Stop
from casemill_core.execution.sandbox import Response, Run
from casemill_core.execution.written import read_back, stray_files
from solvers.errors import printable

__all__ = ["Bubblewrap", "Ceilings"]

_PATH = "/usr/local/bin:/usr/bin:/bin"
# All that code is told. Go would otherwise start a thread and a compiler for every core.
_ENVIRONMENT = [f"PATH={_PATH}".encode(), b"HOME=/tmp", b"LANG=C.UTF-8", b"GOMAXPROCS=4"]
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SYSTEM_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache")
_DEVICES = ("null", "zero", "full", "random", "urandom")
_DEVICE_LINKS = {
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "fd": "/proc/self/fd",
    "shm": "/tmp",
}
# Waiting for a core is not held against code, but it may not go on for ever.
_WALL_FACTOR, _WALL_GRACE_SECONDS = 10, 60


class Bubblewrap:
    """Each thread that runs code keeps one sandbox alive, with a new scratch disk for each run.

    Keep one of these for a process; it may be made before a fork. A run raises LauncherError
    where no sandbox can be made, which `self_test` finds out beforehand.
    """

    isolates = True
    search_path = _PATH

    def __init__(self, ceilings: Ceilings) -> None:
        self.ceilings = ceilings

    def place(self, folder: Path) -> Path:
        return Path("/tmp/work")

    def run(self, request: Run) -> Response:
        request = self.ceilings.applied_to(request)
        seconds = request.wall_seconds or request.limits.seconds or 0
        longest = _WALL_FACTOR * seconds + _WALL_GRACE_SECONDS
        order = request.order(Path("/tmp/work"), Path("/tmp/files"), _ENVIRONMENT, longest)
        own, given = archive_of_folder(request.folder), archive_of_files(request)
        for fd in request.pipes or ():
            os.fchmod(fd, 0o666)  # Code that runs as another user may open /dev/stdin.
        archives = (own.file, given.file)
        with (
            sealed_copy(request.stdin) as stdin,
            self._launchers.run(order, stdin, request.pipes, request.stop, archives) as launched,
        ):
            if launched.scratch is None:
                return Response(request, launched.reply, launched.output)
            response = read_back(request, launched.reply, launched.output, launched.scratch)
            work = launched.scratch / "work"
            if work.is_symlink():
                return response
            if request.builds:
                return self._keep_build(response, work)
            if request.may_write_instead and not launched.output.strip():
                response.written.update(stray_files(work, UNCHANGED_NS + 1))
            return response

    def close(self) -> None:
        """End the sandboxes that are idle. They also end with this process."""
        if "_launchers" in vars(self):
            self._launchers.close()

    def config(self) -> SandboxConfig:
        """Raises LauncherError."""
        if (program := shutil.which("bwrap")) is None:
            raise LauncherError("bubblewrap is not installed: there is no `bwrap` on PATH")
        return SandboxConfig(
            bubblewrap=[os.fsencode(word) for word in (program, *_options())],
            user=self._user() if os.geteuid() == 0 else None,
            processes=self.ceilings.processes,
            disk_bytes=self.ceilings.disk_mb << 20,
        )

    @cached_property
    def _launchers(self) -> LauncherPool:
        return LauncherPool(self.config())

    def _user(self) -> tuple[int, int]:
        name = self.ceilings.user
        try:
            entry = pwd.getpwnam(name)
            ids = entry.pw_uid, entry.pw_gid
        except KeyError:
            ids = (int(name), int(name)) if name.isdecimal() else (0, 0)
        if 0 in ids:
            reason = "must be a name or an id of a user who is not root, nor in root's group"
            raise LauncherError(printable(f"CASEMILL_SANDBOX_USER ({name}) {reason}"))
        return ids

    def _keep_build(self, response: Response, work: Path) -> Response:
        if response.reply.stop or response.reply.code:
            return response
        try:
            copy_out(work, response.request.folder, self.ceilings.disk_mb << 20)
        except OSError as error:
            response.reply.stop = Stop.FILES
            return replace(response, refusal=f"left files that cannot be kept: {error.strerror}")
        return response


def _options() -> Iterator[str]:
    yield from ("--unshare-all", "--unshare-user", "--disable-userns", "--hostname", "sandbox")
    yield from ("--new-session", "--die-with-parent", "--as-pid-1")
    for path in map(Path, _SYSTEM):
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        elif path.exists():
            yield from ("--ro-bind", str(path), str(path))
    needs = {pattern for language in languages().values() for pattern in language.needs}
    for pattern in (*_SYSTEM_SETTINGS, *sorted(needs)):
        for path in sorted(Path("/").glob(pattern.strip("/") or "usr")):
            yield from ("--ro-bind-try", str(path), str(path))
    for device in _DEVICES:
        yield from ("--dev-bind", f"/dev/{device}", f"/dev/{device}")
    for name, target in _DEVICE_LINKS.items():
        yield from ("--symlink", target, f"/dev/{name}")
    yield from ("--proc", "/proc", "--dir", "/tmp", "--remount-ro", "/")
