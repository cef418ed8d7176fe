"""A format's framing, preamble and layout, parsed and checked against each other."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from casemill_core.formats.framing import Framing
from casemill_core.formats.layout import Block, LayoutError, Token, names_in, parse_layout


class GrammarError(ValueError):
    """`key` is the pack key at fault. `row` counts its lines from 0, where it is a layout."""

    def __init__(self, reason: str, key: str, row: int | None = None) -> None:
        super().__init__(reason)
        self.key = key
        self.row = row


@dataclass(frozen=True, slots=True)
class Grammar:
    """`preamble` is all that stands above the cases. `counter` is its token that counts them."""

    framing: Framing
    layout: Block
    preamble: Block
    counter: Token | None

    @classmethod
    def of(cls, framing: Framing, layout: Block, preamble: Block = ()) -> Grammar:
        """A plain "count" stands below `preamble`. Raises GrammarError."""
        if framing.kind != "count":
            return cls(framing, layout, preamble, None)
        if not framing.counter:
            counter = Token("the number of cases", counted=True)
            return cls(framing, layout, (*preamble, counter), counter)
        return cls(framing, layout, preamble, _named_counter(framing.counter, preamble))


@lru_cache(maxsize=64)
def parse_grammar(framing: Framing, layout: str, preamble: str = "") -> Grammar:
    """An empty `layout` or `preamble` stands for none. Raises GrammarError."""
    with _about("preamble"):
        above = parse_layout(preamble) if preamble else ()
    with _about("layout"):
        case = parse_layout(layout, above) if layout else ()
    return Grammar.of(framing, case, above)


def _named_counter(name: str, preamble: Block) -> Token:
    counter = names_in(preamble).get(name)
    if not isinstance(counter, Token):
        reason = f"takes its count from `{name}`, so `preamble` must read that as one token"
        raise GrammarError(f'{reason}, as in preamble = "{name} mod"', "cases")
    if counter.counted or counter.tested:
        reason = f"takes its count from `{name}`, which changes when the file is split"
        raise GrammarError(f"{reason}, so the preamble and the layout cannot use it", "cases")
    counter.counted = True
    return counter


@contextmanager
def _about(key: str) -> Iterator[None]:
    try:
        yield
    except LayoutError as error:
        raise GrammarError(str(error), key, error.row) from None
