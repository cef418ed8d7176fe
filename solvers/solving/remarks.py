"""What the user is told about how their solver behaves."""

from __future__ import annotations

import json
from collections.abc import Collection

from solvers.errors import printable
from solvers.formats.style import Style
from solvers.formats.text_format import TextFormat, describe

CANNOT_SPLIT = "so the file cannot be split; `casemill solve` runs it whole"
DEPENDS = f"prints another answer alone than after other cases, {CANNOT_SPLIT}"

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
    return f"printed an answer without {describe_style(style)}, {CANNOT_SPLIT}"


def describe_style(style: Style) -> str:
    """Such as `the label "Case #{case}: " and a header`. Empty for bare answers."""
    parts = [f"the label {quoted(style.label)}"] if style.label else []
    if style.separator:
        blank = not style.separator.strip()
        parts.append(
            "blank lines between answers" if blank else f"the separator {quoted(style.between)}"
        )
    parts += [f"a {key}" for key in ("header", "footer") if getattr(style, key)]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def quoted(text: str) -> str:
    """In quotes, as problem.toml would have it."""
    return printable(json.dumps(text, ensure_ascii=False))
