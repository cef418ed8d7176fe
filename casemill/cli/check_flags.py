"""Finding the programs that a command was given."""

from collections.abc import Sequence

from casemill.cli.text import note
from casemill.errors import UsageError
from casemill_core.execution.executable import StartError
from casemill_core.execution.languages import language_named
from casemill_core.execution.program import Program, program_from


def the_last(programs: Sequence[str]) -> str | None:
    if len(programs) > 1:
        note("note: only the last --program is checked; `casemill judge` takes several")
    return programs[-1] if programs else None


def users_code(flag: str, word: str | None, language: str | None) -> Program | None:
    if word is None:
        return None
    try:
        return program_from(word, language)
    except StartError as error:
        raise UsageError(f"{flag}: {error}") from None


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
