"""A data set's problem, whatever its layout, and the form in which it is stored."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any, Literal

from casemill_core.grading.grader import Test
from casemill_core.options import PROGRAM_SECONDS
from solvers.limits import Limits

#: Gives so many bytes from an offset in the stored problems.
ReadAt = Callable[[int, int], bytes]

_SIZE_BYTES = 8
# Among thousands of samples, one will allocate without end.
_MEMORY_MB = 2048


@dataclass(frozen=True, kw_only=True)
class Problem:
    """All but the tests, which may be huge.

    A test of the kind `input` has an input and an output; a `call` has its arguments and each
    right value as JSON; and the one test of the kind `code` has that code as its input.
    """

    id: str
    layout: str
    kind: Literal["input", "call", "code"]
    entry_point: str = ""
    #: The code that a completion follows.
    prompt: str = ""
    #: As the record has it: a name or an ending.
    language: str | None = None
    seconds: float | None = None
    memory_mb: float | None = None
    #: As `Rules.from_data` takes them.
    rules: Mapping[str, Any] = field(default_factory=dict)
    #: Python source.
    checker: str | None = None
    #: How many of the first tests are public.
    public: int = 0
    #: Once it is stored: where its tests begin, and the sizes of each one's input and answer.
    start: int = 0
    sizes: Sequence[Sequence[int]] = ()

    @property
    def limits(self) -> Limits:
        """For each test."""
        return Limits(self.seconds or PROGRAM_SECONDS, self.memory_mb or _MEMORY_MB)

    @classmethod
    def load(cls, read: ReadAt, offset: int) -> Problem:
        size = int.from_bytes(read(offset, _SIZE_BYTES))
        return cls(**json.loads(read(offset + _SIZE_BYTES, size)))

    def store(self, tests: Iterable[Test], file: IO[bytes]) -> tuple[int, int]:
        """Append the tests and then the rest. Returns the offset for `load`, and their number."""
        start, sizes = file.tell(), []
        for test in tests:
            assert isinstance(test.input, bytes) and isinstance(test.answer, bytes)
            sizes.append((file.write(test.input), file.write(test.answer)))
        offset, data = file.tell(), json.dumps(vars(replace(self, start=start, sizes=sizes)))
        file.write(len(data).to_bytes(_SIZE_BYTES) + data.encode())
        return offset, len(sizes)

    def tests(self, read: ReadAt) -> Iterator[Test]:
        at = self.start
        for given, answer in self.sizes:
            yield Test(input=read(at, given), answer=read(at + given, answer))
            at += given + answer

    def test_code(self, read: ReadAt) -> str:
        """Empty unless that is its kind of test."""
        is_code = self.kind == "code" and self.sizes
        return read(self.start, self.sizes[0][0]).decode() if is_code else ""
