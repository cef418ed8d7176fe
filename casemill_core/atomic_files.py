"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file at `path` if the block succeeds.

    An existing file keeps its mode, and a symbolic link stays one. A `durable` file is on the disk
    before it gets its name, so that a power cut cannot leave it empty.
    """
    try:
        mode: int | None = Path(path).stat().st_mode
    except FileNotFoundError:
        mode = None
    if mode is not None and not stat.S_ISREG(mode):
        # Renaming over /dev/null or a named pipe would destroy it.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.part")
    # The draft of a private file is private from the start.
    first_mode = 0o666 if mode is None else 0o600
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, first_mode)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            if mode is not None:
                os.fchmod(descriptor, stat.S_IMODE(mode))
            yield stream
            stream.flush()
            if durable:
                os.fsync(descriptor)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
