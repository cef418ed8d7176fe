"""How a file marks off its cases: a leading count, a final sentinel, or nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from solvers.errors import ProblemError

_BLANK_LINE = re.compile(rb"\n[^\S\n]*\n")


@dataclass(frozen=True, slots=True)
class Sentinel:
    """Tokens that end a list. `*` stands for any token, unless there is nothing but stars."""

    words: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.words)

    def matches(self, tokens: Sequence[bytes]) -> bool:
        return len(tokens) == len(self.words) and all(
            token == word.encode() or self._is_any(word)
            for word, token in zip(self.words, tokens, strict=True)
        )

    def example(self) -> bytes:
        return " ".join("0" if self._is_any(word) else word for word in self.words).encode()

    def _is_any(self, word: str) -> bool:
        return word == "*" and set(self.words) != {"*"}


@dataclass(frozen=True, slots=True)
class Framing:
    """`kind` is "count", "eof", "one" or "until". With `parted`, only a blank line ends a case."""

    kind: str
    sentinel: Sentinel | None = None
    parted: bool = False

    @classmethod
    def parse(cls, text: str, parted: bool = False) -> Framing:
        """Raises ValueError, with the reason."""
        match text.split():
            case ["count" | "eof" | "one" as kind]:
                return cls(kind, None, parted)
            case ["until", *words] if words:
                return cls("until", Sentinel(tuple(words)), parted)
        raise ValueError('must be "count", "eof", "one", or "until" with tokens, as in "until 0 0"')

    def __str__(self) -> str:
        return f"until {self.sentinel}" if self.sentinel else self.kind

    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        if self.kind == "one" and count != 1:
            raise ProblemError(f"a file of this problem holds exactly one case, not {count}")
        if self.kind == "count":
            yield b"%d\n" % count
        previous = None
        for case in cases:
            yield self._between(previous, case) + case
            previous = case
        if self.sentinel:
            yield self._between(previous, b"") + self.sentinel.example() + b"\n"

    def _between(self, previous: bytes | None, case: bytes) -> bytes:
        """The last case of a file may lack the blank line that it needs before another."""
        if not self.parted or previous is None:
            return b""
        seam = previous[len(previous.rstrip()) :] + case[: len(case) - len(case.lstrip())]
        return b"" if _BLANK_LINE.search(seam) else b"\n"
