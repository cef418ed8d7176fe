"""The sandbox for code that others sent. docs/sandbox.md says what it stops, and what not."""

from __future__ import annotations

import os
import pwd
import shutil
import stat
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from casemill_core.execution.cache import home
from casemill_core.execution.launcher.messages import SandboxConfig
from casemill_core.execution.sandbox import Response, Run
from casemill_core.execution.sandboxes.archives import MemoryArchive
from casemill_core.execution.sandboxes.ceilings import Ceilings
from casemill_core.execution.sandboxes.launcher_pool import LauncherError
from casemill_core.execution.sandboxes.scratch_sandbox import (
    APPLICATION_FOLDERS,
    SYSTEM_FOLDERS,
    SYSTEM_PATH,
    ScratchSandbox,
)
from casemill_core.execution.sandboxes.visible_paths import (
    matching,
    needed_by,
    needed_by_languages,
    outermost,
)
from solvers.errors import printable

__all__ = ["Bubblewrap", "Ceilings"]

_SCRATCH = Path("/tmp")
# The scratch disk would cover what toolchains need from below it. That lies here, with links to it.
_UNCOVERED = Path("/needs")
_SYSTEM_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache")
_DEVICES = ("null", "zero", "full", "random", "urandom")
_DEVICE_LINKS = {
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "fd": "/proc/self/fd",
    "shm": "/tmp",
}


class Bubblewrap(ScratchSandbox):
    local = False

    def __init__(self, ceilings: Ceilings) -> None:
        self.ceilings = ceilings

    @property
    def search_path(self) -> str:
        return f"{self._python.parent}:{SYSTEM_PATH}" if self._python else SYSTEM_PATH

    def run(self, request: Run) -> Response:
        for fd in request.pipes or ():
            os.fchmod(fd, 0o666)  # Code that runs as another user may open /dev/stdin.
        return super().run(self.ceilings.applied_to(request))

    @cached_property
    def config(self) -> SandboxConfig:
        if (program := shutil.which("bwrap")) is None:
            raise LauncherError("bubblewrap is not installed: there is no `bwrap` on PATH")
        return SandboxConfig(
            scratch=os.fsencode(_SCRATCH),
            bubblewrap=[os.fsencode(word) for word in (program, *_options(self._needs))],
            readable=[os.fsencode(path) for path in self._needs],
            user=self._user() if os.geteuid() == 0 else None,
            processes=self.ceilings.processes,
            disk_bytes=self.ceilings.disk_mb << 20,
        )

    @property
    def _variables(self) -> dict[str, str]:
        return {"PATH": self.search_path}

    @cached_property
    def _python(self) -> Path | None:
        """The interpreter of the environment that the operator offers."""
        if not (name := self.ceilings.python):
            return None
        given = Path(os.path.abspath(os.path.expanduser(name)))  # noqa: PTH100, PTH111
        python = given / "bin" / "python3" if given.is_dir() else given.with_name("python3")
        if not shutil.which(python):
            reason = f"must name a Python environment, but there is no {python}"
            raise LauncherError(printable(f"CASEMILL_SANDBOX_PYTHON {reason}"))
        return python

    @cached_property
    def _needs(self) -> list[Path]:
        """What code may read beside the system's folders."""
        paths = [*matching(_SYSTEM_SETTINGS), *needed_by_languages()]
        paths += needed_by(self._python) if self._python else []
        if _SCRATCH in paths:
            raise LauncherError(f"a language `needs` all of {_SCRATCH}; name a folder in it")
        return outermost(
            path
            for path in paths
            if path.exists() and (_is_in(path, _covered()) or not _is_in(path, SYSTEM_FOLDERS))
        )

    @cached_property
    def _links(self) -> tuple[MemoryArchive, ...]:
        members: list[tuple[str, int, bytes]] = []
        for path in (
            each.relative_to(_SCRATCH) for each in self._needs if _SCRATCH in each.parents
        ):
            members += [(str(folder), stat.S_IFDIR, b"") for folder in reversed(path.parents[:-1])]
            members.append((str(path), stat.S_IFLNK, os.fsencode(_UNCOVERED / path)))
        return (MemoryArchive(members),) if members else ()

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


def _covered() -> list[Path]:
    """The folders among the system's that code does not get to see."""
    folders = outermost([*APPLICATION_FOLDERS, home().resolve()])
    return [path for path in folders if _is_in(path, SYSTEM_FOLDERS) and path.is_dir()]


def _is_in(path: Path, folders: Iterable[str | Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _options(needs: list[Path]) -> Iterator[str]:
    yield from ("--unshare-all", "--unshare-user", "--disable-userns", "--hostname", "sandbox")
    yield from ("--new-session", "--die-with-parent", "--as-pid-1")
    for path in map(Path, SYSTEM_FOLDERS):
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        elif path.exists():
            yield from ("--ro-bind", str(path), str(path))
    covered = [str(path) for path in _covered()]
    for folder in covered:
        yield from ("--tmpfs", folder)
    for path in needs:
        inside = _UNCOVERED / path.relative_to(_SCRATCH) if _SCRATCH in path.parents else path
        yield from ("--ro-bind", str(path), str(inside))
    for folder in covered:
        yield from ("--remount-ro", folder)
    for device in _DEVICES:
        yield from ("--dev-bind", f"/dev/{device}", f"/dev/{device}")
    for name, target in _DEVICE_LINKS.items():
        yield from ("--symlink", target, f"/dev/{name}")
    yield from ("--proc", "/proc", "--dir", "/tmp", "--remount-ro", "/")
