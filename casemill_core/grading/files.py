"""The files that a check is given."""

from pathlib import Path
from typing import NamedTuple

from solvers.source import Source


class NamedFile(NamedTuple):
    """`name` is what the user called the file, and `path` is where this process finds it."""

    name: str
    path: Path

    def read(self, raw: bool = False) -> bytes:
        """Unpacked and, unless `raw`, as UTF-8. Raises InputError."""
        with self.path.open("rb") as stream:
            return b"".join(Source(stream, self.name, raw=raw).chunks())
