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
    #: Whether those who solve the problem may see the test.
    sample: bool = False
    #: The folder whose files the program finds in its working folder.
    files: str | None = None
    #: The group that it scores in, and its worth where that is not the group's to say.
    group: str = ""
    points: float | None = None

    @classmethod
    def of_pair(cls, file: str, answer: str | None) -> Entry:
        """A test outside any package. Its name or a folder above it can make it a sample."""
        *folders, name = file.lower().split("/")
        sample = name.startswith("sample") or not {"sample", "samples"}.isdisjoint(folders)
        return cls(file, answer, sample=sample)

    @classmethod
    def from_bytes(cls, data: bytes) -> Entry:
        file, answer, flags, arguments, *rest = json.loads(data)
        if not rest:  # Schema 0002 did not mark samples.
            rest = [cls.of_pair(file, answer).sample and not file.startswith("data/secret/")]
        return cls(file, answer, tuple(flags), tuple(arguments), *rest)

    def to_bytes(self) -> bytes:
        return json.dumps(self, separators=(",", ":")).encode()
