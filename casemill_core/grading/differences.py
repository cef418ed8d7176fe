"""Differences as a report shows them: short, and safe for a terminal."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import takewhile

from casemill_core.grading.comparison import Comparison, Place, Text, first_difference
from casemill_core.grading.rules import Rules
from casemill_core.grading.text import legible, trimmed
from solvers.errors import printable

_WIDTH = 60
_WITHOUT_SPACE = Comparison(re.compile(r"\S"), str.__eq__)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_ERROR_LINE = re.compile(r"[\w.]*(Error|Exception)\b|panic:|fatal error:|Caused by:")
_WHOLE = Rules().comparison


def difference(expected: Text, got: Text | None, rules: Rules, of: str = "answer") -> str:
    """Both texts around the first place where they part."""
    return described(expected, got, rules, of)[0]


def described(
    expected: Text, got: Text | None, rules: Rules, of: str
) -> tuple[str, dict[str, object] | None]:
    """The difference in words and, where it has a place, as `feedback_on` gives it."""
    if got is None:
        start, _ = first_difference(expected, "", _WHOLE) or (Place(1, "", "", ""), None)
        line = _line(start)
        goes_on = first_difference(expected, "\n" * (start.line - 1) + line, _WHOLE)
        return f"expected {quoted(line)}{' ...' if goes_on else ''}, got nothing", None
    if of == "answer" and isinstance(expected, str) and isinstance(got, str):
        # Only in a whole output do blank lines at the top count.
        expected, got = trimmed(expected), trimmed(got)
    places = first_difference(expected, got, rules.comparison)
    if places is None:
        return "it reads as the expected one, yet the checker refuses it", None
    wanted, given = places
    a, b = _quotes(wanted, given)
    shared = sum(takewhile(bool, map(str.__eq__, a or "", b or "")))
    skipped = shared - _WIDTH // 3 if shared > _WIDTH - 10 else 0
    line_number = given.line + (b is None)
    is_one_line = line_number == 1 and not first_difference(expected, a or "", _WHOLE)
    place = "" if is_one_line else f"on line {line_number} of the {of}, "
    kind = _encoding(wanted, given, of) or _kind(expected, got, rules)
    words = f"{place}expected {quoted(a, skipped)}, got {quoted(b, skipped)}{kind}"
    return words, feedback_on(wanted, given, kind)


def feedback_on(wanted: Place, given: Place, remark: str = "") -> dict[str, object]:
    """For a page to mark: on each text's line, what is before, at and after the difference."""
    units = wanted.unit or "", given.unit or ""
    shared = sum(takewhile(bool, map(str.__eq__, *units))) * (max(map(len, units)) > _WIDTH // 4)

    def parts(place: Place, unit: str) -> list[str]:
        before, marked = place.before + unit[:shared], unit[shared : shared + _WIDTH // 2]
        after = (unit[shared + len(marked) :] + place.after).rstrip()
        before = "…" * (len(before) > _WIDTH) + before[-_WIDTH:]
        return list(map(legible, (before, marked, after[:_WIDTH] + "…" * (len(after) > _WIDTH))))

    expected, got = map(parts, (wanted, given), units)
    return {"difference": {"line": given.line, "expected": expected, "got": got, "remark": remark}}


def quoted(line: str | None, start: int = 0) -> str:
    if line is None:
        return "no more"
    shown = printable(legible(line[start : start + _WIDTH + 1]), _WIDTH)
    return f"'{'...' if start else ''}{shown}'"


def stderr_lines(stderr: str | None, most: int = 3) -> list[str]:
    """The last lines. Java, Node and Go put a stack trace below the error, so that is kept too."""
    lines = [line for line in (stderr or "").splitlines() if line.strip()]
    errors = [line for line in lines if _ERROR_LINE.match(line)]
    shown = lines[-most:]
    if errors and errors[-1] not in shown:
        shown = lines[lines.index(errors[-1]) :][:most]
    return [f"| {printable(line.expandtabs(), 120)}" for line in shown]


def _line(place: Place) -> str:
    return f"{place.before}{place.unit or ''}{place.after}".rstrip()


def _quotes(wanted: Place, given: Place) -> tuple[str | None, str | None]:
    """Whole lines where both texts break alike, and else single tokens. None is the text's end."""
    if len(wanted.before.split()) == len(given.before.split()) and wanted.line == given.line:
        return _line(wanted), _line(given)
    a, b = (
        _line(each) if each.unit and not each.before.strip() else each.unit
        for each in (wanted, given)
    )
    return (a, b) if a is None or b is None else (wanted.unit, given.unit)


def _encoding(wanted: Place, given: Place, of: str) -> str:
    expected, got = (_NOT_UTF8.search(place.unit or "") for place in (wanted, given))
    if got and not expected:
        return f" (the {of} is not UTF-8; save the source as UTF-8)"
    return f" (the expected {of} is not UTF-8)" if expected and not got else ""


def _kind(expected: Text, got: Text, rules: Rules) -> str:
    looser = [
        (replace(rules, tokens=True).comparison, "only white space differs; see --tokens"),
        (_WITHOUT_SPACE, "only white space differs"),
        (
            replace(rules, tokens=True, ignore_case=True).comparison,
            "only letter case differs; see --ignore-case",
        ),
    ]
    fitting = (words for each, words in looser if not first_difference(expected, got, each))
    return next((f" ({words})" for words in fitting), "")
