"""The files of a new pack, from a solution and the format that was found."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace
from pathlib import Path, PurePosixPath

from casemill_core.execution.languages import language_of
from casemill_core.execution.program import Program, SourceCode
from casemill_core.formats.style import Style, toml_string
from casemill_core.formats.text_format import TextFormat
from casemill_core.problems.packs.manifest_file import FILE_NAME
from solvers.line_ends import with_lf

_COMMENTS = {
    "cases": 'How the file marks off its cases: "count", "eof", "until 0 0" or "one".',
    "preamble": "The text above the cases, which each of them needs.",
    "layout": "What one case consists of: a name for each token, and a[n] for n tokens.",
    "label": "What starts each answer. {case} is the case's number.",
    "separator": "The line between two answers.",
    "header": "What is printed once, before all answers.",
    "footer": "What is printed once, after all answers.",
}
_FURTHER_KEYS = """
# For `check` and `stress`:
# tolerance = 1e-6
# checker = "check.cpp"
# generator = "generate.py"
"""


def pack_name(text: str) -> str:
    """The nearest valid name."""
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", text).lstrip("._-")[:64]
    return name if name not in ("", "auto") else "problem"


def draft_pack(
    name: str, code: Program, solution: Path, format: TextFormat, finding: str
) -> dict[str, tuple[bytes, int]]:
    """Each file's content and mode, by its path in the pack. problem.toml comes last.

    `finding` says why the file is one case, if it is.
    """
    if isinstance(code, SourceCode):
        files = {path: (content, 0o666) for path, content in code.files.items()}
        solver = _source_keys(code)
    else:
        files = {solution.name: (solution.read_bytes(), 0o777)}
        command = shlex.quote(f"./{solution.name}")
        solver = f"command = {toml_string(command)}\nsources = [{toml_string(solution.name)}]\n"
    parts = [
        f"name = {toml_string(name)}\n",
        solver,
        "\n",
        _format_keys(format, finding),
        _FURTHER_KEYS,
    ]
    return {**files, FILE_NAME: ("".join(parts).encode(errors="replace"), 0o666)}


def _source_keys(code: SourceCode) -> str:
    main = next(path for path in code.files if PurePosixPath(path).name == code.name)
    by_ending = language_of(code.name)
    is_plain = by_ending is not None and by_ending.name == code.language
    language = "" if is_plain else f"language = {toml_string(code.language)}\n"
    return f"source = {toml_string(main)}\n{language}"


def _format_keys(format: TextFormat, finding: str) -> str:
    # A pack's solver sees LF line ends, whatever the file has.
    style = format.style
    texts = (style.label, style.separator, style.header, style.footer)
    label, separator, header, footer = map(with_lf, texts)
    format = replace(format, style=Style(label, separator, header, footer))
    keys = re.sub(
        rf"(?m)^({'|'.join(_COMMENTS)}) = \"",
        lambda found: f"# {_COMMENTS[found[1]]}\n{found[0]}",
        format.to_toml(),
    )
    if format.framing.kind == "one":
        return f"# {finding}\n# To split it, change `cases` and add a `layout`.\n{keys}"
    return (
        f"{keys}\n# One process may solve many cases. Remove this if they affect each other.\n"
        "share = true\n"
    )
