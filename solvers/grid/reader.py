"""The one way from a user's file to batches of packed cases."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from solvers.batch import Batch
from solvers.errors import printable
from solvers.grid.faults import ScanError, Spot
from solvers.grid.layout import BATCH_BYTES
from solvers.grid.preamble import HEAD_BYTES, Preamble, find_preamble
from solvers.grid.scanner import GridScanner

if TYPE_CHECKING:
    from solvers.grid.readable import Readable
    from solvers.source import Source


def read_batches(
    problem: Readable,
    source: Source,
    on_breach: Callable[[Spot], bool] | None = None,
    batch_bytes: int = BATCH_BYTES,
) -> Iterator[Batch]:
    """Raises InputError. `on_breach` and `batch_bytes` are the scanner's."""
    head = source.peek(HEAD_BYTES)
    preamble = find_preamble(head, problem.layout)
    _note_titles(source, preamble)
    chunks = _skipping(source.chunks(), preamble.size)
    scanner = GridScanner(
        problem.layout, chunks, preamble.line, problem.cost, on_breach, batch_bytes
    )
    first = 1
    try:
        while (found := scanner.next_batch()) is not None:
            data, offsets, lines = found
            batch = Batch(first, data, array("q", offsets), array("q", lines))
            first += len(batch)
            yield batch
    except ScanError as error:
        from solvers.grid.diagnosis import diagnose
        from solvers.grid.recognition import mix_up_hint

        hint = mix_up_hint(head, problem) if error.spot.case == 1 else None
        raise diagnose(error.spot, problem.layout, source.name, head, hint) from None
    if scanner.lacks_final_zero:
        source.note(
            f"{source.name}: note: the final 0 is missing; if the file was cut short, "
            f"cases after case {scanner.cases} are lost"
        )


def _note_titles(source: Source, preamble: Preamble) -> None:
    if preamble.titles:
        (line, text), more = preamble.titles[0], len(preamble.titles) - 1
        title = printable(text.decode(errors="replace"), 60)
        others = f" and {more} more line{'s' * (more > 1)} above the data" if more else ""
        source.note(f"{source.name}:{line}: note: skipped the title '{title}'{others}")


def _skipping(chunks: Iterator[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        if size < len(chunk):
            yield chunk[size:]
            break
        size -= len(chunk)
    yield from chunks
