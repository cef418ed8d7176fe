"""Tells from the start of a file which problem it is for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from solvers.errors import InputError, UnrecognisedError
from solvers.grid.faults import ScanError
from solvers.grid.preamble import HEAD_BYTES, find_preamble
from solvers.grid.scanner import GridScanner
from solvers.grid.tokens import first_tokens, is_number

if TYPE_CHECKING:
    from solvers.grid.readable import Readable
    from solvers.source import Source

Candidate = TypeVar("Candidate", bound="Readable")


def the_one_that_fits(source: Source, problems: Sequence[Candidate]) -> Candidate:
    """A damaged file still fits, so that its problem's reader can say what is wrong with it."""
    head = source.peek(HEAD_BYTES)
    fitting = _best_fits(head, problems)
    if len(fitting) == 1:
        return fitting[0]
    if not first_tokens(head, 1) and len(head) < HEAD_BYTES:
        raise InputError("the file is empty", file=source.name)
    names = ", ".join(problem.name for problem in fitting or problems)
    reason = "fits several problems" if fitting else "fits none of the built-in problems"
    hint = "Name the problem in place of `auto`" + ("." if fitting else ", to see what is wrong.")
    raise UnrecognisedError(f"the file {reason} ({names})", file=source.name, hint=hint)


def mix_up_hint(head: bytes, problem: Readable) -> str | None:
    """A hint for a file that `problem` refuses, if it is plainly for another problem."""
    fitting = _best_fits(head, problem.relatives())
    if len(fitting) == 1 and fitting[0].name != problem.name:
        return f"This looks like {fitting[0].name}, not {problem.name}."
    return None


def _best_fits(head: bytes, problems: Sequence[Candidate]) -> list[Candidate]:
    """Those that can read the first case or, if none can, that the file resembles."""
    readable = [problem for problem in problems if _reads_first_case(head, problem)]
    all_cells = "".join(problem.layout.alphabet for problem in problems).encode()
    seen = set(b"".join(row for row in head.upper().split() if not row.strip(all_cells)).decode())
    return readable or [
        problem
        for problem in problems
        if _opens_alike(head, problem) and _has_cells_of(seen, problem, len(head) < HEAD_BYTES)
    ]


def _has_cells_of(seen: set[str], problem: Readable, whole_file: bool) -> bool:
    letters = set(problem.layout.letters)
    lacks_letters = whole_file and letters and not seen & letters
    return seen <= set(problem.layout.alphabet) and not lacks_letters


def _reads_first_case(head: bytes, problem: Readable) -> bool:
    preamble = find_preamble(head, problem.layout)
    scanner = GridScanner(problem.layout, iter([head[preamble.size :]]), 1, problem.cost)
    try:
        scanner.next_batch()
    except ScanError as error:
        return error.spot.case > 1
    return True


def _opens_alike(head: bytes, problem: Readable) -> bool:
    """The right count of numbers, and then a token with a cell in it."""
    layout = problem.layout
    start = find_preamble(head, layout).size
    tokens = first_tokens(head[start:], layout.opening_numbers + 1)
    if len(tokens) <= layout.opening_numbers or not all(map(is_number, tokens[:-1])):
        return False
    row = tokens[-1].upper()
    strange = re.sub(b"[%b]" % layout.alphabet.encode(), b"", row)
    return len(strange) * 2 <= len(row)
