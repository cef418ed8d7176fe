"""Follows a layout through one case, and says where the text departs from it."""

from __future__ import annotations

import re

from solvers.errors import InputError, printable
from solvers.formats.expression import Expression
from solvers.formats.framing import Sentinel
from solvers.formats.layout import Block, Line, Repeat, RepeatUntil, Token, Tokens, starts_with_line
from solvers.formats.scanner import Scanner

_WHOLE_NUMBER = re.compile(rb"[-+]?0*[0-9]{1,18}")
_CUT_SHORT = "The file may be cut short, or an earlier count may be too high."


class Walker:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._values: dict[str, int] = {}
        self._read_at: dict[str, int] = {}

    def walk(self, block: Block) -> None:
        """Raises InputError."""
        for item in block:
            if isinstance(item, Token):
                self._token(item)
            elif isinstance(item, Tokens):
                self._tokens(item)
            elif isinstance(item, Line):
                self._line(item)
            elif isinstance(item, Repeat):
                self._repeat(item)
            else:
                self._repeat_until(item)

    def number(self, what: str) -> int:
        scanner = self._scanner
        if (token := scanner.token()) is None:
            raise self._ends(f"before {what}")
        if len(token) < 100 and _WHOLE_NUMBER.fullmatch(token):
            return int(token)
        hint = None
        if token.isdigit():
            hint = "A count has at most 18 digits."
        elif len(token[:400].decode(errors="replace").split()) != 1 or token.startswith(
            b"\xc2\xa0"
        ):
            hint = "It holds a no-break or full-width space. Use plain spaces."
        elif scanner.case is None:
            hint = "Remove any title above the data, or check `cases` in problem.toml."
        reason = f"expected a whole number for {what}, but found {quoted(token)}"
        raise scanner.error(reason, scanner.at - len(token), hint)

    def skip_sentinel(self, sentinel: Sentinel, body: Block) -> bool:
        """Pass the sentinel if it is next. Among lines, it must have a line to itself."""
        scanner = self._scanner
        before = scanner.at
        if starts_with_line(body):
            scanner.finish_line()
            tokens = (scanner.line() or b"").split(None, len(sentinel.words))
        else:
            tokens = [token for _ in sentinel.words if (token := scanner.token())]
        if sentinel.matches(tokens):
            return True
        scanner.at = before
        return False

    def _token(self, item: Token) -> None:
        if item.counted:
            self._values[item.name] = self.number(f"`{item.name}`")
            self._read_at[item.name] = self._scanner.at - 1
        elif self._scanner.token() is None:
            raise self._ends(f"before `{item.name}`")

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
        outer = self._values.copy(), self._read_at.copy()
        try:
            while done < count:
                before = scanner.at
                self.walk(body)
                # A name that is read inside a repeat hides an outer one only there.
                self._values.update(outer[0])
                self._read_at.update(outer[1])
                done = done + 1 if scanner.at > before else count
        except InputError as error:
            self._values, self._read_at = outer
            where = f"`repeat {item.count.text}`{self._origins(item.count)}"
            error.reason += f", in round {done + 1} of {count} of {where}"
            raise

    def _repeat_until(self, item: RepeatUntil) -> None:
        scanner = self._scanner
        outer = self._values.copy()
        while not self._skip_end(item):
            before = scanner.at
            if scanner.next_token_at() is None:
                raise self._ends(f"before the `{item.sentinel}` that ends a repeat")
            self.walk(item.body)
            self._values.update(outer)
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
            if (count := expression.evaluate(self._values)) >= 0:
                return count
            fault = f"is {count}"
        except ZeroDivisionError:
            fault = "divides by zero"
        position = max((self._read_at[name] for name in expression.names), default=None)
        reason = f"the count `{expression.text}` {fault}{self._origins(expression)}"
        raise self._scanner.error(reason, position)

    def _origins(self, expression: Expression) -> str:
        origins = [
            f"{name} = {self._values[name]} on line {self._scanner.line_of(self._read_at[name])}"
            for name in expression.names
        ]
        return f" ({', '.join(origins)})" if origins else ""

    def _ends(self, where: str) -> InputError:
        return self._scanner.error(f"the file ends {where}", None, _CUT_SHORT)


def quoted(token: bytes) -> str:
    return f"'{printable(token[:200].decode(errors='replace'), 30)}'"
