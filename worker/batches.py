"""Cutting a file's cases into tasks, and packing them for the store."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from db.inputs import StoredBatch
from solvers.batch import Batch, numbers_from_bytes, numbers_to_bytes

#: A file with no more cases than this gets a task per case.
SMALL_FILE_CASES = 100
# However many cases per task are asked for, a task must fit a worker's memory.
_MOST_CASES = 100_000
_MOST_BYTES = 8 << 20


def split(
    batches: Iterable[Batch], cases_per_task: int | None, *, grouped: bool = False
) -> Iterator[Batch]:
    """One batch per task, as it is stored. With `grouped`, also a small file's cases share one."""
    filled = filter(len, batches)
    if cases_per_task is None:
        return filled if grouped else _by_cost(filled)
    return _by_count(filled, min(cases_per_task, _MOST_CASES))


def regrouped(batches: Iterable[Batch], *, shared: bool) -> Iterator[Batch]:
    """Batches to store, of which publishers cut tasks. A task reads the whole batch that it is of.

    Cases that are `shared` by a process are quick, so their batches are larger.
    """
    return _by_count(batches, *((8192, 2 << 20) if shared else (1024, 256 << 10)))


def packed(batch: Batch) -> StoredBatch:
    lines, offsets = numbers_to_bytes(batch.lines), numbers_to_bytes(batch.offsets)
    return StoredBatch(batch.first, batch.first + len(batch) - 1, lines, offsets, batch.data)


def unpacked(stored: StoredBatch, first: int, last: int) -> Batch:
    """Those of cases `first` to `last` that the input holds."""
    offsets, lines = numbers_from_bytes(stored.offsets), numbers_from_bytes(stored.lines)
    whole = Batch(stored.first_case, stored.data, offsets, lines)
    return whole.part(first - whole.first, last + 1 - whole.first)


def _by_cost(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The problem's own batches, unless the file turns out to be small."""
    held: list[Batch] = []
    seen = 0
    for batch in batches:
        seen += len(batch)
        if len(batch) == 1 and not held:
            yield batch
            continue
        held.append(batch)
        # Cases this large gain nothing from sharing a task, so they need not be held back.
        if seen <= SMALL_FILE_CASES and sum(len(each.data) for each in held) > _MOST_BYTES:
            yield from _by_count(held, 1)
            held = []
        if seen > SMALL_FILE_CASES:
            yield from held
            yield from batches
            return
    yield from _by_count(held, 1)


def _by_count(
    batches: Iterable[Batch], size: int, most_bytes: int = _MOST_BYTES
) -> Iterator[Batch]:
    parts: list[Batch] = []
    cases = held_bytes = 0
    for batch in batches:
        start = 0
        while start < len(batch):
            full = bisect_left(batch.offsets, batch.offsets[start] + most_bytes - held_bytes, start)
            parts.append(batch.part(start, min(start + size - cases, full)))
            start += len(parts[-1])
            cases += len(parts[-1])
            held_bytes += len(parts[-1].data)
            if cases == size or held_bytes >= most_bytes:
                yield _joined(parts)
                parts, cases, held_bytes = [], 0, 0
    if parts:
        yield _joined(parts)


def _joined(parts: list[Batch]) -> Batch:
    if len(parts) == 1:
        return parts[0]
    offsets, lines = array("q", [0]), array("q")
    for part in parts:
        offsets.extend(map(offsets[-1].__add__, part.offsets[1:]))
        lines.extend(part.lines)
    data = b"".join(part.data for part in parts)
    return Batch(parts[0].first, data, offsets, lines, parts[0].preamble)
