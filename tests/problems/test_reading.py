import gzip

import pytest

from casemill_core.problems.testsets.reading import plain_file
from solvers.errors import InputError

TEXT = "1 é\n\n2\n"


@pytest.fixture
def read(tmp_path):
    def plain(content):
        (path := tmp_path / "1.in").write_bytes(content)
        with plain_file(path, "1.in") as file:
            return (file, True) if isinstance(file, bytes) else (file.read_bytes(), file == path)

    return plain


@pytest.mark.parametrize(
    "saved",
    [
        *(TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        *(TEXT.replace("\n", end).encode() for end in ("\r\n", "\r", "\r\r\n")),
        f"{TEXT}\x1a".encode(),
        gzip.compress(TEXT.replace("\n", "\r\n").encode("utf-16"), mtime=0),
    ],
)
def test_a_test_is_read_however_it_was_saved(read, saved):
    assert read(saved) == (TEXT.encode(), False)


@pytest.mark.parametrize("content", [b"", TEXT.encode(), b"\xba\xcd\n", b"ab\0\xff\r\n\x1a"])
def test_clean_text_and_binary_data_are_not_copied(read, content):
    assert read(content) == (content, True)


def test_damage_and_a_bomb_are_named(read, monkeypatch):
    with pytest.raises(InputError, match="starts as UTF-16"):
        read(TEXT.encode("utf-16") + b"x")
    monkeypatch.setenv("CASEMILL_MAX_BYTES", "1000")
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read(gzip.compress(b"1" * 1001))
