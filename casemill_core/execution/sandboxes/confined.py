"""The sandbox for source files that are judged on this machine: Landlock and a system call filter.

It needs nothing installed and no privilege, and it works with the user's own toolchains.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from casemill_core.execution.cache import home
from casemill_core.execution.languages import languages
from casemill_core.execution.launcher.messages import SandboxConfig
from casemill_core.execution.launcher.native import landlock_abi
from casemill_core.execution.sandboxes.launcher_pool import LauncherError
from casemill_core.execution.sandboxes.scratch_sandbox import (
    APPLICATION_FOLDERS,
    SYSTEM_FOLDERS,
    SYSTEM_PATH,
    ScratchSandbox,
)
from casemill_core.execution.sandboxes.toolchains import MissingToolchainError, find_tool, is_shim
from casemill_core.execution.sandboxes.visible_paths import (
    matching,
    needed_by,
    needed_by_languages,
    outermost,
    without,
)

NO_LANDLOCK = (
    "this kernel offers no Landlock, so programs cannot be confined. Use Linux 5.13 or later with "
    "`landlock` in its `lsm=` boot option, and in a container a profile that allows it"
)
# Runtimes take a file that exists but cannot be read for an error. None of these is a secret.
_READABLE = """
/nix/store /home/linuxbrew/.linuxbrew/Cellar /etc/ld.so.cache /etc/passwd /etc/group
/etc/nsswitch.conf /etc/localtime /etc/timezone /etc/mime.types /etc/os-release /etc/locale.alias
/etc/python* /etc/pypy* /etc/ssl/openssl.cnf /etc/pki/tls/openssl.cnf /etc/crypto-policies
/proc/cpuinfo /proc/meminfo /proc/stat /proc/sys/vm /sys/devices/system/cpu /sys/fs/cgroup
/sys/kernel/mm
"""
_MOST_THREADS = 1024
_DISK_BYTES = 1 << 30


class Confined(ScratchSandbox):
    """`hidden` are the tests and whatever else code must not read, even inside a toolchain.

    `abi` holds Landlock to what an older kernel offers.
    """

    local = True

    def __init__(self, hidden: Iterable[Path] = (), abi: int | None = None) -> None:
        real = (path.resolve() for path in (*hidden, *APPLICATION_FOLDERS, home()))
        # A command that is judged beside source files may be a toolchain's own.
        self._hidden = {path for path in real if not (path.parent.name == "bin" and path.is_file())}
        self._abi = abi

    @property
    def search_path(self) -> str:
        return os.environ.get("PATH", os.defpath)

    @cached_property
    def config(self) -> SandboxConfig:
        if not (abi := self._abi or landlock_abi()):
            raise LauncherError(NO_LANDLOCK)
        wanted = [*matching([*SYSTEM_FOLDERS, *_READABLE.split()]), *needed_by_languages()]
        wanted += [path for tool in self._tools for path in needed_by(tool)]
        wanted += Path(self._variables["PYTHONUSERBASE"]).glob("lib/python3*")
        parent = _scratch_parent().resolve()
        roots = outermost(path.resolve() for path in wanted)
        readable = list(without(roots, {*self._hidden, parent}))
        # Python finds a module by listing a folder, and a data set may lie among its packages.
        listable = [path for path in roots if path not in readable and path not in self._hidden]
        return SandboxConfig(
            scratch=os.fsencode(parent),
            processes=_MOST_THREADS,
            disk_bytes=_DISK_BYTES,
            landlock_abi=abi,
            listable=[os.fsencode(path) for path in listable],
            readable=[os.fsencode(path) for path in readable],
        )

    @cached_property
    def _tools(self) -> list[Path]:
        """Of every language, since a package's scripts may call any."""
        found = []
        for language in languages().values():
            for tool in language.tools:
                with suppress(MissingToolchainError):
                    found.append(find_tool(language, tool, self))
        return [tool for tool in dict.fromkeys(found) if not is_shim(tool)]

    @cached_property
    def _variables(self) -> dict[str, str]:
        system = SYSTEM_PATH.split(":")
        own = dict.fromkeys(str(tool.parent) for tool in self._tools)
        return {
            "PATH": ":".join([*(folder for folder in own if folder not in system), *system]),
            # Where `pip install --user` puts packages, which another HOME would hide.
            "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE") or os.path.expanduser("~/.local"),  # noqa: PTH111
        }


def _scratch_parent() -> Path:
    """The folder for temporary files, unless programs cannot be started from there."""
    folder = Path(tempfile.gettempdir())
    if os.statvfs(folder).f_flag & os.ST_NOEXEC:
        (folder := home() / "scratch").mkdir(parents=True, exist_ok=True)
    return folder
