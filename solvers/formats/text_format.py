"""The format of packs and of inferred files: a framing, a layout and a style, as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from solvers.batch import Batch
from solvers.formats.framing import Framing
from solvers.formats.layout import parse_layout
from solvers.formats.splitter import Splitter
from solvers.formats.style import Style
from solvers.source import Source

_BATCH_CASES = 32
_BATCH_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class TextFormat:
    """`layout` and `preamble` are in the layout language.

    With `raw`, cases keep the file's own line ends, as a user's own program must see them.
    """

    framing: Framing
    layout: str = ""
    preamble: str = ""
    style: Style = field(default_factory=Style)
    raw: bool = False

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> TextFormat:
        """The reverse of `to_data`. Schema 0001 stored the same keys, without the layout."""
        framing = Framing.parse(data["cases"], bool(data.get("parted")))
        style = Style(*(data.get(key, "") for key in ("label", "separator", "header", "footer")))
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

    def read(self, source: Source, batch_cases: int = _BATCH_CASES) -> Iterator[Batch]:
        first, size = 1, 0
        held: list[tuple[int, bytes]] = []
        layout = parse_layout(self.layout) if self.layout else ()
        for line, case in Splitter(source, self.framing, layout):
            if held and (len(held) == batch_cases or size + len(case) > _BATCH_BYTES):
                yield Batch.of(first, held)
                first, size, held = first + len(held), 0, []
            held.append((line, case))
            size += len(case)
        if held:
            yield Batch.of(first, held)

    def write(self, cases: Iterable[bytes], count: int, preamble: bytes = b"") -> Iterator[bytes]:
        return self.framing.write(cases, count)

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        return self.style.join(answers, first)

    def output(self, answers: Sequence[str], first: int, total: int) -> bytes:
        return self.style.output(answers, first, total)
