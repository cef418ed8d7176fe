"""What a copy from a web page leaves in a file. It may be data, so it only explains a refusal."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from solvers.errors import InputError

# No-break, fixed-width, zero-width and full-width spaces, and a byte order mark, in UTF-8; and
# the no-break space of Latin-1 between ASCII characters.
_ODD_SPACE = re.compile(
    rb"\xc2\xa0|\xe2\x80[\x80-\x8b\xaf]|\xe2\x81[\x9f\xa0]|\xe3\x80\x80|\xef\xbb\xbf"
    rb"|\xa0(?<![\x80-\xff]\xa0)"
)
_ENTITY = re.compile(rb"&(?:nbsp|amp|lt|gt|quot|apos|e[mn]sp|thinsp|minus|#x?[0-9a-fA-F]{1,6});")
_TAG = re.compile(rb"</?(?:br|pre|p|div|span|code) ?/?>")


class PasteWatch:
    """Remembers the first such thing in the text that passes through it."""

    def __init__(self) -> None:
        self._line = 1
        self._advice: str | None = None

    def watched(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """`chunks` have LF line ends."""
        for chunk in chunks:
            if self._advice is None:
                at, self._advice = min(_findings(chunk), default=(len(chunk), None))
                self._line += chunk.count(b"\n", 0, at)
            yield chunk

    def explain(self, error: InputError) -> bool:
        """Make it the error's hint, if it stands at or above the error's line."""
        if self._advice is None or error.line is None or error.line < self._line:
            return False
        error.hint = f"Line {self._line} has {self._advice}"
        return True


def _findings(chunk: bytes) -> Iterator[tuple[int, str]]:
    if not chunk.isascii() and (found := _ODD_SPACE.search(chunk)):
        space = "a no-break, full-width or invisible space, which does not separate tokens"
        yield found.start(), f"{space}. Use plain spaces."
    for sign, pattern, kind in ((b"&", _ENTITY, "entity"), (b"<", _TAG, "tag")):
        if sign in chunk and (found := pattern.search(chunk)):
            advice = "Copy the data from the page, not from its source."
            yield found.start(), f"the HTML {kind} {found[0].decode()}. {advice}"
