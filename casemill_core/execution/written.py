"""The small files that a program leaves behind."""

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

_MAX_FILES = 16
_MAX_BYTES = 64 << 10


def small_files(folder: Path, since_ns: int = 0, ignored: Container[str] = ()) -> dict[str, bytes]:
    """The start of each plain file in `folder` that changed since then. Links are not followed."""
    found: dict[str, bytes] = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in ignored:
                continue
            with suppress(OSError):
                if entry.is_file(follow_symlinks=False) and entry.stat().st_mtime_ns >= since_ns:
                    with Path(entry).open("rb") as file:
                        found[entry.name] = file.read(_MAX_BYTES)
            if len(found) == _MAX_FILES:
                break
    return dict(sorted(found.items()))
