"""LiveCodeBench's packed tests: base64 of zlib of a pickle of a string that holds a JSON array.

Nothing is ever unpickled. A pickle of one string is a short header, the UTF-8 and a short trailer,
so it is read as that, and anything else is refused.
"""

import binascii
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from casemill_core.problems.datasets.json_text import (
    CHUNK_BYTES,
    MAX_RECORD_BYTES,
    BrokenRecordError,
    JsonText,
)

# The protocol, perhaps a frame, and one of the three opcodes for a string with its size.
_HEADER = re.compile(rb"\x80[\x02-\x05](?:\x95.{8})?(?:\x8c(.)|X(.{4})|\x8d(.{8}))", re.DOTALL)
_TRAILER = re.compile(rb"(?:\x95.{8})?(?:\x94|q\x00)?\.", re.DOTALL)
_MAX_TEST_BYTES = 128 << 20


def pickled_items(packed: Iterable[bytes], what: str) -> Iterator[Any]:
    """The array's items, unpacked one at a time. Raises BrokenRecordError."""
    try:
        string = _string_in(_inflated(map(binascii.a2b_base64, packed)))
        text = JsonText(string, "a test", _MAX_TEST_BYTES)
        for _ in text.members("[]"):
            yield text.whole()
        text.end()
    except (BrokenRecordError, ValueError, zlib.error) as error:
        reason = f"{what} is neither JSON nor a packed string of JSON: {error}"
        raise BrokenRecordError(reason) from None


def _inflated(chunks: Iterable[bytes]) -> Iterator[bytes]:
    stream = zlib.decompressobj()
    for rest in chunks:
        while piece := stream.decompress(rest, CHUNK_BYTES):
            yield piece
            rest = stream.unconsumed_tail


def _string_in(pieces: Iterator[bytes]) -> Iterator[bytes]:
    first = next(pieces, b"")
    if (header := _HEADER.match(first)) is None:
        raise BrokenRecordError("it is no pickle of a string")
    left, trailer = int.from_bytes(header[header.lastindex or 0], "little"), b""
    if left >= MAX_RECORD_BYTES:
        raise BrokenRecordError(f"it unpacks to more than {MAX_RECORD_BYTES >> 20:,} MB")
    for piece in chain([first[header.end() :]], pieces):
        yield piece[:left]
        trailer, left = trailer + piece[left:], max(left - len(piece), 0)
        if len(trailer) > CHUNK_BYTES:
            break
    if not _TRAILER.fullmatch(trailer):
        raise BrokenRecordError("the pickle is cut short, or holds more than a string")
