"""Finding the programs that a command was given."""

import os
from collections.abc import Mapping
from pathlib import Path

from casemill.cli.text import note
from casemill.errors import UsageError
from casemill_core.execution.executable import StartError
from casemill_core.execution.languages import language_named, language_of
from casemill_core.execution.program import Program, SourceCode, program_from


def users_code(flag: str, word: str, language: str | None = None) -> Program:
    try:
        return program_from(word, language)
    except StartError as error:
        raise UsageError(f"{flag}: {error}") from None


def as_sources(code: Mapping[str, Program], *, required: bool = False) -> dict[str, Program] | None:
    """The code as it travels to other machines, by the word typed for it. None if any is a command.

    A source file that is executable is run here as a command, but still travels as source.
    """
    found: dict[str, Program] = {}
    for word, each in code.items():
        if isinstance(each, SourceCode):
            found[word] = each
        elif os.path.isfile(word) and language_of(word):  # noqa: PTH113 (an overlong word is false)
            found[word] = SourceCode.open(Path(word))
        else:
            reason = f"`{word}` is a command, and only source files travel to other machines"
            if required:
                raise UsageError(f"{reason}; give its source file, or leave out --remote")
            note(f"note: {reason}; this job stays here")
            return None
    return found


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
