import codecs
import gzip

import pytest

from tests.solvers.reading import source_of


@pytest.mark.parametrize("step", [1, 1 << 20])
@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"", None),
        (b"1\r\n2\r", None),
        (b"PK\x03\x04\0\xff" + bytes(range(256)) * 3, None),
        (b"1 2\r\n\x1a\r\n", "Ctrl-Z"),
        ("1 2\n".encode("utf-16"), "UTF-16"),
    ],
    ids=range(5),
)
def test_a_raw_source_gives_the_files_own_bytes(data, says, step):
    for packed in (data, gzip.compress(data)):
        notes = []
        chunks = list(source_of(packed, step, raw=True, note=notes.append).chunks())
        assert all(chunks)
        assert b"".join(chunks) == data
        assert [says in note for note in notes] == ([True] if says else [])


def test_a_raw_source_drops_a_utf8_byte_order_mark():
    assert list(source_of(codecs.BOM_UTF8 + b"1\n", raw=True).chunks()) == [b"1\n"]
