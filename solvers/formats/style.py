"""How answers are set out in the judge output: a label before each, a separator between them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

NUMBER = "{case}"


@dataclass(frozen=True, slots=True)
class Style:
    """Answers are kept without their label, which `join` adds with the right number.

    An answer lacks its final line end. The exception is one with no label and no text, which is
    kept whole: that tells an empty line from no output at all.
    """

    label: str = ""
    separator: str = ""
    header: str = ""
    footer: str = ""

    def answer(self, printed: str) -> str:
        """The answer in what a solver printed for a one-case file."""
        if self.separator:
            printed = printed.rstrip("\n") + "\n"
        if not self.label and not printed.strip("\n"):
            return printed
        printed = printed.removesuffix("\n")
        body = self.without_label(printed, 1)
        return printed if body is None else body

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        between = self.separator.removesuffix("\n") + "\n" if self.separator else ""
        return "".join(
            (between if number > 1 else "") + self._printed(answer, number)
            for number, answer in enumerate(answers, first)
        )

    def output(self, answers: Sequence[str], first: int, total: int) -> bytes:
        """Cases `first` onwards of a file of `total`, with its header and footer where due."""
        header = self.header if first == 1 else ""
        footer = self.footer if first + len(answers) > total else ""
        return (header + self.join(answers, first) + footer).encode()

    def labelled(self, answer: str, number: int) -> str:
        label = self.label.replace(NUMBER, str(number))
        if not answer or answer.startswith("\n"):
            label = label.rstrip(" \t")
        return label + answer

    def without_label(self, text: str, number: int, ignore_case: bool = False) -> str | None:
        """None if the text does not start with this case's label."""
        if not self.label:
            return text
        found = _pattern(self.label, ignore_case).match(text)
        return text[found.end() :] if found and found[1] == str(number) else None

    def label_number(self, line: str, ignore_case: bool = False) -> int | None:
        found = _pattern(self.label, ignore_case).match(line) if self.label else None
        return int(found[1]) if found else None

    def _printed(self, answer: str, number: int) -> str:
        if self.label and not answer:
            return self.labelled("", number).removesuffix("\n") + "\n"
        if self.label or answer.strip("\n"):
            return self.labelled(answer, number) + "\n"
        return answer


@cache
def _pattern(label: str, ignore_case: bool) -> re.Pattern[str]:
    core = label.rstrip()
    before, _, after = map(re.escape, core.partition(NUMBER))
    if "\n" in label[len(core) :]:
        gap = r"[ \t]*\n?"
    else:
        gap = r"(?:[ \t]+(?=\n|\Z)|[ \t]?)" if core != label else ""
    # Without this, the label "{case} " would be seen in the answers 1 and 1.5.
    boundary = r"(?=[ \t])" if core == NUMBER else "" if after else r"(?![0-9])"
    flags = re.IGNORECASE if ignore_case else re.NOFLAG
    return re.compile(rf"\n*{before}([0-9]{{1,18}}){boundary}{after}{gap}", flags)
