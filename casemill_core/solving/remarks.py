"""What the user is told about how their solver behaves."""

from __future__ import annotations

import json
from collections.abc import Collection

from casemill_core.formats.style import Style
from casemill_core.formats.text_format import TextFormat, describe
from solvers.errors import printable

#: Ends the error of a case that speaks against the split. The job then falls back on the plain run.
CANNOT_SPLIT = ", so the file cannot be split"
DEPENDS = f"prints one thing alone and another among others{CANNOT_SPLIT}"

#: Stays with the job, where a retry would let that case pass alone and so hide its error.
SOME_CASE_DEPENDS = "note: the cases seem to depend on each other"
FAILS_IN_COMPANY = (
    "note: the solver {error} when cases shared a process, but each of them passes alone. "
    "A plain run would fail too; look for state that is left over between cases"
)
DIFFERS_IN_COMPANY = (
    "note: the solver prints other answers when cases share a process, so `share` was not used"
)


def found(name: str, total: int, format: TextFormat) -> str:
    style = describe_style(format.style)
    return printable(
        f"{name}: found {total:,} cases: {describe(format)}"
        + (f"; the output has {style}" if style else "")
    )


def one_case(name: str, reason: str) -> str:
    return printable(f"{name}: run as one case, because {reason}")


def run_whole_after_all(name: str, doubt: str) -> str:
    return printable(
        f"{name}: note: {doubt}, so the file was run whole after all. "
        "Its cases have no answers or times of their own"
    )


def silence(written: Collection[str]) -> str:
    """For a solver that printed nothing. `written` names the files that it made or changed."""
    if not written:
        return "note: the solver printed nothing. It must answer on standard output"
    names = ", ".join(printable(name, 60) for name in sorted(written)[:3])
    return (
        f"note: the solver printed nothing, but wrote {names}. "
        "It must read standard input and answer on standard output"
    )


def out_of_style(style: Style) -> str:
    """The error of a case whose output cannot take its place among the others."""
    return f"prints an answer without {describe_style(style)}{CANNOT_SPLIT}"


def describe_style(style: Style) -> str:
    """Such as `the label "Case #{case}: " and a header`. Empty for bare answers."""
    parts = [f"the label {toml_string(style.label)}"] if style.label else []
    if style.separator:
        blank = not style.separator.strip()
        parts.append(
            "blank lines between answers"
            if blank
            else f"the separator {toml_string(style.between)}"
        )
    parts += [f"a {key}" for key in ("header", "footer") if getattr(style, key)]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def toml_string(text: str) -> str:
    """In quotes, as problem.toml would have it, and with nothing that a terminal acts on."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)
