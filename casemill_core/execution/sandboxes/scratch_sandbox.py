"""What the confined and the isolated sandbox share: code runs in a copy of its own files."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from casemill_core.execution.launcher.messages import UNCHANGED_NS, Launch, SandboxConfig, Stop
from casemill_core.execution.sandbox import Response, Run
from casemill_core.execution.sandboxes.archives import (
    MemoryArchive,
    archive_of_files,
    archive_of_folder,
    archive_of_sources,
    copy_out,
    sealed_copy,
)
from casemill_core.execution.sandboxes.launcher_pool import LauncherPool
from casemill_core.execution.sandboxes.written import read_back, stray_files

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
#: Container images keep their application here, with its settings.
APPLICATION_FOLDERS = (Path("/usr/src"), Path("/usr/local/src"))
# It would start a thread for every core, and pass over the library of go_library.py.
_FOR_GO = {"GOMAXPROCS": "4", "GODEBUG": "installgoroot=all"}


class ScratchSandbox(ABC):
    """Each thread that runs code keeps one launcher alive, with a new scratch folder for each run.

    Keep one of these for a process; it may be made before a fork. A run raises LauncherError
    where no sandbox can be made, which self_test.py finds out beforehand.
    """

    isolates = True
    local: bool

    @property
    @abstractmethod
    def search_path(self) -> str: ...

    @property
    @abstractmethod
    def config(self) -> SandboxConfig:
        """Raises LauncherError."""

    @property
    @abstractmethod
    def _variables(self) -> dict[str, str]:
        """What code is told of its toolchains, PATH above all."""

    @property
    def _links(self) -> tuple[MemoryArchive, ...]:
        """What every scratch folder needs beside a run's own files."""
        return ()

    def close(self) -> None:
        """End the launchers that are idle. They also end with this process."""
        if "_launchers" in vars(self):
            self._launchers.close()

    def run(self, request: Run) -> Response:
        # A confined run can be let at single files of this machine, which saves copying them.
        # A fork cannot: it has no more rights than the interpreter that it came from.
        may_link = self.local and not request.warm
        given = dict(request.given_files()) if request.files or request.work_files else {}
        linked = {
            name: content.absolute()
            for name, content in given.items()
            if may_link and isinstance(content, Path) and name.startswith("files/")
        }
        sources = request.warm and request.warm.sources
        archives = [
            archive_of_sources(sources) if sources else archive_of_folder(request.folder),
            *([archive_of_files(given, linked)] if given else []),
            *self._links,
        ]

        def launch(scratch: str) -> Launch:
            top = os.fsencode(scratch)
            environment = [*self._environment, b"HOME=" + top, b"TMPDIR=" + top]
            return request.launch(
                f"{scratch}/work", f"{scratch}/files", environment, linked.values()
            )

        files = [archive.file for archive in archives]
        with (
            sealed_copy(request.stdin) as stdin,
            self._launchers.run(request, launch, stdin, files) as (response, scratch),
        ):
            if scratch is None:
                return response
            if request.builds:
                return self._keep_build(response, scratch / "work")
            if response.may_have_written_instead and not (scratch / "work").is_symlink():
                return replace(response, written=stray_files(scratch / "work", UNCHANGED_NS + 1))
            return read_back(response, scratch)

    @cached_property
    def _launchers(self) -> LauncherPool:
        return LauncherPool(self.config)

    @cached_property
    def _environment(self) -> list[bytes]:
        """All that code is told, but for its folder."""
        variables = {**self._variables, "USER": "sandbox", "LANG": "C.UTF-8", **_FOR_GO}
        return [os.fsencode(f"{name}={value}") for name, value in variables.items()]

    def _keep_build(self, response: Response, work: Path) -> Response:
        if response.reply.stop or response.reply.code or work.is_symlink():
            return response
        try:
            copy_out(work, response.request.folder, self.config.disk_bytes)
        except OSError as error:
            response.reply.stop = Stop.FILES
            return replace(response, refusal=f"left files that cannot be kept: {error.strerror}")
        return response
