"""Downloads that are too large to be held in memory, and that change while they are sent."""

import asyncio
import hashlib
import tempfile

import pytest

from casemill.digest_header import DIGEST_HEADER, digest_field
from casemill.errors import ConflictError, StorageError
from casemill.http.downloads import download

LARGE = [bytes([number]) * (1 << 20) for number in range(10)]


def receive(response, chunks):
    async def read():
        async for chunk in response.body_iterator:
            chunks.append(chunk)

    asyncio.run(read())
    return b"".join(chunks)


@pytest.mark.parametrize("stable", [True, False])
@pytest.mark.parametrize("pieces", [[], [b"", b"1\n"], LARGE], ids=["empty", "small", "large"])
def test_the_announced_length_and_digest_are_the_bodys(pieces, stable):
    readings = [pieces, pieces if stable else [b"something else"]]
    response = download(lambda: readings.pop(0), stable=stable)
    whole = b"".join(pieces)
    assert receive(response, []) == whole
    assert response.headers["content-length"] == str(len(whole))
    assert response.headers[DIGEST_HEADER] == digest_field(hashlib.sha256(whole).digest())


@pytest.mark.parametrize(
    "second", [LARGE[::-1], LARGE[1:], [*LARGE, b"?"]], ids=["altered", "shorter", "longer"]
)
def test_a_text_that_changes_between_readings_ends_short_of_its_length(second):
    readings, chunks = [LARGE, second], []
    response = download(lambda: readings.pop(0))
    with pytest.raises(ConflictError):
        receive(response, chunks)
    assert sum(map(len, chunks)) < int(response.headers["content-length"])


def test_only_a_large_text_that_may_change_needs_the_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert receive(download(lambda: LARGE), []) == b"".join(LARGE)
    with pytest.raises(StorageError, match="temporary folder"):
        download(lambda: LARGE, stable=False)
