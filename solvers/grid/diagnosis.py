"""Puts the scanner's refusals into words, and guesses at their causes."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from solvers.errors import InputError, printable
from solvers.grid.faults import Spot
from solvers.grid.layout import MAX_CASES, Layout
from solvers.grid.tokens import first_tokens, is_number
from solvers.plurals import counted

_CUT_SHORT = "The file was probably cut short while it was copied."
_JOINED = "Were two files joined? Give them one at a time, or as a folder."
_COUNTS = {1: "one", 2: "two"}

# Patterns in a bad token, each with its likely cause. The first that matches is given.
_CAUSES = {
    r"&#?\w+;": "This is an HTML entity, copied from a page's source. Copy from the page itself.",
    r"</?\w+[ />]|</?\w+$": "This is an HTML tag. Copy the data from the page, not its source.",
    "\u2026": "An editor turned three dots into one character. Type the dots again.",
    "\ufffd": "This byte is not ASCII. An editor may have replaced three dots, or added quotes.",
    r"\\[nr]": "The line ends are written as \\n. Use printf, or paste the text with real ones.",
    "\x00": "NUL bytes mean a damaged file, or a part in UTF-16 (as PowerShell's >> appends).",
    "\x1a": "A Ctrl-Z may only end the file. Were two files joined?",
    "[\uff01-\uff5e\u3002]": "This is a full-width character. Type it again in plain ASCII.",
    r"^\d{1,3}(,\d{3})+$": "Write the number without separators.",
    r"[,;|]": "Only white space may stand between numbers or cells. Was this saved as CSV?",
    "[\"'\u201c\u201d]": "Remove the quotation marks.",
    r"^(#|//)": "The data may have title lines above it, but no comments inside.",
    r"^-\d": "No number in this format is negative.",
    r"^\d+\.\d+$": "Only whole numbers are allowed.",
    r"^\d+[xX*\u00d7]\d+$": "Write the two sides with a space between them.",
}


class _Diagnosis(NamedTuple):
    reason: str
    hint: str | None = None
    #: Where the fault lies, if not at the spot's token.
    line: int | None = None
    in_case: bool = True
    #: How far into the spot's token the fault lies, in characters.
    offset: int = 0


def diagnose(spot: Spot, layout: Layout, file: str, head: bytes, hint: str | None) -> InputError:
    """`head` is the start of the file. A `hint` replaces the guess at the cause."""
    if not spot.after and spot.case == 1 and not first_tokens(head, 1):
        return InputError("the file is empty", file=file)
    diagnosis = _DIAGNOSERS[spot.kind](spot, layout)
    if diagnosis.line is None:
        excerpt = _excerpt(spot, diagnosis.offset)
    elif diagnosis.line == spot.previous_line:
        excerpt = _excerpt(spot._replace(after=b""), 0)
    else:
        excerpt = None
    return InputError(
        diagnosis.reason,
        file=file,
        line=diagnosis.line or (spot.line if spot.after else spot.previous_line),
        case=spot.case if diagnosis.in_case else None,
        excerpt=excerpt,
        hint=hint or diagnosis.hint,
    )


def number_name(subject: str, layout: Layout) -> str:
    if subject == "count":
        return "the number of cases"
    if subject in ("row", "column"):
        return f"the {layout.trailer}'s {subject}"
    return f"the {layout.header[subject == 'second']}"


def _bad_number(spot: Spot, layout: Layout) -> _Diagnosis:
    name, token = number_name(spot.subject, layout), _token(spot)
    in_case = spot.subject != "count"
    if not token:
        return _Diagnosis(f"the file ends before {name}", _CUT_SHORT, in_case=in_case)
    if is_number(token.encode()):
        return _Diagnosis(f"{name} has more than 64 digits", in_case=in_case)
    hint = _cause(token)
    if token == "O" and spot.cols != 1:
        hint = "This is the letter O where the digit 0 belongs."
    elif _is_row(token, layout):
        follows_rows = "row" if layout.trailer else "first"
        if spot.subject == follows_rows and spot.rows:
            hint = _surplus_rows(spot, spot.case - (spot.subject == "first"))
        else:
            hint = f"{_opening(layout) if spot.case == 1 else _header(layout)} Is a number missing?"
    elif (
        hint is None
        and re.match(r"\d+[^\d]", token)
        and _is_row(token.lstrip("0123456789"), layout)
    ):
        hint = "A line break or a space is missing after the number."
    elif hint is None and spot.case > 1 and spot.subject == "first":
        hint = "Text may stand above the data, but not inside or below it."
    elif hint is None and spot.case == 1 and spot.subject in ("count", "first", "second"):
        hint = f"{_opening(layout)} A title needs a line of its own."
    return _Diagnosis(f"expected {name}, found {_quoted(token)}", hint, in_case=in_case)


def _bad_side(spot: Spot, layout: Layout) -> _Diagnosis:
    name, sides = number_name(spot.subject, layout), layout.sides
    allowed = f"it must be {sides[0]} to {sides[-1]:,}"
    if spot.amount == 0:
        ending = (
            "This format has no closing 0." if spot.case > 1 and spot.subject == "first" else None
        )
        # A first 0 is refused only once the scanner has seen that more follows.
        passed = spot.case == 1 and spot.subject == "first" and layout.framing == "eof"
        return _Diagnosis(f"{name} is 0, but {allowed}", ending, spot.line if passed else None)
    hint = _CUT_SHORT if len(first_tokens(spot.after, 2)) < 2 and spot.amount < sides[0] else None
    if spot.case == 1 and layout.framing != "count" and spot.amount < sides[0]:
        hint = "This format does not start with the number of cases."
    return _Diagnosis(f"{name} is {printable(_token(spot), 24)}, but {allowed}", hint)


def _bad_row(spot: Spot, layout: Layout) -> _Diagnosis:
    row = f"row {spot.row + 1}"
    if spot.subject == "short":
        cut = None if spot.after else _CUT_SHORT
        return _wrong_length(spot, layout, spot.amount, cut)._replace(line=spot.line)
    token = _token(spot)
    if not spot.amount and (not token or token.startswith(("```", "~~~"))):
        return _Diagnosis(f"the file ends after {spot.row} of {spot.rows} rows", _CUT_SHORT)
    if token.isdigit() and not _zeros_for_letters(token, spot, layout):
        return _number_for_row(token, spot, layout)
    for offset, cell in enumerate(token):
        if not (cell.isascii() and cell.upper() in layout.alphabet):
            column = spot.amount + offset + 1
            reason = f"{row} has {_character(cell)} in column {column}; expected {_cells(layout)}"
            return _Diagnosis(reason, _cell_cause(token, offset, spot, layout), offset=offset)
    if spot.subject == "spaced" and spot.amount == spot.cols:
        rest = re.split(rb"[\r\n\d]", spot.after)[0]
        more = sum(map(len, first_tokens(rest, len(rest))))
        return _wrong_length(spot, layout, spot.cols + more)
    if spot.subject == "spaced":
        return _split_row(spot) if token else _wrong_length(spot, layout, spot.amount, _CUT_SHORT)
    if len(token) == len(spot.after) > layout.sides[-1]:
        return _Diagnosis(f"{row} has more than {layout.sides[-1]:,} cells; expected {spot.cols}")
    line = first_tokens(re.split(rb"[\r\n]", spot.after)[0], spot.cols + 1)
    if len(line) > 1 and sum(map(len, line)) == spot.cols:
        return _split_row(spot)
    cut = _CUT_SHORT if len(spot.after) == len(token) < spot.cols else None
    return _wrong_length(spot, layout, len(token), cut)


def _zeros_for_letters(token: str, spot: Spot, layout: Layout) -> bool:
    if layout.blank != "O" or token.strip("0"):
        return False
    cells = b"".join(first_tokens(spot.after, spot.cols - spot.amount))
    return len(token) == spot.cols or (spot.subject == "spaced" and not cells.strip(b"0OoXx"))


def _number_for_row(token: str, spot: Spot, layout: Layout) -> _Diagnosis:
    if spot.amount:
        return _wrong_length(spot, layout, spot.amount)
    hint = f"A row is missing, or the header on line {spot.header_line} is wrong."
    if spot.row == 0:
        hint = _opening(layout) if spot.case == 1 else _header(layout)
    found = f"found the number {printable(token, 24)}"
    return _Diagnosis(f"expected row {spot.row + 1} of {spot.rows}, {found}", hint)


def _split_row(spot: Spot) -> _Diagnosis:
    return _Diagnosis(
        f"row {spot.row + 1} has spaces between some of its cells only",
        "Write a row with no spaces, or with one between every two cells.",
    )


def _wrong_length(spot: Spot, layout: Layout, cells: int, hint: str | None = None) -> _Diagnosis:
    doubts_header = spot.row == 0 and not _next_row_fits(spot)
    if doubts_header and cells == spot.rows and len(layout.header) == 2:
        hint = f"The sides look swapped: the header is {', then '.join(layout.header)}."
    elif hint is None and doubts_header and spot.case == 1 and layout.framing != "count":
        hint = _opening(layout)
    elif hint is None and cells < spot.cols and cells >= 60:
        hint = "If an editor or a terminal wrapped the long lines, join them again."
    return _Diagnosis(
        f"row {spot.row + 1} has {counted(cells, 'cell')}, "
        f"but the header on line {spot.header_line} says {spot.cols}",
        hint,
    )


def _next_row_fits(spot: Spot) -> bool:
    """Whether the row after the faulty one is as long as the header says."""
    rows = [b"".join(line.split()) for line in spot.after.splitlines() if line.strip()]
    # After a short row with spaces, the scanner already stands on the next one.
    later = rows if spot.subject == "short" else rows[1:]
    return spot.rows > 1 and bool(later) and len(later[0]) == spot.cols


def _cell_cause(token: str, offset: int, spot: Spot, layout: Layout) -> str | None:
    cell = token[offset]
    if cell == "0" and layout.blank == "O":
        return "This is the digit 0 where the letter O belongs."
    if cell.isdigit() and offset == spot.cols:
        return "A line break is missing after the row. Were two files joined?"
    if cause := _cause(token):
        return cause
    if cell.isalpha() and not cell.isascii():
        return "This is not a Latin letter, however much it looks like one."
    return f"{layout.blank_word.title()} cells are '{layout.blank}', and {layout.wall_word}s 'X'."


def _blocked_corner(spot: Spot, layout: Layout) -> _Diagnosis:
    where = "top left" if spot.subject == "start" else "bottom right"
    return _Diagnosis(
        f"the {spot.subject} must be {layout.blank_word}, but the {where} cell is an X"
    )


def _off_grid(spot: Spot, layout: Layout) -> _Diagnosis:
    place = printable(_token(spot), 24)
    last = (spot.rows if spot.subject == "row" else spot.cols) - 1
    return _Diagnosis(
        f"the {layout.trailer} is off the grid: its {spot.subject} is {place}",
        f"Rows and columns count from 0, so the last is {last}."
        + (f" Is the {layout.trailer}'s line missing?" if _number_is_alone(spot) else ""),
    )


def _extra_letter(spot: Spot, layout: Layout) -> _Diagnosis:
    letter = chr(spot.amount)
    wanted = _COUNTS[layout.letters.count(letter)]
    return _Diagnosis(f"row {spot.row + 1} has one {letter} too many; a case has exactly {wanted}")


def _missing_letter(spot: Spot, layout: Layout) -> _Diagnosis:
    seen = [letter for bit, letter in enumerate(layout.letters) if spot.amount >> bit & 1]
    letter = next(c for c in layout.letters if seen.count(c) < layout.letters.count(c))
    found, wanted = _COUNTS.get(seen.count(letter), "no"), _COUNTS[layout.letters.count(letter)]
    return _Diagnosis(f"the grid has {found} {letter}; it needs {wanted}", line=spot.header_line)


def _missing_cases(spot: Spot, layout: Layout) -> _Diagnosis:
    return _Diagnosis(
        f"{counted(spot.amount, 'case')} announced, {spot.case - 1:,} found",
        "The file was cut short, or its first number is wrong.",
        line=spot.previous_line,
        in_case=False,
    )


def _too_many_cases(spot: Spot, layout: Layout) -> _Diagnosis:
    verb = "announces" if spot.subject == "count" else "has"
    reason = f"the file {verb} more than the limit of {MAX_CASES:,} cases"
    return _Diagnosis(reason, "Split the file.", in_case=False)


def _extra_data(spot: Spot, layout: Layout) -> _Diagnosis:
    token = _token(spot)
    hint = _cause(token) or "Text may stand above the data, but not below it."
    if spot.subject == "fence":
        return _Diagnosis("more text after the closing code fence", hint, in_case=False)
    if layout.framing == "zero":
        hint = _JOINED if token.isdigit() else hint
        return _Diagnosis("more data after the final 0", hint, in_case=False)
    if token.isdigit():
        hint = f"The number at the start of the file may be too low. {_JOINED}"
    elif _is_row(token, layout) and spot.case > 1:
        hint = _surplus_rows(spot, spot.case - 1)
    reason = f"more data after the {counted(spot.case - 1, 'announced case')}"
    return _Diagnosis(reason, hint, in_case=False)


_DIAGNOSERS = {
    "number": _bad_number,
    "side": _bad_side,
    "row": _bad_row,
    "corner": _blocked_corner,
    "off-grid": _off_grid,
    "extra-letter": _extra_letter,
    "missing-letter": _missing_letter,
    "missing-cases": _missing_cases,
    "too-many-cases": _too_many_cases,
    "extra-data": _extra_data,
}


def _header(layout: Layout) -> str:
    return f"A case starts with its {', then its '.join(layout.header)}."


def _opening(layout: Layout) -> str:
    if layout.framing == "count":
        return f"The file starts with the number of cases. {_header(layout)}"
    return f"{_header(layout)[:-1]}, and the file has no count of cases."


def _surplus_rows(spot: Spot, case: int) -> str:
    return (
        f"Case {case} has more rows than the {spot.rows} "
        f"that its header on line {spot.header_line} says."
    )


def _number_is_alone(spot: Spot) -> bool:
    return spot.subject == "row" and bool(re.match(rb"\d+[ \t]*[\r\n]", spot.after))


def _cause(token: str) -> str | None:
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, token)), None)


def _token(spot: Spot) -> str:
    return b"".join(first_tokens(spot.after, 1)).decode(errors="replace")


def _is_row(token: str, layout: Layout) -> bool:
    return bool(token) and not token.upper().strip(layout.alphabet)


def _cells(layout: Layout) -> str:
    *most, last = (f"'{cell}'" for cell in layout.alphabet)
    return f"{', '.join(most)} or {last}"


def _character(cell: str) -> str:
    name = "" if cell.isascii() else unicodedata.name(cell, "")
    return f"{_quoted(cell)} ({name.lower()})" if name else _quoted(cell)


def _quoted(text: str) -> str:
    return f"'{printable(text, 24)}'"


def _excerpt(spot: Spot, offset: int) -> str:
    """The line around the fault, or the last line at the end of the file."""
    before = re.split(rb"[\r\n]", spot.before if spot.after else spot.before.rstrip())[-1]
    after = re.split(rb"[\r\n]", spot.after)[0]
    lead = before.decode(errors="replace").lstrip()
    line = lead + after.decode(errors="replace")
    start = max(0, len(lead) + offset - 40) if len(line) > 72 else 0
    return ("..." if start else "") + printable(line[start:].rstrip(" \t"), 72)
