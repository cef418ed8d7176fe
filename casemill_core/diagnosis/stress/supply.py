"""Where the inputs of a search come from: a problem's own generator, or the user's."""

from __future__ import annotations

import io
from collections.abc import Iterator
from itertools import count
from random import Random
from typing import Protocol

from casemill_core.execution.executable import Executable
from casemill_core.formats.batching import joined
from casemill_core.formats.format import Format
from solvers.batch import Batch
from solvers.errors import InputError, ProblemError
from solvers.limits import Limits
from solvers.problem import Problem
from solvers.source import Source

_GENERATOR_LIMITS = Limits(seconds=60)
_MOST_BYTES = 256 << 20


class Supply(Protocol):
    """The files depend only on the seed and the size that the supply was made with."""

    def next_file(self) -> Batch:
        """The cases of one more file. There may be none. Raises ProblemError."""

    def origin(self) -> str:
        """What a report adds to the number of cases that were tried."""


class SizedSupply:
    """Files from a problem's `generate`, small sizes first.

    A file has `cases` cases, or fewer if they are square grids that would pass `cells` cells.
    """

    def __init__(
        self, problem: Problem, seed: int, sizes: range, cells: int | None, cases: int
    ) -> None:
        self._problem = problem
        self._random = Random(str(seed))
        self._sizes = self._rising(sizes)
        self._largest = sizes[-1]
        self._cells = cells
        self._cases = cases
        self._largest_tried = 0

    def next_file(self) -> Batch:
        size, cases = next(self._sizes), self._cases
        if self._cells is not None:
            cases = max(2, min(cases, self._cells // size**2))
        try:
            text = b"".join(self._problem.generate(cases, size, self._random.randrange(2**31)))
        except ProblemError:
            if size == 1 < self._largest:  # Many generators have no case of size 1.
                return Batch.of(1, [])
            raise
        self._largest_tried = max(self._largest_tried, size)
        return joined(self._problem.read(Source(io.BytesIO(text), "<generator>")))

    def origin(self) -> str:
        return f"up to size {self._largest_tried}"

    def _rising(self, sizes: range) -> Iterator[int]:
        """Up to the largest and round again, lingering on small sizes, where most faults show."""
        while True:
            size = sizes.start
            while size < sizes[-1]:
                yield from [size] * (3 if 1 < size <= 8 else 1)
                size += self._random.randint(1, max(1, size // 4))
            yield sizes[-1]


class SeededSupply:
    """Runs a generator with `seed`, `seed + 1`, ... as its first argument, and `size` after it."""

    def __init__(
        self, generator: Executable, format: Format, seed: int, size: int | None, raw: bool
    ) -> None:
        self._generator = generator
        self._format = format
        self._raw = raw
        self._seeds = count(seed)
        self._size = () if size is None else (size,)
        self._last = seed

    def next_file(self) -> Batch:
        self._last = next(self._seeds)
        who = f"the generator, given the seed {self._last},"
        run = self._generator.given(self._last, *self._size).run((), _GENERATOR_LIMITS, _MOST_BYTES)
        if run.detail.error:
            raise ProblemError(f"{who} {run.failure()}")
        if not run.output.strip():
            raise ProblemError(f"{who} printed nothing; it must print one input file")
        source = Source(io.BytesIO(run.output), "<generator>", raw=self._raw)
        try:
            return joined(self._format.read(source))
        except InputError as error:
            raise ProblemError(f"{who} did not print a whole, valid file:\n{error}") from None

    def origin(self) -> str:
        return f"up to the generator's seed {self._last}"
