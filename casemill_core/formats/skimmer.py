# cython: language_level=3
"""The splitter's fast path: finds the ends of ordinary cases in text that is already read.

It stops at anything else: an error, a sentinel, a case that ends within a line, a NUL. The walker
then takes that case, and explains what is wrong. The two must agree on every case that this finds.
"""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from typing import Any

import cython
from cython.cimports.libc.string import memchr, memcmp

from casemill_core.formats import layout
from casemill_core.formats.expression import Expression
from casemill_core.formats.framing import NEGATIVE, Sentinel
from casemill_core.formats.grammar import Grammar

TOKEN = cython.declare(cython.int, 0)
TOKENS = cython.declare(cython.int, 1)
LINE = cython.declare(cython.int, 2)
LINE_TOKENS = cython.declare(cython.int, 3)
REPEAT = cython.declare(cython.int, 4)
UNTIL = cython.declare(cython.int, 5)
CHOICE = cython.declare(cython.int, 6)
_KINDS = (
    layout.Token,
    layout.Tokens,
    layout.Line,
    layout.LineTokens,
    layout.Repeat,
    layout.RepeatUntil,
    layout.Choice,
)

# Classes of bytes. A bytearray is always followed by a NUL, which ends every loop over the text.
INK = cython.declare(cython.uchar, 0)
SPACE = cython.declare(cython.uchar, 1)
STOP = cython.declare(cython.uchar, 2)
CLASSES = cython.declare(cython.uchar[256], [bytes([byte]).isspace() for byte in range(256)])
CLASSES[0] = STOP
# Larger numbers are left to the walker, so that no product overflows.
LARGEST = cython.declare(cython.longlong, 1 << 31)


@cython.final
@cython.cclass
class _Term:
    """A count: an operator with two terms, or a value, which is a constant or a token's."""

    sign: cython.int
    left: _Term
    right: _Term
    value: cython.longlong
    word: bytes

    @cython.cfunc
    @cython.exceptval(check=False)
    def evaluate(self) -> cython.longlong:
        """LARGEST where the walker must decide."""
        if self.sign == 0:
            return self.value
        left: cython.longlong = self.left.evaluate()
        right: cython.longlong = self.right.evaluate()
        if not (-LARGEST < left < LARGEST and -LARGEST < right < LARGEST):
            return LARGEST
        if self.sign == ord("+"):
            return left + right
        if self.sign == ord("-"):
            return left - right
        if self.sign == ord("*"):
            return left * right
        if self.sign == ord("/"):
            return left // right if left >= 0 and right > 0 else LARGEST
        power: cython.longlong = 1
        while 0 < right < 32 and -LARGEST < power < LARGEST:
            power, right = power * left, right - 1
        return power if right == 0 else LARGEST


@cython.final
@cython.cclass
class _Node:
    """An item of a layout, linked to the next. `term` is its count, or where its token is kept."""

    kind: cython.int
    next: _Node
    body: _Node
    term: _Term
    counted: cython.bint
    tested: cython.bint
    after_token: cython.bint
    branches: dict[bytes, Any]
    sentinel: Any
    #: What the sentinel's first token starts with.
    opening: bytes
    own_lines: cython.bint
    skips_blanks: cython.bint


@cython.final
@cython.cclass
class Skimmer:
    """`values` and `words` hold the preamble's tokens. See `Splitter` for `blanks_lead`."""

    #: Whether the last `skim` stopped for want of text.
    wants_more = cython.declare(cython.bint, visibility="readonly")

    _terms: dict[layout.Token, _Term]
    _cases: _Node
    _blanks_lead: cython.bint
    _parted: cython.bint
    _text: cython.p_uchar
    _at: cython.Py_ssize_t
    _size: cython.Py_ssize_t
    _token_start: cython.Py_ssize_t
    _final: cython.bint

    def __init__(
        self,
        grammar: Grammar,
        values: Mapping[layout.Token, int],
        words: Mapping[layout.Token, bytes],
        blanks_lead: bool,
    ) -> None:
        self._terms = {}
        for token, value in values.items():
            self._term_of(token).value = max(-LARGEST, min(value, LARGEST))
        for token, word in words.items():
            self._term_of(token).word = word
        self._cases = self._linked((layout.RepeatUntil(grammar.framing.sentinel, grammar.layout),))
        self._blanks_lead, self._parted = blanks_lead, grammar.framing.parted

    def skim(
        self, text: bytearray, start: int, ink: int, line: int, most: int, final: bool
    ) -> tuple[Any, Any]:
        """Two arrays: the offsets from `start`, and the lines, of up to `most` cases.

        `start` is on line `line`, and the next token is at `ink`. `final`: the file ends here.
        """
        if not 0 <= start <= ink < len(text):
            raise IndexError(start)
        self._text, self._size, self._final, self.wants_more = text, len(text), final, False
        first: cython.Py_ssize_t = start
        next_ink: cython.Py_ssize_t = ink
        counted_to: cython.Py_ssize_t = start
        number: cython.longlong = line
        left: cython.longlong = most
        offsets, lines = [0], []
        self._at = first
        while left > 0:
            next_ink = max(next_ink, self._at)
            while CLASSES[self._text[next_ink]] == SPACE:
                next_ink += 1
            begin: cython.Py_ssize_t = self._case() if self._has_text(next_ink) else -1
            if begin < 0:
                break
            while counted_to < begin:
                number += self._text[counted_to] == ord("\n")
                counted_to += 1
            offsets.append(self._at - first)
            lines.append(number)
            left -= 1
        return array("q", offsets), array("q", lines)

    @cython.cfunc
    @cython.exceptval(-2, check=False)
    def _case(self) -> cython.Py_ssize_t:
        """Pass one case with its blank lines. Returns where its text begins, or -1."""
        cases: _Node = self._cases
        if cases.sentinel is not None and self._sentinel(cases) != 0:
            return -1
        skips_blanks: cython.bint = cases.skips_blanks
        while skips_blanks and self._blank_line() > 0:
            pass
        begin: cython.Py_ssize_t = self._at
        if not self._walk(cases.body) or self._at == begin or self._finish_line() <= 0:
            return -1
        if not self._blanks_lead:
            while skips_blanks and not (self._final and self._at == self._size):
                blank: cython.int = self._blank_line()
                if blank <= 0:
                    return begin if blank == 0 else -1
        elif self._parted:
            # The blank line that ended this case goes with the next.
            back: cython.Py_ssize_t = self._at - 2
            while back >= begin and self._text[back] != ord("\n"):
                if CLASSES[self._text[back]] != SPACE:
                    return begin
                back -= 1
            if back >= begin:
                self._at = back + 1
        return begin

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _walk(self, node: _Node) -> cython.int:
        """Whether these items were read."""
        while node is not None:
            read: cython.int
            if node.kind == TOKEN:
                read = self._token() and self._keep_token(node)
            elif node.kind in (TOKENS, REPEAT):
                read = self._repeat(node)
            elif node.kind == LINE:
                read = self._finish_line()
                read = (read > 0 or (read == 0 and node.after_token)) and self._rest_of_line()
            elif node.kind == LINE_TOKENS:
                read = self._finish_line() if node.after_token or self._token() else -1
                read = read > 0 or (read == 0 and self._rest_of_line())
            elif node.kind == UNTIL:
                read = self._repeat_until(node)
            else:
                read = self._walk(node.branches.get(node.term.word, node.body))
            if not read:
                return False
            node = node.next
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _keep_token(self, node: _Node) -> cython.int:
        at: cython.Py_ssize_t = self._token_start
        if node.tested:
            node.term.word = self._text[at : self._at]
        if node.counted:
            negative: cython.bint = self._text[at] == ord("-")
            at += negative
            value: cython.longlong = 0
            if not 0 < self._at - at < 10:
                return False
            while ord("0") <= self._text[at] <= ord("9"):
                value, at = value * 10 + self._text[at] - ord("0"), at + 1
            node.term.value = -value if negative else value
            return at == self._at
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _repeat(self, node: _Node) -> cython.int:
        count: cython.longlong = node.term.evaluate()
        if not 0 <= count < LARGEST:
            return False
        if node.kind == TOKENS:
            while count and self._token():
                count -= 1
            return count == 0
        while count:
            before: cython.Py_ssize_t = self._at
            if not self._walk(node.body):
                return False
            count = count - 1 if self._at > before else 0
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _repeat_until(self, node: _Node) -> cython.int:
        while True:
            ended: cython.int
            if node.sentinel is not None:
                ended = self._sentinel(node)
            else:
                ended = self._finish_line()
                if ended > 0 and not (self._final and self._at == self._size):
                    ended = self._blank_line()
            if ended:
                return ended > 0
            before: cython.Py_ssize_t = self._at
            if not self._walk(node.body) or self._at == before:
                return False

    @cython.cfunc
    @cython.exceptval(-2, check=False)
    def _sentinel(self, node: _Node) -> cython.int:
        """1 if the sentinel was passed, 0 if it is not next, and -1 if that is unknown."""
        before: cython.Py_ssize_t = self._at
        if node.own_lines:
            if self._finish_line() < 0:
                return -1
            while node.skips_blanks and self._blank_line() > 0:
                pass
        start: cython.Py_ssize_t = self._at
        if node.own_lines and self._blank_line() > 0:
            # Only a sentinel of several lines could still match.
            self._at = before
            return 0 if len(node.sentinel.rows) == 1 else -1
        if not self._token():
            return -1
        length: cython.Py_ssize_t = min(len(node.opening), self._at - self._token_start)
        opening: cython.p_char = node.opening
        if memcmp(self._text + self._token_start, opening, length) == 0:
            self._at = start
            for _ in node.sentinel.rows if node.own_lines else node.sentinel.words:
                if not (self._rest_of_line() if node.own_lines else self._token()):
                    return -1
            if node.sentinel.matches(self._text[start : self._at].split()):
                return 1
        self._at = before
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _token(self) -> cython.bint:
        text: cython.p_uchar = self._text
        at: cython.Py_ssize_t = self._at
        while CLASSES[text[at]] == SPACE:
            at += 1
        self._token_start = at
        while CLASSES[text[at]] == INK:
            at += 1
        self._at = at
        return self._has_text(at)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _rest_of_line(self) -> cython.bint:
        start: cython.p_uchar = self._text + self._at
        end = cython.cast(cython.p_uchar, memchr(start, ord("\n"), self._size - self._at))
        if not end:
            return self._has_text(self._size)
        self._at += end - start + 1
        return not memchr(start, 0, end - start)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _blank_line(self) -> cython.int:
        """1 if the rest of the line was blank and is passed, 0 if it is not, -1 if unknown."""
        at: cython.Py_ssize_t = self._at
        while CLASSES[self._text[at]] == SPACE:
            at += 1
            if self._text[at - 1] == ord("\n"):
                self._at = at
                return 1
        return 0 if self._has_text(at) else -1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _finish_line(self) -> cython.int:
        return 1 if self._at == 0 or self._text[self._at - 1] == ord("\n") else self._blank_line()

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _has_text(self, at: cython.Py_ssize_t) -> cython.bint:
        if self._text[at]:
            return True
        self.wants_more = at == self._size and not self._final
        return False

    @cython.cfunc
    def _linked(self, block: layout.Block) -> Any:
        first: Any = None
        for item in reversed(block):
            node: _Node = _Node()
            node.kind, node.next, first = _KINDS.index(type(item)), first, node
            match item:
                case layout.Token():
                    node.term, node.counted = self._term_of(item), item.counted
                    node.tested = item.tested
                case layout.Line() | layout.LineTokens():
                    node.after_token = item.after_token
                case layout.Tokens():
                    node.term = self._count(item.count)
                case layout.Repeat():
                    node.term, node.body = self._count(item.count), self._linked(item.body)
                case layout.RepeatUntil():
                    node.body, node.sentinel = self._linked(item.body), item.sentinel
                    node.opening = _opening(item.sentinel)
                    node.own_lines = layout.reads_by_lines(item.body)
                    node.skips_blanks = not layout.starts_with_line(item.body)
                case layout.Choice():
                    node.term, node.body = self._term_of(item.token), self._linked(item.otherwise)
                    node.branches = {}
                    for word, body in item.branches.items():
                        node.branches[word] = self._linked(body)
        return first

    @cython.cfunc
    def _count(self, count: Expression) -> _Term:
        stack: list[_Term] = []
        for step in count.postfix:
            term: _Term = self._term_of(step) if isinstance(step, layout.Token) else _Term()
            if isinstance(step, int):
                term.value = min(step, LARGEST)
            elif isinstance(step, str):
                term.sign, term.right, term.left = ord(step), stack.pop(), stack.pop()
            stack.append(term)
        return stack[0]

    @cython.cfunc
    def _term_of(self, token: layout.Token) -> _Term:
        return self._terms.setdefault(token, _Term())


def _opening(sentinel: Sentinel | None) -> bytes:
    if sentinel is None or sentinel.is_any(sentinel.words[0]) or sentinel.words[0] == NEGATIVE:
        return b""
    return sentinel.words[0].encode()
