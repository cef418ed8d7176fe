"""The format of packs and of inferred files: a framing, a layout and a style, as plain data."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import lru_cache
from typing import Any

from casemill_core.formats.batching import regrouped
from casemill_core.formats.framing import Framing
from casemill_core.formats.grammar import Grammar, GrammarError, parse_grammar
from casemill_core.formats.layout import ends_at_blank_line
from casemill_core.formats.scanner import Scanner
from casemill_core.formats.splitter import Splitter
from casemill_core.formats.style import Style
from casemill_core.formats.walker import Walker
from solvers.batch import Batch
from solvers.source import Source

_BATCH_CASES = 32
_BATCH_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class TextFormat:
    """`layout` and `preamble` are in the layout language.

    With `raw`, cases keep the file's own bytes, as a user's own program must see them.
    """

    framing: Framing
    layout: str = ""
    preamble: str = ""
    style: Style = field(default_factory=Style)
    raw: bool = False

    @classmethod
    def parse(
        cls,
        cases: str,
        layout: str = "",
        preamble: str = "",
        style: Style | None = None,
        raw: bool = False,
    ) -> TextFormat:
        """From the pack keys of these names. Raises GrammarError."""
        try:
            framing = Framing.parse(cases)
        except ValueError as error:
            raise GrammarError(str(error), "cases") from None
        parted = ends_at_blank_line(parse_grammar(framing, layout, preamble).layout)
        return cls(Framing.parse(cases, parted), layout, preamble, style or Style(), raw)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> TextFormat:
        """The reverse of `to_data`."""
        framing = Framing.parse(data["cases"], bool(data.get("parted")))
        style = Style(**{key.name: data[key.name] for key in fields(Style) if key.name in data})
        layout, preamble = data.get("layout", ""), data.get("preamble", "")
        return cls(framing, layout, preamble, style, bool(data.get("raw")))

    def to_data(self) -> dict[str, Any]:
        """What a job stores."""
        data = {
            "cases": str(self.framing),
            "parted": self.framing.parted,
            "layout": self.layout,
            "preamble": self.preamble,
            "raw": self.raw,
            **asdict(self.style),
        }
        return {key: value for key, value in data.items() if value}

    def to_toml(self) -> str:
        """The lines of a problem.toml that say the same."""
        data = self.to_data()
        keys = ("cases", "preamble", "layout", "label", "separator", "header", "footer")
        return "".join(f"{key} = {_toml_string(key, data[key])}\n" for key in keys if key in data)

    @property
    def grammar(self) -> Grammar:
        return parse_grammar(self.framing, self.layout, self.preamble)

    def read(self, source: Source, batch_cases: int = _BATCH_CASES) -> Iterator[Batch]:
        return regrouped(Splitter(source, self.grammar, self.raw), batch_cases, _BATCH_BYTES)

    def write(self, cases: Iterable[bytes], count: int, preamble: bytes = b"") -> Iterator[bytes]:
        return filter(None, self.pieces(cases, count, preamble))

    def pieces(self, cases: Iterable[bytes], count: int, preamble: bytes = b"") -> Iterator[bytes]:
        """A valid file of these cases: its head, a piece for each case, and its tail."""
        return self.framing.write(cases, count, self._head(preamble, count))

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        return self.style.join(answers, first)

    def output(self, answers: Sequence[str], first: int, total: int) -> bytes:
        return self.style.output(answers, first, total)

    def _head(self, preamble: bytes, count: int) -> bytes:
        """A batch's preamble, with `count` in place of the file's number of cases."""
        if not preamble or self.framing.kind != "count":
            return preamble
        before, after = _around_count(self, preamble)
        return b"%b%d%b" % (before, count, after)


#: Takes any file, an empty or a binary one too, as one case.
ONE_CASE = TextFormat(Framing("one"), raw=True)


def describe(format: TextFormat) -> str:
    """A few words for people, such as "a count, then cases of `n a[n]`"."""
    framing = format.framing
    if framing.kind == "one":
        return "one case"
    cases = f"cases of `{_one_line(format.layout)}`" if format.layout else "cases"
    above = [f"a preamble `{_one_line(format.preamble)}`"] if format.preamble else []
    if framing.counter:
        cases = f"{framing.counter} {cases}"
    elif framing.kind == "count":
        above.append("a count")
    else:
        cases += f" up to `{framing.sentinel}`" if framing.sentinel else " up to the end"
    return ", then ".join([*above, cases])


@lru_cache(maxsize=4)
def _around_count(format: TextFormat, preamble: bytes) -> tuple[bytes, bytes]:
    """The preamble's text before and after its count. Cached, since every case may need it."""
    grammar = format.grammar
    assert grammar.counter is not None
    walker = Walker(Scanner([preamble], "<preamble>", raw=True))
    walker.walk(grammar.preamble)
    end = walker.ends[grammar.counter]
    return preamble[:end].rstrip(b"+-0123456789"), preamble[end:]


def _one_line(layout: str) -> str:
    return "; ".join(filter(None, map(str.strip, layout.split("\n")))).replace(":; ", ": ")


def _toml_string(key: str, text: str) -> str:
    """JSON's escapes are TOML's too. A layout of several lines is shown as such."""
    rows = [json.dumps(row, ensure_ascii=False)[1:-1] for row in text.split("\n")]
    rows = [row.replace("\x7f", "\\u007f") for row in rows]
    if key in ("layout", "preamble") and len(rows) > 1:
        return '"""\n' + "\n".join(rows) + '"""'
    return '"' + "\\n".join(rows) + '"'
