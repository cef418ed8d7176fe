"""Runs a pack's `build` once per version, however many processes ask at the same time."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from casemill_core.execution.building.builds import CompileError
from casemill_core.execution.executable import Executable, StartError
from casemill_core.execution.text import as_text
from casemill_core.problems.packs.manifest import Manifest
from solvers.errors import BuildError
from solvers.limits import Limits

STAMP_NAME = ".casemill-build"

_BUILD_LIMITS = Limits(seconds=1800)
_KEPT_BYTES = 64 << 10


def build_once(manifest: Manifest) -> None:
    """Raises BuildError."""
    if manifest.build is None:
        return
    stamp = manifest.folder / STAMP_NAME
    with _locked(manifest.folder):
        with suppress(OSError, UnicodeError):
            if stamp.read_text() == _state(manifest, manifest.build):
                return
            stamp.unlink()
        _run(manifest.name, manifest.build)
        # In a folder that cannot be written to, each process builds for itself.
        with suppress(OSError):
            stamp.write_text(_state(manifest, manifest.build))


def fingerprint(folder: Path, words: Iterable[str]) -> list[tuple[str, int, int]]:
    """Size and time of every file that these words of a command name."""
    found = []
    for word in words:
        with suppress(OSError):
            if (path := folder / word).is_file():
                found.append((word, path.stat().st_size, path.stat().st_mtime_ns))
    return found


def _state(manifest: Manifest, build: Executable) -> str:
    """More than the version, to notice a deleted binary or a source that `sources` leaves out."""
    helpers = (manifest.checker, manifest.interactor, manifest.generator)
    programs = filter(None, (manifest.command, *helpers))
    files = fingerprint(manifest.folder, [*build.words, *(each.words[0] for each in programs)])
    return f"{manifest.version} {files!a}\n"


def _run(name: str, build: Executable) -> None:
    try:
        build.require()
    except StartError as error:
        raise BuildError(f"the build of {name} failed: {error}") from None
    run = build.run_build(_BUILD_LIMITS)
    if run.detail.error:
        summary = f"the build of {name} failed: {build.words[0]} {run.detail.error}"
        raise CompileError(summary, as_text(run.output[:_KEPT_BYTES]))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    fd = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)
