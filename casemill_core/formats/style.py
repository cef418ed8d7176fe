"""How answers are set out in the judge output: a label, a separator, a header and a footer."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from casemill_core.formats.style_encoding import MARK, AnswerKind, EncodedAnswer, readable, shown

__all__ = ["NUMBER", "NUMBER_FIELD", "Style", "shown", "toml_string"]

NUMBER = "{case}"
#: The case's number in a label, with a width as in `{case:3}`, `{case:03}` or `{case:<3}`.
NUMBER_FIELD = re.compile(r"\{case(?::([0<]?[1-9][0-9]?))?\}")


@dataclass(frozen=True, slots=True)
class Style:
    """Answers are kept without their label, which `output` adds with the right number.

    An answer lacks its final line end. The exception is one with no label and no text, which is
    kept whole: that tells an empty line from no output at all. `header` and `footer` are printed
    exactly as they are.
    """

    label: str = ""
    separator: str = ""
    header: str = ""
    footer: str = ""

    @property
    def between(self) -> str:
        """What is printed between two answers."""
        return self.separator.removesuffix("\n") + "\n" if self.separator else ""

    @property
    def label_has_words(self) -> bool:
        """False for a label such as "{case}. ", which can also start a line of an answer."""
        return any(map(str.isalpha, NUMBER_FIELD.sub("", self.label)))

    @property
    def label_pattern(self) -> str:
        """A regular expression, whose one group is the case's number."""
        return _label_pattern(self.label)

    def describe(self) -> str:
        """Such as `the label "Case #{case}: " and a header`. Empty for bare answers."""
        parts = [f"the label {toml_string(self.label)}"] if self.label else []
        if self.separator.strip():
            parts.append(f"the separator {toml_string(self.between)}")
        elif self.separator:
            parts.append("blank lines between answers")
        parts += [f"a {key}" for key in ("header", "footer") if getattr(self, key)]
        return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))

    def tidy_answer(self, printed: str, number: int) -> str:
        """The answer in one case's text. Its label and its final line end may be missing."""
        if self.separator:
            printed = printed.rstrip("\n") + "\n"
            printed = printed.removesuffix("\n" + self.between).rstrip("\n") + "\n"
        if not self.label and not printed.strip("\n"):
            return printed
        printed = printed.removesuffix("\n")
        body = self.without_label(printed, number)
        body = printed if body is None else body
        if body.startswith(MARK):
            gap = self.label[len(self.label.rstrip()) :]
            return str(EncodedAnswer(AnswerKind.EXACT, body.encode() + b"\n", gap))
        return body

    def exact_answer(self, piece: bytes, number: int) -> str | None:
        """The answer from which `output` gives these very bytes. None if they lack the label."""
        label = self.label_for(number)
        visible = label.rstrip().encode()
        if not piece.startswith(visible):
            return None
        rest, gap = piece[len(visible) :], label[len(label.rstrip()) :]
        if not rest.startswith(gap.encode()):
            gap = ""
        body = rest[len(gap.encode()) :]
        plain = body.decode(errors="replace")
        if label or plain.strip("\n"):
            plain = plain.removesuffix("\n")
        is_ordinary = b"\0" not in body and b"\r" not in body and not plain.startswith(MARK)
        if is_ordinary and self._printed(plain, number).encode() == piece:
            return plain
        return str(EncodedAnswer(AnswerKind.EXACT, body, gap))

    def exact_answers(self, pieces: Sequence[bytes], first: int = 1) -> list[str] | None:
        """Those of cases `first` onwards. Lines of plain text need no look at each."""
        whole = b"".join(pieces)
        if not self.label and whole.isascii():
            *lines, rest = whole.decode().split("\n")
            one_each = not rest and [len(line) + 1 for line in lines] == list(map(len, pieces))
            if one_each and all(lines) and "".join(lines).isprintable():
                return lines
        exact = (self.exact_answer(piece, number) for number, piece in enumerate(pieces, first))
        answers = [answer for answer in exact if answer is not None]
        return answers if len(answers) == len(pieces) else None

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        """Cases `first` onwards as text, without header or footer."""
        if any(answer.startswith(MARK) for answer in answers):
            return readable(self._exactly(answers, first))
        return self._plainly(answers, first)

    def output(self, answers: Sequence[str], first: int, total: int) -> bytes:
        """Cases `first` onwards of a file of `total`, with its header and footer where due."""
        header = self.header if first == 1 else ""
        footer = self.footer if first + len(answers) > total else ""
        text = self._plainly(answers, first)
        body = self._exactly(answers, first) if MARK in text else text.encode()
        return header.encode() + body + footer.encode()

    def label_for(self, number: int) -> str:
        before, width, after = _parts(self.label)
        return f"{before}{number:{width}}{after}" if self.label else ""

    def labelled(self, answer: str, number: int) -> str:
        label = self.label_for(number)
        if not answer or answer.startswith("\n"):
            label = label.rstrip(" \t")
        return label + answer

    def without_label(self, text: str, number: int, ignore_case: bool = False) -> str | None:
        """None if the text does not start with this case's label."""
        if not self.label:
            return text
        found = _pattern(self.label, ignore_case).match(text)
        digits = format(number, _parts(self.label)[1]).strip()
        return text[found.end() :] if found and found[1] == digits else None

    def _plainly(self, answers: Sequence[str], first: int) -> str:
        if not answers:
            return ""
        between = self.between
        before = between if first > 1 else ""
        if not self.label and all(map(str.strip, answers)):
            return before + f"\n{between}".join(answers) + "\n"
        return before + between.join(map(self._printed, answers, itertools.count(first)))

    def _exactly(self, answers: Sequence[str], first: int) -> bytes:
        pieces, between = [], self.between.encode()
        for number, answer in enumerate(answers, first):
            if answer.startswith(MARK):
                kind, body, gap = EncodedAnswer.parse(answer)
                if kind is AnswerKind.JOINED:
                    continue
                label = self.label_for(number).rstrip() if kind is AnswerKind.EXACT else ""
                piece = (label + gap).encode() + body
            else:
                piece = self._printed(answer, number).encode()
            pieces.append(between + piece if number > 1 else piece)
        return b"".join(pieces)

    def _printed(self, answer: str, number: int) -> str:
        if not self.label:
            return answer + "\n" if answer.strip("\n") else answer
        if not answer:
            return self.labelled("", number).removesuffix("\n") + "\n"
        return self.labelled(answer, number) + "\n"


def toml_string(text: str) -> str:
    """In quotes, as problem.toml would have it, and with nothing that a terminal acts on."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)


@cache
def _parts(label: str) -> tuple[str, str, str]:
    """The text before the number, the number's format, and the text after it."""
    found = NUMBER_FIELD.search(label)
    return (label[: found.start()], found[1] or "", label[found.end() :]) if found else ("", "", "")


@cache
def _pattern(label: str, ignore_case: bool) -> re.Pattern[str]:
    return re.compile(r"\n*" + _label_pattern(label), re.IGNORECASE * ignore_case)


def _label_pattern(label: str) -> str:
    core = label.rstrip()
    before, width, after = _parts(core)
    if "\n" in label[len(core) :]:
        gap = r"[ \t]*\n?"
    else:
        gap = r"(?:[ \t]+(?=\n|\Z)|[ \t]?)" if core != label else ""
    # Without this, the label "{case} " would be seen in the answers 1 and 1.5.
    boundary = "" if after else r"(?![0-9])" if before else r"(?=[ \t])"
    number = rf"([0-9]{{1,18}}){boundary}"
    if width:
        number = f"{number} *" if width.startswith("<") else f" *{number}"
    return f"{re.escape(before)}{number}{re.escape(after)}{gap}"
