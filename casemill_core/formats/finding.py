"""Finds the cases of a user's file that has no declared format."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.cutting import cut_evenly, spans_of
from casemill_core.formats.file_bytes import Bytes, FileBytes
from casemill_core.formats.inference import infer
from casemill_core.formats.style import Style
from casemill_core.formats.style_inference import guess_style
from casemill_core.formats.text_format import TextFormat, describe
from solvers.errors import InputError, printable

_MOST_FORMATS = 3
_TOKEN = re.compile(rb"\S+")
_MARK = rb"(?:0(?:\.0)?|-1|[#$]|\*+|[Ee]ND\S*|end)"
_SENTINEL_LINE = re.compile(rb"\s*(%b(?:[ \t]+%b)*)[ \t\r]*\n" % (_MARK, _MARK))
_HEAD_BYTES = 64 << 10


class Finder:
    """`answers` is the file's expected output, as further evidence. Raises InputError."""

    def __init__(self, own: FileBytes, name: str, answers: Path | None = None) -> None:
        self.own = own
        self._name = name
        self._inference = inference = infer(own.path, answers)
        #: What has spoken against a way to cut the file. The first is told if it is one case.
        self.doubts: list[str] = []
        if not inference.candidates:
            self.doubts.append(inference.reason)
        elif not inference.sure:
            self.doubts.append(f"its format is unsure ({inference.reason})")

    def candidates(self) -> Iterator[CaseFile]:
        """The ways to cut the whole file into several cases, best first."""
        for format in self._inference.candidates[:_MOST_FORMATS]:
            is_sure = self._is_sure(format)
            try:
                file = self._split(format)
            except InputError as error:
                if is_sure:
                    self.doubts.append(f"line {error.line:,}: " * bool(error.line) + error.reason)
                continue
            if len(file) > 1:
                yield file
            elif is_sure:
                self.doubts.append("it holds only one" if len(file) else "it holds none")
                return

    def borne_out(self, file: CaseFile, output: Bytes, count: int) -> CaseFile | None:
        """The file with the style of this output, if that can be the answers to `count` cases.

        Labels, separators or a number of lines show so. A sure format needs only a token for each.
        """
        if style := guess_style(output, count):
            return file.with_style(style)
        if cut_evenly(output, count, Style()):
            return file
        assert isinstance(file.format, TextFormat)
        if not self._is_sure(file.format):
            return None
        if marked := sentinel_like(file):
            line = file.cases.lines[marked[0]]
            self.doubts.append(f"line {line:,} looks like a sentinel, and text follows it")
            return None
        if next(islice(spans_of(_TOKEN, output, (0, len(output))), count - 1, None), None):
            return file
        self.doubts.append(f"its output is too short for {count:,} answers")
        return None

    def remarks(self, file: CaseFile) -> list[str]:
        """What the user is told of the file as it was taken."""
        assert isinstance(file.format, TextFormat)
        if len(file) < 2:
            said = [f"run as one case, because {self.doubts[0]}"]
        else:
            style = file.format.style.describe()
            output = f"; the output has {style}" if style else ""
            said = [f"found {len(file):,} cases: {describe(file.format)}{output}"]
        if b"\r\n" in self.own[:_HEAD_BYTES]:
            said.append("note: it has Windows line ends, which the program will see")
        return [printable(f"{self._name}: {text}") for text in said]

    def _split(self, format: TextFormat) -> CaseFile:
        is_one = format.framing.kind == "one"
        return CaseFile.whole(self.own) if is_one else CaseFile.split(self.own, format)

    def _is_sure(self, format: TextFormat) -> bool:
        """The same framing may come with a more tolerant layout, for lines past the sample."""
        return self._inference.sure and format.framing == self._inference.candidates[0].framing


def sentinel_like(file: CaseFile) -> list[int]:
    """The first case that starts with each line such as `0 0`, at which a program may stop."""
    assert isinstance(file.format, TextFormat)
    firsts: dict[tuple[bytes, ...], int] = {}
    if file.format.framing.kind != "count":
        for index, start in enumerate(file.cases.offsets[:-2]):
            if found := _SENTINEL_LINE.match(file.cases.data[start : start + 100]):
                firsts.setdefault(tuple(found[1].split()), index)
    return list(firsts.values())
