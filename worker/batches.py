"""Cutting a file's cases into tasks, and packing them for the store."""

from collections.abc import Iterable, Iterator

from casemill_core.formats import batching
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
    return batching.regrouped(filled, min(cases_per_task, _MOST_CASES), _MOST_BYTES)


def regrouped(batches: Iterable[Batch], *, shared: bool) -> Iterator[Batch]:
    """Batches to store, of which publishers cut tasks. A task reads the whole batch that it is of.

    Cases that are `shared` by a process are quick, so their batches are larger.
    """
    return batching.regrouped(batches, *((8192, 2 << 20) if shared else (1024, 256 << 10)))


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
            yield from batching.regrouped(held, 1, _MOST_BYTES)
            held = []
        if seen > SMALL_FILE_CASES:
            yield from held
            yield from batches
            return
    yield from batching.regrouped(held, 1, _MOST_BYTES)
