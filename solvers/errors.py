"""What can go wrong while reading or solving."""


class SolversError(Exception):
    """The root of this package's errors. The message is written for the user."""


class ProblemError(SolversError):
    """A problem is unknown or badly defined, or cannot do what was asked of it."""


class BuildError(SolversError):
    """A solver could not be built or loaded."""


class InputError(SolversError):
    """A refused input. `excerpt` is the offending line, shortened and safe to print."""

    def __init__(
        self,
        reason: str,
        *,
        file: str,
        line: int | None = None,
        case: int | None = None,
        excerpt: str | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.file = file
        self.line = line
        self.case = case
        self.excerpt = excerpt
        self.hint = hint

    def __str__(self) -> str:
        place = printable(self.file) + (f":{self.line}" if self.line else "")
        case = f"case {self.case}: " if self.case else ""
        parts = [f"{place}: {case}{self.reason}"]
        if self.excerpt:
            parts.append(f"  | {self.excerpt}")
        if self.hint:
            parts.append(f"  {self.hint}")
        return "\n".join(parts)


class InputTooLargeError(InputError):
    """The input, once unpacked, has more bytes than allowed."""


class UnrecognisedError(InputError):
    """The input does not tell which problem it is for."""


def printable(text: str, width: int | None = None) -> str:
    """Escape what a terminal would act on or hide, and shorten to about `width` characters."""
    if width is not None and len(text) > width:
        text = text[:width] + "..."
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
