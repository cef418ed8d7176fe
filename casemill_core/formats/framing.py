"""How a file marks off its cases: a leading count, a final sentinel, or nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from casemill_core.formats.expression import NAME
from solvers.errors import ProblemError

ANY = "*"
NEGATIVE = "<0"

_BLANK_LINE = re.compile(rb"\n[^\S\n]*\n")
_NEGATIVE_NUMBER = re.compile(rb"-(?=[0.]*[1-9])[0-9]*\.?[0-9]*")
_LINE_END = re.compile(rb"\r{0,2}\n")


@dataclass(frozen=True, slots=True)
class Sentinel:
    """Tokens that end a list, in the lines that they are written on.

    `<0` stands for any negative number, and `*` for any token unless there is nothing but stars.
    """

    rows: tuple[tuple[str, ...], ...]

    @classmethod
    def parse(cls, text: str) -> Sentinel:
        return cls(tuple(tuple(row.split()) for row in text.split("\n") if row.split()))

    def __str__(self) -> str:
        return " ".join(self.words)

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(chain.from_iterable(self.rows))

    def matches(self, tokens: Sequence[bytes]) -> bool:
        words = self.words
        return len(tokens) == len(words) and all(
            token == word.encode()
            or self.is_any(word)
            or (word == NEGATIVE and _NEGATIVE_NUMBER.fullmatch(token))
            for word, token in zip(words, tokens, strict=True)
        )

    def example(self, line_end: bytes = b"\n") -> bytes:
        """Whole lines that match."""
        rows = (" ".join(map(self._example_of, row)) for row in self.rows)
        return b"".join(row.encode() + line_end for row in rows)

    def is_any(self, word: str) -> bool:
        return word == ANY and set(self.words) != {ANY}

    def _example_of(self, word: str) -> str:
        return "0" if self.is_any(word) else "-1" if word == NEGATIVE else word


@dataclass(frozen=True, slots=True)
class Framing:
    """`kind` is "count", "eof", "one" or "until". With `parted`, only a blank line ends a case.

    `counter` is the name in the preamble that holds the number of cases, as in "count N".
    """

    kind: str
    sentinel: Sentinel | None = None
    parted: bool = False
    counter: str = ""

    @classmethod
    def parse(cls, text: str, parted: bool = False) -> Framing:
        """Raises ValueError, with the reason."""
        match text.split():
            case ["count" | "eof" | "one" as kind]:
                return cls(kind, None, parted)
            case ["count", name] if re.fullmatch(NAME, name):
                return cls("count", None, parted, name)
            case ["until", _, *_]:
                return cls("until", Sentinel.parse(text.lstrip().removeprefix("until")), parted)
        raise ValueError('must be "count", "eof", "one", or "until" with tokens, as in "until 0 0"')

    def __str__(self) -> str:
        if self.sentinel:
            return "until " + "\n".join(map(" ".join, self.sentinel.rows))
        return f"{self.kind} {self.counter}".rstrip()

    def write(self, cases: Iterable[bytes], count: int, head: bytes = b"") -> Iterator[bytes]:
        """A file of these cases: its head, a piece for each case, and its tail.

        `head` is the text above the cases, with the right count in it. Without one, a count line
        is written. Added lines end as the head or the first case does.
        """
        if self.kind == "one" and count != 1:
            raise ProblemError(f"a file of this problem holds exactly one case, not {count}")
        cases = iter(cases)
        previous = next(cases, None)
        found = _LINE_END.search(head) or _LINE_END.search(previous or b"")
        line_end = found[0] if found else b"\n"
        if self.kind == "count" and not head:
            head = b"%d" % count
        yield head + line_end if head and not head.endswith(b"\n") else head
        if previous is not None:
            for case in cases:
                yield previous + self._between(previous, case, line_end)
                previous = case
            yield previous + (self._between(previous, b"", line_end) if self.sentinel else b"")
        yield self.sentinel.example(line_end) if self.sentinel else b""

    def _between(self, previous: bytes, case: bytes, line_end: bytes) -> bytes:
        """The line end or blank line that a file's last case lacks when another follows it."""
        gap = b"" if previous.endswith(b"\n") else line_end
        if not self.parted:
            return gap
        seam = previous[len(previous.rstrip()) :] + gap + case[: len(case) - len(case.lstrip())]
        return gap if _BLANK_LINE.search(seam) else gap + line_end
