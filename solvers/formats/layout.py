"""The layout language, which says what one case consists of."""

from __future__ import annotations

import re
from dataclasses import dataclass

from solvers.formats.expression import NAME, Expression, parse_expression
from solvers.formats.framing import Sentinel

_ITEM = re.compile(rf"({NAME})(?:\s*\[([^\[\]]*)\])?(?:\s+|$)")
_REPEAT = re.compile(r"repeat\b([^:]*):(.*)")
_MOST_DEPTH = 20


class LayoutError(ValueError):
    """`row` counts the layout's lines from 0."""

    def __init__(self, reason: str, row: int) -> None:
        super().__init__(reason)
        self.row = row


@dataclass(slots=True)
class Token:
    """One token. It must be a whole number if a later count uses it."""

    name: str
    counted: bool = False


@dataclass(frozen=True, slots=True)
class Tokens:
    name: str
    count: Expression


@dataclass(frozen=True, slots=True)
class Line:
    """`after_token` is set for `id line`, which may read the rest of the token's own line."""

    after_token: bool = False


@dataclass(frozen=True, slots=True)
class Repeat:
    count: Expression
    body: Block


@dataclass(frozen=True, slots=True)
class RepeatUntil:
    """With no sentinel, it ends at a blank line."""

    sentinel: Sentinel | None
    body: Block


Item = Token | Tokens | Line | Repeat | RepeatUntil
Block = tuple[Item, ...]
_Scope = dict[str, Token | Tokens]


def parse_layout(text: str) -> Block:
    """Raises LayoutError."""
    parser = _Parser(text)
    if not parser.rows:
        raise LayoutError("the layout is empty", 0)
    return parser.block({}, outer_indent=-1, depth=0)


def starts_with_line(block: Block) -> bool:
    """Whether an empty line at the start would be data."""
    match block[:1]:
        case (Line(),):
            return True
        case (Repeat(body=body),) | (RepeatUntil(sentinel=Sentinel(), body=body),):
            return starts_with_line(body)
    return False


def ends_at_blank_line(block: Block) -> bool:
    match block[-1:]:
        case (RepeatUntil(sentinel=None),):
            return True
        case (Repeat(body=body),):
            return ends_at_blank_line(body)
    return False


class _Parser:
    def __init__(self, text: str) -> None:
        lines = (line.expandtabs() for line in text.split("\n"))
        self.rows = [
            (row, len(line) - len(line.lstrip()), line.strip())
            for row, line in enumerate(lines)
            if line.strip() and not line.lstrip().startswith("#")
        ]

    def block(self, scope: _Scope, outer_indent: int, depth: int) -> Block:
        items: list[Item] = []
        level = self.rows[0][1]
        while self.rows and self.rows[0][1] > outer_indent:
            row, indent, text = self.rows.pop(0)
            if indent > level:
                raise LayoutError("only the lines below a bare `repeat ...:` are indented", row)
            if indent < level:
                raise LayoutError("this line's indent matches no line above it", row)
            try:
                items += self._items(text, scope, indent, depth)
            except LayoutError:
                raise
            except ValueError as error:
                raise LayoutError(str(error), row) from None
        return tuple(items)

    def _items(self, text: str, scope: _Scope, indent: int, depth: int) -> Block:
        items: list[Item] = []
        while text:
            if re.match(r"repeat\b", text):
                return (*items, self._repeat(text, scope, indent, depth + 1))
            if not (found := _ITEM.match(text)):
                raise ValueError(_why_no_item(text))
            name, count = found.groups()
            text = text[found.end() :]
            if name == "line" and count is not None:
                raise ValueError(f"`line` takes no count; write `repeat {count}: line`")
            if name == "line":
                items.append(Line(after_token=bool(items) and not isinstance(items[-1], Line)))
            else:
                scope[name] = Token(name) if count is None else Tokens(name, _count(count, scope))
                items.append(scope[name])
        return tuple(items)

    def _repeat(self, text: str, scope: _Scope, indent: int, depth: int) -> Item:
        if not (found := _REPEAT.fullmatch(text)):
            raise ValueError("`repeat` needs a colon, as in `repeat n: u v`")
        if depth > _MOST_DEPTH:
            raise ValueError(f"repeats are nested more than {_MOST_DEPTH} deep")
        head, rest = found[1].split(), found[2].strip()

        def body() -> Block:
            if rest:
                return self._items(rest, dict(scope), indent, depth)
            if not self.rows or self.rows[0][1] <= indent:
                raise ValueError("`repeat` has nothing after its colon or indented below it")
            return self.block(dict(scope), indent, depth)

        if head[:1] != ["until"]:
            return Repeat(_count(found[1], scope), body())
        if len(head) == 1:
            raise ValueError("`repeat until` needs the tokens that end it, or `blank`")
        return RepeatUntil(None if head[1:] == ["blank"] else Sentinel(tuple(head[1:])), body())


def _count(text: str, scope: _Scope) -> Expression:
    expression = parse_expression(text)
    for name in expression.names:
        item = scope.get(name)
        if item is None:
            known = ", ".join(n for n, other in scope.items() if isinstance(other, Token))
            raise ValueError(f"`{name}` is not read before this point (known: {known or 'none'})")
        if isinstance(item, Tokens):
            raise ValueError(f"`{name}` is a list, so it cannot be a count")
        item.counted = True
    return expression


def _why_no_item(text: str) -> str:
    word = text.split()[0]
    if "][" in word:
        return f"`{word}` has two counts; multiply them, as in `a[n*m]`"
    if text.count("[") != text.count("]"):
        return f"the square brackets in `{text}` do not pair up"
    if "," in word:
        return f"`{word}` has a comma; separate names with spaces"
    return f"expected a name, `name[count]`, `line` or `repeat`, but found `{word}`"
