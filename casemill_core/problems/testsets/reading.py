"""A test's file as plain text, however it was packed or saved."""

import codecs
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from solvers.errors import InputError
from solvers.line_ends import chunks_with_lf
from solvers.source import DEFAULT_MAX_BYTES, Source

_SMALL_BYTES = 32 << 10
_PLAIN = re.compile(rb"[ -~\n\t]*")


@contextmanager
def plain_file(path: Path, name: str) -> Iterator[bytes | Path]:
    """The file itself if it is clean, or else a temporary copy that is. Raises InputError.

    Binary data is only unpacked. A small file of plain ASCII is given as its bytes, since most
    tests are such; no other is held in memory whole.
    """
    with path.open("rb", buffering=0) as stream:
        if len(start := stream.read(_SMALL_BYTES)) < _SMALL_BYTES and _PLAIN.fullmatch(start):
            yield start
            return
        source = _source(stream, name)
        is_text = not source.raw
        changes = any(source.mended or (is_text and b"\r" in chunk) for chunk in source.chunks())
        if not (changes or source.mended):
            yield path
            return
        with tempfile.NamedTemporaryFile(prefix="casemill-") as copy:
            chunks = _source(stream, name).chunks()
            copy.writelines(chunks_with_lf(chunks) if is_text else chunks)
            copy.flush()
            yield Path(copy.name)


def _source(stream: BinaryIO, name: str) -> Source:
    """From the start of the stream. It is `raw` if the file is binary."""
    most = int(os.environ.get("CASEMILL_MAX_BYTES") or DEFAULT_MAX_BYTES)
    stream.seek(0)
    try:
        (source := Source(stream, name, max_bytes=most)).peek(1)
    except InputError:
        stream.seek(0)
        source = Source(stream, name, max_bytes=most, raw=True)
        if source.peek(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise
    return source
