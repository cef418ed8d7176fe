from hypothesis import given, settings
from hypothesis import strategies as st

from solvers.batch import Batch
from worker.batches import packed, split, unpacked


def batches_of(sizes):
    first = 1
    for size in sizes:
        yield Batch.of(first, [(3 * n, b"%d" % n) for n in range(first, first + size)])
        first += size


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 60), max_size=8), st.none() | st.integers(1, 70))
def test_every_case_is_in_one_task_with_its_line(sizes, per_task):
    total = sum(sizes)
    tasks = [unpacked(packed(b), b.first, total) for b in split(batches_of(sizes), per_task)]
    found = [(b.first + i, b.lines[i], b.case(i)) for b in tasks for i in range(len(b))]
    assert found == [(n, 3 * n, b"%d" % n) for n in range(1, total + 1)]
    if per_task:
        assert all(len(task) == per_task for task in tasks[:-1])
    elif total <= 100:
        assert len(tasks) == total
    else:
        assert list(map(len, tasks)) == list(filter(None, sizes))


def test_the_line_between_small_and_large_files_is_100_cases():
    assert len(list(split(batches_of([50, 50]), None))) == 100
    assert len(list(split(batches_of([50, 51]), None))) == 2


def test_a_task_never_outgrows_memory_whatever_is_asked():
    large = (Batch.of(n, [(n, bytes(1 << 20))]) for n in range(1, 21))
    assert [len(task) for task in split(large, 1000)] == [8, 8, 4]
