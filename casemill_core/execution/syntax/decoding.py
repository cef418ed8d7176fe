"""A source file as plain text, however an editor saved it."""

import json
import re

#: A byte that is not UTF-8, as `decoded` keeps it.
FOREIGN_BYTE = re.compile("[\udc80-\udcff]")

# Each matches a comment, as the group `comment`, or a literal in which none can start.
C_TOKENS = re.compile(
    r'''(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))|""".*?(?:"""|\Z)|`[^`]*`'''
    r"""|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""",
    re.DOTALL,
)
PYTHON_TOKENS = re.compile(
    r"""(?P<comment>#[^\n]*)|("{3}|'{3})(?:\\.|[^\\])*?(?:\2|\Z)"""
    r"""|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""",
    re.DOTALL,
)


def decoded(content: bytes) -> str:
    """With LF line ends, and no byte order mark or final Ctrl-Z."""
    encoding = json.detect_encoding(content)  # It knows UTF-8, UTF-16 and UTF-32, marked or not.
    text = content.decode(encoding, "surrogateescape" if "utf-8" in encoding else "replace")
    text = re.sub(r"\r\r\n|\r\n?", "\n", text)
    mark = text.find("\x1a", len(text.rstrip("\x1a\n")))
    return text if mark < 0 else text[:mark]


def with_clean_comments(text: str, tokens: re.Pattern[str]) -> str:
    """Comments lose the bytes that are not UTF-8.

    In GBK and Shift JIS a character may end in a backslash, which would hide the next line from C.
    """

    def clean(token: re.Match[str]) -> str:
        return (
            re.sub(rf"{FOREIGN_BYTE.pattern}\\?", "?", token[0]) if token["comment"] else token[0]
        )

    return tokens.sub(clean, text) if FOREIGN_BYTE.search(text) else text
