"""The `languages` command."""

import shlex

import click

from casemill.cli import flags
from casemill.cli.text import print_json_array, print_table
from casemill_core.execution.languages import Language
from casemill_core.execution.languages import languages as known_languages


@click.command()
@flags.as_json
def languages(as_json: bool) -> None:
    """List the languages of source files, and which are installed here.

    CASEMILL_LANGUAGES may name a TOML file that adds languages or changes their flags.
    """
    known = known_languages().values()
    if as_json:
        print_json_array(map(_record, known))
        return
    rows = ((each.name, " ".join(each.endings), _state(each)) for each in known)
    print_table(("LANGUAGE", "ENDINGS", "INSTALLED"), rows)


def _state(language: Language) -> str:
    return f"no, needs {' and '.join(language.missing)}" if language.missing else "yes"


def _record(language: Language) -> dict[str, object]:
    return {
        "name": language.name,
        "title": language.title,
        "endings": language.endings,
        "installed": language.installed,
        "missing": language.missing,
        "build": _command(language.build) or None,
        "run": _command(language.run),
    }


def _command(words: tuple[str, ...]) -> str:
    return " ".join(word if word.strip("{}").isalpha() else shlex.quote(word) for word in words)
