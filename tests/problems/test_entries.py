import pytest

from casemill_core.problems.entries import Entry


@pytest.mark.parametrize(
    ("file", "sample"),
    [
        ("sample/1.in", True),
        ("week/Samples/in/1.txt", True),
        ("Sample-2.in", True),
        ("sample-problem/1.in", False),
        ("secret/resample.in", False),
    ],
)
def test_a_folder_or_a_name_makes_a_sample(file, sample):
    entry = Entry.of_pair(file, None)
    assert entry.sample is sample
    assert Entry.from_bytes(entry.to_bytes()) == entry


def test_an_entry_stored_without_a_mark_is_secret():
    assert not Entry.from_bytes(b'["1.in","1.ans",[],[]]').sample
