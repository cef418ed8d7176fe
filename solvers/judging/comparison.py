"""Compares the output for a whole file with the expected answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from solvers.judging.cutting import Cut, cut_like, line_count
from solvers.judging.lines import lines_of
from solvers.judging.rules import Finding, Rules
from solvers.judging.verdict import Verdict


@dataclass(frozen=True, slots=True)
class Surplus:
    """Lines that belong to no case: how many, and the first one's number and text."""

    lines: int
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Comparison:
    """`bad` is keyed by index. `fault` is what is wrong with the output beyond any one case.

    It is not `sure` if answers of several lines may have been matched to the wrong cases.
    """

    bad: dict[int, Finding]
    surplus: Surplus | None = None
    fault: str | None = None
    hint: str | None = None
    sure: bool = True

    @property
    def right(self) -> bool:
        return not (self.bad or self.fault)


def compare(
    lines: Sequence[str],
    expected: Sequence[str],
    rules: Rules,
    case: Callable[[int], bytes],
    accepted: Sequence[str] | None = None,
) -> Comparison:
    """`accepted` are the same program's earlier answers, which show how it sets them out."""
    cut = cut_like(lines, accepted or expected, rules)
    bad = {}
    for index, piece in enumerate(cut.pieces):
        known = accepted[index] if accepted else None if rules.checker else expected[index]
        if known is not None and piece == rules.style.labelled(known, index + 1):
            continue
        finding = rules.judge(partial(case, index), index + 1, expected[index], piece)
        if finding.verdict is not Verdict.ACCEPTED:
            bad[index] = finding

    surplus = fault = hint = None
    wanted = line_count(accepted if accepted and rules.checker else expected, rules)
    if cut.surplus:
        surplus = Surplus(len(cut.surplus), cut.surplus[0] + 1, lines[cut.surplus[0]][:1000])
        many = f"{surplus.lines:,} surplus lines, from" if surplus.lines > 1 else "1 surplus line,"
        fault = f"the output has {many} line {surplus.line}: {surplus.text[:60]!r}"
    elif not bad and not rules.checker and len(lines) != wanted:
        between = "separators" if rules.style.separator.strip() else "blank lines"
        fault = (
            f"every answer is right, but the {between} between them are not: "
            f"the output has {len(lines):,} lines instead of {wanted:,}"
        )
    shifted = cut.by_line_counts and len(lines) != wanted
    if shifted and len(bad) > 1:
        hint = _shift(lines, lines_of(rules.problem.join(expected)), cut)
    sure = not (shifted and bad and any("\n" in answer.strip() for answer in expected))
    return Comparison(bad, surplus, fault, hint, sure)


def _shift(got: Sequence[str], expected: Sequence[str], cut: Cut) -> str | None:
    """Notice the one gap or insertion that explains a run of wrong answers."""
    shorter, longer = (got, expected) if len(got) < len(expected) else (expected, got)
    at = next((i for i, line in enumerate(shorter) if line != longer[i]), None)
    gap = len(longer) - len(shorter)
    if at is None or shorter[at:] != longer[at + gap :]:
        return None
    lines = "1 line is" if gap == 1 else f"{gap:,} lines are"
    what = "surplus" if cut.surplus else "missing"
    return f"{lines} {what} at line {at + 1} of the output; all the others are right, but shifted"
