"""Follows a layout through one case, and says where the text departs from it."""

from __future__ import annotations

import re

from casemill_core.formats.expression import Expression
from casemill_core.formats.framing import Sentinel
from casemill_core.formats.layout import (
    Block,
    Choice,
    Line,
    LineTokens,
    Repeat,
    RepeatUntil,
    Token,
    Tokens,
    reads_by_lines,
    starts_with_line,
)
from casemill_core.formats.scanner import Scanner
from solvers.errors import InputError, printable

_WHOLE_NUMBER = re.compile(rb"[-+]?0*[0-9]{1,18}")
_CUT_SHORT = "The file may be cut short, or an earlier count may be too high."


class Walker:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        #: What was last read for each counted token, and for each tested one.
        self.values: dict[Token, int] = {}
        self.words: dict[Token, bytes] = {}
        #: Where each counted token of the current case ends.
        self.ends: dict[Token, int] = {}
        self._preamble_lines: dict[Token, int] = {}

    def walk(self, block: Block) -> None:
        """Raises InputError."""
        for item in block:
            if isinstance(item, Token):
                self._token(item)
            elif isinstance(item, Tokens):
                self._tokens(item)
            elif isinstance(item, Line):
                self._line(item)
            elif isinstance(item, LineTokens):
                self._line_tokens(item)
            elif isinstance(item, Repeat):
                self._repeat(item)
            elif isinstance(item, RepeatUntil):
                self._repeat_until(item)
            else:
                self._choice(item)

    def leave_preamble(self) -> None:
        """Keep the line numbers of the counts read so far, before the scanner drops their text."""
        self._preamble_lines = {token: self._line_of(token) for token in self.ends}
        self.ends = {}

    def continue_from(self, preamble: Walker) -> None:
        """Know the tokens of a preamble that another walker has read and left."""
        self.values, self.words = dict(preamble.values), dict(preamble.words)
        self._preamble_lines = preamble._preamble_lines

    def _as_number(self, token: bytes, item: Token) -> int:
        scanner = self._scanner
        if len(token) < 100 and _WHOLE_NUMBER.fullmatch(token):
            return int(token)
        hint = None
        if token.isdigit():
            hint = "A count has at most 18 digits."
        elif scanner.case is None:
            hint = "Remove any title above the data, or check `cases` in problem.toml."
        reason = f"expected a whole number for {_called(item)}, but found {quoted(token)}"
        raise scanner.error(reason, scanner.at - len(token), hint)

    def skip_sentinel(self, sentinel: Sentinel, body: Block) -> bool:
        """Pass the sentinel if it is next. Among lines, it must have a line to itself."""
        scanner = self._scanner
        before = scanner.at
        if reads_by_lines(body):
            scanner.finish_line()
            while not starts_with_line(body) and scanner.skip_blank_line():
                pass
            lines = b" ".join(scanner.line() or b"" for _ in sentinel.rows)
            tokens = lines.split(None, len(sentinel.words))
        else:
            tokens = [token for _ in sentinel.words if (token := scanner.token())]
        if sentinel.matches(tokens):
            return True
        scanner.at = before
        return False

    def _token(self, item: Token) -> None:
        if (token := self._scanner.token()) is None:
            raise self._ends(f"before {_called(item)}")
        if item.counted:
            self.values[item] = self._as_number(token, item)
            self.ends[item] = self._scanner.at
        if item.tested:
            self.words[item] = token

    def _choice(self, item: Choice) -> None:
        self.walk(item.branches.get(self.words[item.token], item.otherwise))

    def _tokens(self, item: Tokens) -> None:
        count = self._count(item.count)
        if (found := self._scanner.skip_tokens(count)) < count:
            what = f"`{item.name}[{item.count.text}]`{self._origins(item.count)}"
            raise self._ends(f"after {found} of the {count} tokens of {what}")

    def _line(self, item: Line) -> None:
        scanner = self._scanner
        if not scanner.finish_line() and not item.after_token:
            position = scanner.next_token_at()
            found = quoted(scanner.token() or b"")
            hint = "To read the rest of a line, put `line` beside the token before it: `id line`."
            raise scanner.error(f"expected the line to end, but found {found}", position, hint)
        if scanner.line() is None:
            raise self._ends("before a `line`")

    def _line_tokens(self, item: LineTokens) -> None:
        scanner = self._scanner
        if not item.after_token and scanner.token() is None:
            raise self._ends(f"before `{item.name}[*]`")
        if not scanner.finish_line():
            scanner.line()

    def _repeat(self, item: Repeat) -> None:
        scanner = self._scanner
        count, done = self._count(item.count), 0
        if all(isinstance(part, Token) and not part.counted for part in item.body):
            width = len(item.body)
            found = scanner.skip_tokens(count * width)
            done = found // width
            body = item.body[found % width :]
        else:
            body = item.body
        try:
            while done < count:
                before = scanner.at
                self.walk(body)
                done = done + 1 if scanner.at > before else count
        except InputError as error:
            where = f"`repeat {item.count.text}`{self._origins(item.count)}"
            error.reason += f", in round {done + 1} of {count} of {where}"
            raise

    def _repeat_until(self, item: RepeatUntil) -> None:
        scanner = self._scanner
        while not self._skip_end(item):
            before = scanner.at
            if scanner.next_token_at() is None:
                raise self._ends(f"before the `{item.sentinel}` that ends a repeat")
            self.walk(item.body)
            if scanner.at == before:
                raise scanner.error("a `repeat until` reads nothing, so it cannot end", before)

    def _skip_end(self, item: RepeatUntil) -> bool:
        if item.sentinel:
            return self.skip_sentinel(item.sentinel, item.body)
        scanner = self._scanner
        if not scanner.finish_line():
            return False
        return scanner.skip_blank_line() or scanner.next_token_at() is None

    def _count(self, expression: Expression) -> int:
        try:
            if (count := expression.evaluate(self.values)) >= 0:
                return count
            fault = f"is {count}"
        except ArithmeticError as error:
            fault = str(error)
        ends = [self.ends[token] for token in expression.variables if token in self.ends]
        position = max(ends, default=self._scanner.at) - 1
        reason = f"the count `{expression.text}` {fault}{self._origins(expression)}"
        raise self._scanner.error(reason, max(position, 0))

    def _origins(self, expression: Expression) -> str:
        origins = [
            f"{token.name} = {self.values[token]} on line {self._line_of(token)}"
            for token in expression.variables
        ]
        return f" ({', '.join(origins)})" if origins else ""

    def _line_of(self, token: Token) -> int:
        return self._preamble_lines.get(token) or self._scanner.line_of(self.ends[token] - 1)

    def _ends(self, where: str) -> InputError:
        return self._scanner.error(f"the file ends {where}", None, _CUT_SHORT)


def _called(token: Token) -> str:
    """A name from the layout in backticks, or the description that the count line has instead."""
    return token.name if " " in token.name else f"`{token.name}`"


def quoted(token: bytes) -> str:
    return f"'{printable(token[:200].decode(errors='replace'), 30)}'"
