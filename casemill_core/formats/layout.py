"""The layout language, which says what one case consists of."""

from __future__ import annotations

import re
from dataclasses import dataclass

from casemill_core.formats.expression import NAME, Expression, parse_expression
from casemill_core.formats.framing import Sentinel

_ITEM = re.compile(rf"({NAME})(?:\s*\[([^\[\]]*)\])?(?:\s+|$)")
_REPEAT = re.compile(r"repeat\b([^:]*):(.*)")
_IF = re.compile(rf"if\s+({NAME})\s*==?([^:]*):(.*)")
_BRANCH = re.compile(rf"if\s+{NAME}\s*=|else\s*:")
_MOST_DEPTH = 20


class LayoutError(ValueError):
    """`row` counts the layout's lines from 0."""

    def __init__(self, reason: str, row: int) -> None:
        super().__init__(reason)
        self.row = row


@dataclass(slots=True, eq=False)
class Token:
    """One token. It is `counted` if a later count uses it, and `tested` if a later `if` does."""

    name: str
    counted: bool = False
    tested: bool = False


@dataclass(frozen=True, slots=True)
class Tokens:
    name: str
    count: Expression


@dataclass(frozen=True, slots=True)
class Line:
    """`after_token` is set for `id line`, which may read the rest of the token's own line."""

    after_token: bool = False


@dataclass(frozen=True, slots=True)
class LineTokens:
    """`a[*]`: the tokens of the next line that has any, or `after_token`, the rest of its line."""

    name: str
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


@dataclass(frozen=True, slots=True)
class Choice:
    """Neighbouring `if`s on one token: the block for each of its values, and that of `else`."""

    token: Token
    branches: dict[bytes, Block]
    otherwise: Block = ()


Item = Token | Tokens | Line | LineTokens | Repeat | RepeatUntil | Choice
Block = tuple[Item, ...]
_Scope = dict[str, Token | Tokens]


def parse_layout(text: str, preamble: Block = ()) -> Block:
    """The names of `preamble` are known in the layout. Raises LayoutError."""
    parser = _LayoutParser(text)
    if not parser.rows:
        raise LayoutError("the layout is empty", 0)
    return parser.block(names_in(preamble), outer_indent=-1, depth=0)


def names_in(block: Block) -> dict[str, Token | Tokens]:
    """The names that are known after this block."""
    return {item.name: item for item in block if isinstance(item, Token | Tokens)}


def starts_with_line(block: Block) -> bool:
    """Whether an empty line at the start would be data."""
    match block[:1]:
        case (Line(),):
            return True
        case (Repeat(body=body),) | (RepeatUntil(sentinel=Sentinel(), body=body),):
            return starts_with_line(body)
    return False


def reads_by_lines(block: Block) -> bool:
    """Whether it starts with a whole line, so that a sentinel in its place must be one too."""
    return starts_with_line(block) or (bool(block) and isinstance(block[0], LineTokens))


def ends_at_blank_line(block: Block) -> bool:
    match block[-1:]:
        case (RepeatUntil(sentinel=None),):
            return True
        case (Repeat(body=body),):
            return ends_at_blank_line(body)
    return False


class _LayoutParser:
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
                raise LayoutError("only the lines below a bare `repeat` or `if` are indented", row)
            if indent < level:
                raise LayoutError("this line's indent matches no line above it", row)
            try:
                self._add_items(items, text, scope, indent, depth)
            except LayoutError:
                raise
            except ValueError as error:
                raise LayoutError(str(error), row) from None
        return tuple(items)

    def _add_items(
        self, items: list[Item], text: str, scope: _Scope, indent: int, depth: int
    ) -> None:
        """Add what one line of the layout holds, with the block below it."""
        after_token = False
        while text:
            if re.match(r"repeat\b", text):
                items.append(self._repeat(text, scope, indent, depth))
                return
            if _BRANCH.match(text):
                self._add_branch(items, text, scope, indent, depth)
                return
            if not (found := _ITEM.match(text)):
                raise ValueError(_why_no_item(text))
            name, count = found.groups()
            text = text[found.end() :]
            if name == "line" and count is not None:
                raise ValueError(f"`line` takes no count; write `repeat {count}: line`")
            if name == "line":
                items.append(Line(after_token))
            elif count is not None and count.strip() == "*":
                scope.pop(name, None)
                items.append(LineTokens(name, after_token))
            else:
                scope[name] = Token(name) if count is None else Tokens(name, _count(count, scope))
                items.append(scope[name])
            after_token = name != "line"

    def _repeat(self, text: str, scope: _Scope, indent: int, depth: int) -> Item:
        if not (found := _REPEAT.fullmatch(text)):
            raise ValueError("`repeat` needs a colon, as in `repeat n: u v`")
        head = found[1].split()
        if head[:1] != ["until"]:
            count = _count(found[1], scope)
            return Repeat(count, self._body("repeat", found[2], scope, indent, depth))
        if len(head) == 1:
            raise ValueError("`repeat until` needs the tokens that end it, or `blank`")
        sentinel = None if head[1:] == ["blank"] else Sentinel.parse(" ".join(head[1:]))
        return RepeatUntil(sentinel, self._body("repeat", found[2], scope, indent, depth))

    def _add_branch(
        self, items: list[Item], text: str, scope: _Scope, indent: int, depth: int
    ) -> None:
        last = items[-1] if items else None
        choice = last if isinstance(last, Choice) and not last.otherwise else None
        if text.startswith("else"):
            if choice is None:
                raise ValueError("`else` must directly follow an `if`, at the same indent")
            body = self._body("else", text.partition(":")[2], scope, indent, depth)
            items[-1] = Choice(choice.token, choice.branches, body)
            return
        if not (found := _IF.fullmatch(text)) or not found[2].split():
            raise ValueError("`if` needs values and a colon, as in `if op = 1: l r`")
        token = _token(found[1], scope, "tested")
        token.tested = True
        if choice is None or choice.token is not token:
            items.append(choice := Choice(token, {}))
        body = self._body("if", found[3], scope, indent, depth)
        for value in found[2].split():
            if choice.branches.setdefault(value.encode(), body) is not body:
                raise ValueError(f"an `if` above already takes `{token.name} = {value}`")

    def _body(self, keyword: str, rest: str, scope: _Scope, indent: int, depth: int) -> Block:
        """What follows a colon: the rest of its line, or else the indented block below."""
        if depth >= _MOST_DEPTH:
            raise ValueError(f"blocks are nested more than {_MOST_DEPTH} deep")
        if rest.strip():
            items: list[Item] = []
            self._add_items(items, rest.strip(), dict(scope), indent, depth + 1)
            return tuple(items)
        if not self.rows or self.rows[0][1] <= indent:
            raise ValueError(f"`{keyword}` has nothing after its colon or indented below it")
        return self.block(dict(scope), indent, depth + 1)


def _count(text: str, scope: _Scope) -> Expression:
    expression = parse_expression(text, lambda name: _token(name, scope, "a count"))
    for token in expression.variables:
        token.counted = True
    return expression


def _token(name: str, scope: _Scope, use: str) -> Token:
    item = scope.get(name)
    if item is None:
        known = ", ".join(n for n, other in scope.items() if isinstance(other, Token))
        raise ValueError(f"`{name}` is not read before this point (known: {known or 'none'})")
    if isinstance(item, Tokens):
        raise ValueError(f"`{name}` is a list, so it cannot be {use}")
    return item


def _why_no_item(text: str) -> str:
    word = text.split()[0]
    if "][" in word:
        return f"`{word}` has two counts; multiply them, as in `a[n*m]`"
    if text.count("[") != text.count("]"):
        return f"the square brackets in `{text}` do not pair up"
    if "," in word:
        return f"`{word}` has a comma; separate names with spaces"
    return f"expected a name, `name[count]`, `line`, `repeat` or `if`, but found `{word}`"
