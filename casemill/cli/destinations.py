"""Where a command writes its result: standard output, or the file that `-o` names."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from casemill.errors import UsageError
from casemill_core.atomic_files import replacing


@contextmanager
def output_to(path: str | Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears whole and only if the block succeeds."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    check_writable(path)
    with replacing(path) as stream:
        yield stream


def check_writable(path: str | Path | None) -> None:
    """Refuse a bad `-o` before the work, not after it."""
    if path is None or path == "-":
        return
    if Path(path).is_dir():
        raise UsageError(f"{path}: is a folder; name a file to write")
    if Path(path).exists() and not Path(path).is_file():
        return
    folder = Path(path).resolve().parent
    if not folder.is_dir():
        raise UsageError(f"{path}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK):
        raise UsageError(f"{path}: no permission to write in {folder}")
