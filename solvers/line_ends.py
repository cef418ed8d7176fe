"""Normalising line ends to LF.

A line ends with LF, CR LF, CR, or the CR CR LF of a Windows file that was converted twice.
"""

import re
from collections.abc import Iterable, Iterator
from typing import AnyStr

_LINE = re.compile(rb"[^\r\n]*(?:\r{0,2}\n|\r)|[^\r\n]+")


def with_lf(text: AnyStr) -> AnyStr:
    """A whole text, as `bytes` or `str`, with LF for every line end."""
    cr, lf = ("\r", "\n") if isinstance(text, str) else (b"\r", b"\n")
    if cr not in text:
        return text
    text = text.replace(cr + lf, lf)
    return text.replace(cr + lf, lf).replace(cr, lf) if cr in text else text


def chunks_with_lf(chunks: Iterable[bytes], *, end_last_line: bool = False) -> Iterator[bytes]:
    """`with_lf` for a stream, in non-empty pieces. A line end may span several chunks.

    `end_last_line` adds an LF to a text that is not empty and does not end with one.
    """
    held, last = b"", b"\n"
    for chunk in chunks:
        text = held + chunk
        # The last two CRs may belong to an LF in the next chunk.
        keep = len(text) - text.endswith(b"\r") - text.endswith(b"\r\r")
        text, held = text[:keep], text[keep:]
        if text:
            last = text
            yield with_lf(text)
    if held:
        yield with_lf(held)
    elif end_last_line and not last.endswith(b"\n"):
        yield b"\n"


def lines_with_ends(text: bytes) -> list[bytes]:
    """The lines of a text, each with its line end as it was written."""
    return _LINE.findall(text)
