"""LiveCodeBench's packed tests: base64 of zlib of a pickle of a string that holds a JSON array.

Nothing is ever unpickled. A pickle of one string is a short header, the UTF-8 and a short trailer,
so it is read as that, and anything else is refused.
"""

import binascii
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Any

from casemill_core.problems.datasets.records import MAX_RECORD_BYTES, BrokenRecordError, array_items

# The protocol, perhaps a frame, and one of the three opcodes for a string with its size.
_HEADER = re.compile(rb"\x80[\x02-\x05](?:\x95.{8})?(?:\x8c(.)|X(.{4})|\x8d(.{8}))", re.DOTALL)
_TRAILER = re.compile(rb"(?:\x95.{8})?(?:\x94|q\x00)?\.", re.DOTALL)
_PIECE = 1 << 20
_MAX_TEST_BYTES = 128 << 20


def pickled_items(packed: str, what: str) -> Iterator[Any]:
    """The array's items, unpacked one at a time. Raises BrokenRecordError."""
    try:
        data = memoryview(binascii.a2b_base64(packed))
        for _, item in array_items(_string_in(_inflated(data)), _MAX_TEST_BYTES):
            yield item
    except (BrokenRecordError, ValueError, zlib.error) as error:
        reason = f"{what} is neither JSON nor a packed string of JSON: {error}"
        raise BrokenRecordError(reason) from None


def _inflated(data: memoryview) -> Iterator[bytes]:
    stream = zlib.decompressobj()
    for start in range(0, len(data), _PIECE):
        rest: bytes | memoryview = data[start : start + _PIECE]
        while piece := stream.decompress(rest, _PIECE):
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
        if len(trailer) > _PIECE:
            break
    if not _TRAILER.fullmatch(trailer):
        raise BrokenRecordError("the pickle is cut short, or holds more than a string")
