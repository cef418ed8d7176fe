"""Finding the programs that a command was given."""

from collections.abc import Iterable

from casemill.cli.text import note
from casemill.errors import UsageError
from casemill_core.execution.executable import StartError
from casemill_core.execution.languages import language_named
from casemill_core.execution.program import Program, SourceCode, program_from


def users_code(
    flag: str, word: str, language: str | None = None, tests: Iterable[str] = ()
) -> Program:
    """A source file includes nothing of the files and folders of `tests`."""
    try:
        return program_from(word, language, tests=tests)
    except StartError as error:
        raise UsageError(f"{flag}: {error}") from None


def can_travel(code: Iterable[Program], *, required: bool = False) -> bool:
    """Whether all of it can go to the shared workers. If not, says why."""
    if (command := next((each for each in code if not isinstance(each, SourceCode)), None)) is None:
        return True
    reason = f"`{command.name}` is a command, and only source files travel to other machines"
    if required:
        raise UsageError(f"{reason}; give its source file, or leave out --remote")
    note(f"note: {reason}; this job stays here")
    return False


def languages_for(language: str | None, *words: str | None) -> list[str | None]:
    """--language for each of a command's programs. The first is the one under test.

    It goes to the files that have its ending, so `--language pypy` leaves a C++ checker alone.
    If none has, it goes to the first.
    """
    endings = language_named(language).endings if language else ()
    fits = [bool(word and word.endswith(endings)) for word in words]
    first = next((index for index, word in enumerate(words) if word), 0)
    fits[first] = fits[first] or not any(fits)
    return [language if each else None for each in fits]
