"""What programs print, as text that every database can store."""

MAX_ANSWER_BYTES = 64 << 20


def as_text(data: bytes) -> str:
    """Decode with LF line ends. NUL and bytes that are not UTF-8 become escapes such as `\\xff`."""
    text = data.decode("utf-8-sig", "backslashreplace")
    return text.replace("\r\n", "\n").replace("\0", "\\x00")


def storable(text: str) -> str:
    """The same for a Python string, which may also hold lone surrogates."""
    return as_text(text.encode("utf-8", "backslashreplace"))
