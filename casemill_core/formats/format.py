"""A format: how a file is cut into cases, written back, and joined as output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from casemill_core.formats.style import Style

if TYPE_CHECKING:
    from solvers.batch import Batch
    from solvers.problem import Problem
    from solvers.source import Source


class Format(Protocol):
    @property
    def style(self) -> Style:
        """How answers are set out."""

    def read(self, source: Source) -> Iterator[Batch]:
        """Cut a stream into batches. Raises InputError."""

    def write(self, cases: Iterable[bytes], count: int, preamble: bytes = b"") -> Iterator[bytes]:
        """A valid input file that holds these `count` cases, in pieces."""

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        """The answers of cases `first` onwards as text, without header or footer."""

    def output(self, answers: Sequence[str], first: int, total: int) -> bytes:
        """That part of the judge output of `total` cases. Parts can be concatenated."""


@dataclass(frozen=True, slots=True)
class ProblemFormat:
    """The format that a built-in problem or a plug-in has as its methods."""

    problem: Problem

    @property
    def style(self) -> Style:
        return Style()

    def read(self, source: Source) -> Iterator[Batch]:
        return self.problem.read(source)

    def write(self, cases: Iterable[bytes], count: int, preamble: bytes = b"") -> Iterator[bytes]:
        return self.problem.write(cases, count)

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        return self.problem.join(answers, first)

    def output(self, answers: Sequence[str], first: int, total: int) -> bytes:
        return self.problem.join(answers, first).encode(errors="replace") if answers else b""
