"""Regroups cases into batches of a bounded size."""

from __future__ import annotations

import sys
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from solvers.batch import Batch


def joined(runs: Iterable[Batch]) -> Batch:
    return next(regrouped(runs, sys.maxsize, sys.maxsize), Batch.of(1, []))


def regrouped(runs: Iterable[Batch], most_cases: int, most_bytes: int) -> Iterator[Batch]:
    """Neighbouring runs as full batches. A case of more than `most_bytes` is a batch alone."""
    first, preamble = 0, b""
    pieces: list[bytes] = []
    offsets, lines = array("q", [0]), array("q")
    for run in runs:
        start, first, preamble = 0, first or run.first, run.preamble
        while start < len(run):
            shift = offsets[-1] - run.offsets[start]
            fitting = bisect_right(run.offsets, most_bytes - shift) - 1
            stop = min(max(fitting, start + (not lines)), start + most_cases - len(lines))
            pieces.append(run.data[run.offsets[start] : run.offsets[stop]])
            ends = run.offsets[start + 1 : stop + 1]
            offsets.extend([end + shift for end in ends] if shift else ends)
            lines += run.lines[start:stop]
            if (start := stop) < len(run):
                yield Batch(first, b"".join(pieces), offsets, lines, preamble)
                first += len(lines)
                pieces, offsets, lines = [], array("q", [0]), array("q")
    if lines:
        yield Batch(first, b"".join(pieces), offsets, lines, preamble)
