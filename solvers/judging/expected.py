"""Expected answers that come from a file instead of a solver."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from solvers.errors import InputError
from solvers.grid.problem import GridProblem
from solvers.judging.cutting import Cut, cut_by_marks, cut_like
from solvers.judging.rules import Rules
from solvers.packs.pack import Pack
from solvers.plurals import counted


def expected_answers(
    lines: Sequence[str], name: str, count: int, rules: Rules, solve: Callable[[], Sequence[str]]
) -> list[str]:
    """One answer per case, or InputError. `solve` is called only if line counts are needed."""
    cut = cut_by_marks(lines, count, rules)
    labelled = rules.style.label and any(
        rules.style.label_number(line + " ", rules.ignore_case) is not None for line in lines
    )
    if not labelled and not (cut and _fits(cut)):
        if count == 1 and not isinstance(rules.problem, GridProblem):
            cut = Cut(["\n".join(lines)])
        elif len(lines) == count and (cut is None or not rules.style.separator):
            cut = Cut(list(lines))
        elif rules.problem.can_solve and not isinstance(rules.problem, GridProblem):
            cut = cut_like(lines, solve(), rules)
    if cut is None:
        hint = "Is it the answer file of this input?"
        if isinstance(rules.problem, Pack) and len(lines) > count:
            hint = "For answers of several lines, set `label` or `separator` in problem.toml."
        reason = f"cannot match its {counted(len(lines), 'line')} to {counted(count, 'case')}"
        raise InputError(reason, file=name, hint=hint)
    if cut.surplus:
        reason = f"this line belongs to none of the input's {counted(count, 'case')}"
        raise InputError(reason, file=name, line=cut.surplus[0] + 1)
    answers = []
    for number, piece in enumerate(cut.pieces, 1):
        if piece is None:
            raise InputError("there is no answer for this case", file=name, case=number)
        body = rules.style.without_label(piece, number, rules.ignore_case)
        if body is None and labelled:
            raise InputError("the label has another number", file=name, case=number)
        answers.append(piece if body is None else body or _nothing(rules))
    return answers


def _fits(cut: Cut) -> bool:
    return not cut.surplus and None not in cut.pieces


def _nothing(rules: Rules) -> str:
    """An empty line, as a problem's `join` takes it."""
    return "\n" if not rules.problem.join([""]) else ""
