"""Finds the style of a program's output: from cases run apart and together, or from one output."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from casemill_core.formats.cutting import Cut, cut_at_marks
from casemill_core.formats.file_bytes import Bytes
from casemill_core.formats.style import NUMBER, Style

#: A header or a footer is looked for among this many lines.
_END_LINES = 12
_LONGEST_LABEL = 200
_LONGEST_SEPARATOR = 1000
_FIRST_NUMBER = re.compile(r"(?<![0-9])(0*)1(?![0-9])")
#: What may close a label, as in "Case 1 -> " or "[1] ". A minus alone belongs to the answer.
_CLOSING = re.compile(r" *(?:[:.)\]#=>,|]+|-+>)(?:[ \t]*\r?\n| |\t)?|\r?\n| |\t|")


def fitting_styles(apart: Sequence[bytes], together: bytes) -> list[Style]:
    """The styles under which the cases' outputs `apart` add up to `together`, simplest first.

    They differ only in the width of the label's number, which a few cases cannot show. There are
    none if the cases depend on each other.
    """
    outputs = [*apart, together]
    for header, footer in product(_headers(outputs), _footers(outputs)):
        ends = Style(header=header, footer=footer)
        start, end = len(header.encode()), len(footer.encode())
        bodies = [output[start : len(output) - end] for output in outputs]
        if start + end > min(map(len, outputs)) or not any(bodies[:-1]):
            continue
        for labels in ([""], *_labels(bodies[:-1])):
            styles = [_fitted(replace(ends, label=label), bodies) for label in labels]
            if any(styles):
                return [style for style in styles if style]
    return []


def guess_style(output: Bytes, count: int) -> Style | None:
    """The style of one whole output of `count` cases, if labels or separators show it.

    A footer cannot be told from the last answer, so none is found.
    """
    start = output[:4096]
    for header in _headers([start]):
        for labels in _labels([start[len(header.encode()) :]]):
            # One answer that starts with 1 shows no label.
            styles = (Style(label, header=header) for label in labels)
            for style in (style for style in styles if count > 1 or style.label_has_words):
                if (cut := cut_at_marks(output, count, style)) and cut.complete and not cut.surplus:
                    return _with_blank_separator(_narrowed(style, cut), cut)
    style = Style(separator="\r\n" if b"\r\n" in start else "\n")
    return style if count > 1 and cut_at_marks(output, count, style) else None


def _fitted(style: Style, bodies: Sequence[bytes]) -> Style | None:
    """This style with the separator that makes the last body out of the others, if any does."""
    *apart, together = bodies
    answers = [answer for body in apart if (answer := style.exact_answer(body, 1)) is not None]
    # Answers that are nothing but their number are a running count, not labels.
    if len(answers) < len(apart) or not (style.label_has_words or any(answers)):
        return None
    inner = Style(style.label)
    spare = len(together) - len(inner.output(answers, 1, len(answers)))
    length = spare // (len(answers) - 1)
    if not 0 <= length <= _LONGEST_SEPARATOR:
        return None
    if (separator := _text(together[len(apart[0]) : len(apart[0]) + length])) is None:
        return None
    fits = replace(inner, separator=separator).output(answers, 1, len(answers)) == together
    return replace(style, separator=separator) if fits else None


def _headers(outputs: Sequence[bytes]) -> list[str]:
    """The common first lines, fewest first, and then a prompt such as "Enter t: "."""
    common = _common_start([output[:4096] for output in outputs])
    lines = [found.end() for found in islice(re.finditer(rb"\n", common), _END_LINES)]
    prompts = [found.end() for found in islice(re.finditer(rb"[:?>] ?", common), 3)]
    return [text for end in (0, *lines, *prompts) if (text := _text(common[:end])) is not None]


def _footers(outputs: Sequence[bytes]) -> list[str]:
    """The common last lines, fewest first, and then a last line end alone."""
    common = _common_start([(b"\n" + output)[:-4096:-1] for output in outputs])[::-1]
    starts = [found.end() for found in re.finditer(rb"\n(?!\Z)", common)][::-1][:_END_LINES]
    ends = [b"", *(common[start:] for start in starts), *[b"\n"] * common.endswith(b"\n")]
    return [text for end in ends if (text := _text(end)) is not None]


def _labels(bodies: Sequence[bytes]) -> Iterator[list[str]]:
    """For each 1 on the common first line, the labels in which it could be the case's number."""
    common = _common_start([body[:_LONGEST_LABEL] for body in bodies]).decode(errors="replace")
    common = re.split("[\0\ufffd]", common)[0]
    for found in _FIRST_NUMBER.finditer(common.partition("\n")[0]):
        before, rest = common[: found.start()], common[found.end() :]
        closing = _CLOSING.match(rest)
        after = closing[0] if closing else ""
        # A number that stands alone, or starts a fraction, is an answer.
        if after.strip("\r\n") in ("", ".") and not any(map(str.isalpha, before)):
            continue
        if found[1]:
            yield [f"{before}{{case:0{len(found[0])}}}{after}"]
            continue
        lead, trail = len(before) - len(before.rstrip(" ")), len(rest) - len(rest.lstrip(" "))
        right = [f"{before[:-n]}{{case:{n + 1}}}{after}" for n in range(1, min(lead, 9) + 1)]
        left = []
        if after.strip():
            left = [f"{before}{{case:<{n + 1}}}{after[n:]}" for n in range(1, min(trail, 9) + 1)]
        elif trail > 1:
            left = [f"{before}{{case:<{n}}} " for n in range(2, min(trail, 9) + 1)]
        yield [before + NUMBER + after, *right, *left]


def _narrowed(style: Style, pieces: Cut) -> Style:
    """A label ends its line only if it does so in every case."""
    numbered = enumerate(pieces, 1)
    if style.label.endswith("\n") and not all(
        (piece or b"").startswith(style.label_for(number).encode()) for number, piece in numbered
    ):
        return replace(style, label=style.label.rstrip() + " ")
    return style


def _with_blank_separator(style: Style, pieces: Cut) -> Style:
    last = len(pieces) - 1
    for blank in (b"\n", b"\r\n"):
        ended = ((piece or b"").endswith(b"\n" + blank) for piece in pieces)
        if last and all(has_blank == (at < last) for at, has_blank in enumerate(ended)):
            return replace(style, separator=blank.decode())
    return style


def _common_start(texts: Sequence[bytes]) -> bytes:
    low, high = min(texts), max(texts)
    return low[: next((at for at, byte in enumerate(low) if byte != high[at]), len(low))]


def _text(data: bytes) -> str | None:
    """None for bytes that a job or a problem.toml could not hold as text."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None
