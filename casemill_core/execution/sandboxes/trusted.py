"""Runs code with this user's own rights. It guards against accidents only."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from casemill_core.execution.sandbox import Response, Run
from casemill_core.execution.sandboxes.launcher_pool import LauncherPool, memory_file
from casemill_core.execution.sandboxes.written import read_back, stray_files

# A program that prints its environment would put these into the stored tail of its stderr.
_SECRET_PREFIXES = (b"CASEMILL_", b"PG", b"CELERY_", b"REDISCLI_")
_INPUT_IN_MEMORY_BYTES = 16 << 20
# The clock that Linux stamps files with. It lags the exact one by a few milliseconds.
_CLOCK_REALTIME_COARSE = 5

_launchers = LauncherPool()


@dataclass(frozen=True, slots=True)
class Trusted:
    """The sandbox for code that this user named on this machine."""

    isolates = False
    local = True

    @property
    def search_path(self) -> str:
        return os.environ.get("PATH", os.defpath)

    def run(self, request: Run) -> Response:
        environment = [
            name + b"=" + value
            for name, value in os.environb.items()
            if not name.startswith(_SECRET_PREFIXES)
        ]
        with _as_file(request.stdin) as stdin, _laid_out(request) as scratch:
            folder = scratch / "work" if request.work_files or request.fetch else request.folder
            launch = request.launch(str(folder.absolute()), str(scratch / "files"), environment)
            started = time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)
            with _launchers.run(request, lambda _: launch, stdin) as (response, _):
                response = read_back(response, scratch)
            if response.may_have_written_instead:
                given = [*request.words, *request.work_files]
                given += [str(request.stdin)] if isinstance(request.stdin, Path) else []
                ignored = {each.rpartition("/")[2] for each in given}
                response.written.update(stray_files(folder, started, ignored))
        return response


TRUSTED = Trusted()


@contextmanager
def _as_file(stdin: Iterable[bytes] | Path) -> Iterator[IO[bytes]]:
    """A file, not a pipe: a program may seek in its input, map it, or never read it."""
    if isinstance(stdin, Path):
        with stdin.open("rb", buffering=0) as file:
            yield file
        return
    pieces = iter(stdin)
    with memory_file() as small:
        for piece in pieces:
            if small.tell() + len(piece) > _INPUT_IN_MEMORY_BYTES:
                with tempfile.TemporaryFile() as large:
                    small.seek(0)
                    large.writelines((small.read(), piece))
                    large.writelines(pieces)
                    large.seek(0)
                    yield large
                return
            small.write(piece)
        small.seek(0)
        yield small


@contextmanager
def _laid_out(request: Run) -> Iterator[Path]:
    """A scratch folder. If the run must work there, it gets links to what its own folder holds."""
    if not (request.files or request.work_files or request.fetch):
        yield Path()
        return
    with tempfile.TemporaryDirectory(prefix="casemill-", ignore_cleanup_errors=True) as made:
        for name, content in request.given_files():
            path = Path(made, name)
            if content is None:
                path.mkdir()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            elif path.parent == Path(made, "files"):
                path.symlink_to(content.absolute())
            else:
                shutil.copyfile(content, path)
        taken = {name.partition("/")[0] for name in (*request.work_files, *request.fetch)}
        for path in request.folder.absolute().iterdir() if taken else ():
            if path.name not in taken:
                Path(made, "work", path.name).symlink_to(path)
        yield Path(made)
