"""Why files or options were refused.

The client reads files inside programs that may have a `solvers` module of their own, so the modules
that it uses raise these errors and not those of `solvers`.
"""


class CoreError(Exception):
    """The message is written for the user."""


class OptionError(CoreError):
    def __init__(self, name: str, fault: str) -> None:
        super().__init__(f"{name}: {fault}")
        self.fault = fault


class SourceError(CoreError):
    """Files that are no program, or a language that is unknown or badly defined."""

    def __init__(self, message: str) -> None:
        super().__init__(_escaped(message))


class UnknownEndingError(SourceError):
    """No language was named, and the file's name tells none. `reason` comes without the advice."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}. Give --language")
        self.reason = _escaped(reason)


class FileError(CoreError):
    """A file, folder or zip that cannot be taken."""

    def __init__(self, reason: str, *, file: str, hint: str | None = None) -> None:
        super().__init__(_escaped(f"{file}: {reason}") + (f"\n  {hint}" if hint else ""))


class FileTooLargeError(FileError):
    """It passes a limit on bytes, entries or depth."""


def _escaped(text: str) -> str:
    """A file's name may hold what a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
