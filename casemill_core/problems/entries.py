"""One test of a judging, as its job stores it: where its files are, and how to run it."""

from __future__ import annotations

import json
from typing import NamedTuple


class Entry(NamedTuple):
    """Paths are inside the tests' bundle. Only a checker can judge a test that has no `answer`."""

    file: str
    answer: str | None
    #: For a package's output validator.
    flags: tuple[str, ...] = ()
    #: For the program.
    arguments: tuple[str, ...] = ()

    @classmethod
    def from_bytes(cls, data: bytes) -> Entry:
        file, answer, flags, arguments = json.loads(data)
        return cls(file, answer, tuple(flags), tuple(arguments))

    def to_bytes(self) -> bytes:
        return json.dumps(self, separators=(",", ":")).encode()
