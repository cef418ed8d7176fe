"""Compares the output for a whole file with each case's expected answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, count
from operator import ne

from casemill_core.diagnosis.answers.alignment import are_single_lines, cut_like, line_up
from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.answers.cutting import Cut
from casemill_core.formats.style import Style
from casemill_core.grading.differences import difference, quoted
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.text import Printed, trimmed

UNPLACED = "it cannot be told which lines of the output belong to this case"
NEIGHBOURS = "these answers have no marks and differ in length, so a fault may lie in a case nearby"

_FEWEST_HALVED = 4


@dataclass(frozen=True, slots=True)
class Surplus:
    """Lines that belong to no case: how many, and the first one's number and text."""

    lines: int
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Comparison:
    """`bad` is keyed by index. `fault` is what is wrong with the output beyond any one case.

    It is not `decided` if the output may be right as a whole, and the checker cannot say.
    """

    bad: dict[int, Result] = field(default_factory=dict)
    surplus: Surplus | None = None
    fault: str | None = None
    hint: str | None = None
    decided: bool = True

    @property
    def right(self) -> bool:
        return not (self.bad or self.fault)

    @property
    def verdict(self) -> Verdict:
        verdicts = {result.verdict for result in self.bad.values()}
        if not self.decided:
            return Verdict.UNKNOWN
        if verdicts == {Verdict.JUDGE_ERROR} and not self.fault:
            return Verdict.JUDGE_ERROR
        return Verdict.ACCEPTED if self.right else Verdict.WRONG_ANSWER


def compare(
    output: Printed,
    expected: Sequence[str],
    comparer: CaseComparer,
    case: Callable[[int], bytes],
    accepted: Sequence[str] | None = None,
) -> Comparison:
    """`accepted` are the same program's earlier answers, which show how it sets them out."""
    answer = Printed(comparer.output_of(expected))

    def judge_whole() -> Result:
        cases = [case(index) for index in range(len(expected))] if comparer.checker else []
        return comparer.judge_whole(lambda: b"".join(comparer.input_of(cases)), output, answer)

    whole = judge_whole() if not comparer.checker or comparer.files_first else None
    if whole and whole.accepted:
        return Comparison()
    if _is_line_for_line(output, expected, comparer):
        got = output.lines
        differing = compress(count(), map(ne, expected, got))
        judged = ((i, comparer.judge(bytes, i + 1, expected[i], got[i])) for i in differing)
        return Comparison({index: result for index, result in judged if not result.accepted})
    span, lacking = comparer.between_ends(output.lines)
    lines = output.lines[span.start : span.stop]
    cut = cut_like(lines, accepted or expected, comparer).moved(span.start)
    if comparer.rules.tokens and not comparer.checker and not comparer.style.label:
        return _compare_tokens(output, span, cut, expected, comparer)

    suspects = None
    if comparer.checker and whole and whole.verdict is Verdict.WRONG_ANSWER:
        suspects = _refused_by_halving(output, cut, expected, comparer, case)
    bad = _judge_pieces(output, cut, expected, comparer, case, accepted, suspects)
    found = _with_surplus(Comparison(bad), output.lines, cut)
    if not comparer.checker:
        return _with_faults(
            found, output, answer, lacking, comparer, cut.sure or _is_plain(expected)
        )
    if found.right or cut.sure:
        return found
    whole = whole or judge_whole()
    if whole.accepted:
        return Comparison()
    return _doubted(found, whole, accepted or expected, len(lines))


def _is_line_for_line(output: Printed, expected: Sequence[str], comparer: CaseComparer) -> bool:
    """The commonest output, which needs no cutting: a bare line for each case."""
    is_bare = comparer.style == Style() and not (comparer.checker or comparer.rules.tokens)
    return is_bare and len(output.lines) == len(expected) and are_single_lines(expected)


def _judge_pieces(
    output: Printed,
    cut: Cut,
    expected: Sequence[str],
    comparer: CaseComparer,
    case: Callable[[int], bytes],
    accepted: Sequence[str] | None,
    suspects: Sequence[int] | None = None,
) -> dict[int, Result]:
    bad = {}
    for index in range(len(expected)) if suspects is None else suspects:
        span = cut.spans[index]
        if span is None:
            bad[index] = Result(Verdict.UNKNOWN, expected[index], reason=UNPLACED)
            continue
        piece: str | None = output.tidy(span)
        known = accepted[index] if accepted else None if comparer.checker else expected[index]
        if known is not None and piece == comparer.style.labelled(known, index + 1):
            continue
        if not span and (comparer.style.label or trimmed(expected[index])):
            piece = None
        elif comparer.checker:
            piece = output.exact(span)
        result = comparer.judge(partial(case, index), index + 1, expected[index], piece)
        if not result.accepted:
            bad[index] = result
    return {index: comparer.settled(result) for index, result in bad.items()}


def _refused_by_halving(
    output: Printed,
    cut: Cut,
    expected: Sequence[str],
    comparer: CaseComparer,
    case: Callable[[int], bytes],
) -> list[int]:
    """The cases that may be wrong, for a checker of whole files: one run clears a whole range."""
    checker, style = comparer.checker, comparer.style
    assert checker is not None
    got = [
        style.without_label(output.exact(span), number, comparer.rules.ignore_case)
        if span
        else None
        for number, span in enumerate(cut.spans, 1)
    ]

    def suspects(span: range) -> list[int]:
        if len(span) <= _FEWEST_HALVED:
            return list(span)
        own = [answer for answer in got[span.start : span.stop] if answer is not None]
        if len(own) == len(span) < len(expected):
            given = b"".join(comparer.input_of([case(index) for index in span]))
            answer = comparer.output_of(expected[span.start : span.stop])
            if checker.check(given, comparer.output_of(own), answer).accepted:
                return []
        return suspects(span[: len(span) // 2]) + suspects(span[len(span) // 2 :])

    return suspects(range(len(expected)))


def _compare_tokens(
    output: Printed, span: range, by_lines: Cut, expected: Sequence[str], comparer: CaseComparer
) -> Comparison:
    """Lines may be broken anywhere, so cut by tokens too, and keep the cut that blames less."""
    bad = _judge_pieces(output, by_lines, expected, comparer, lambda index: b"", None)
    found = _with_surplus(Comparison(bad), output.lines, by_lines)
    tokens = Printed("\n".join(output.tidy(span).split()).encode(errors="surrogateescape"))
    cut = line_up([answer.split() for answer in expected], tokens.lines, comparer)
    others = _judge_pieces(tokens, cut, expected, comparer, lambda index: b"", None)
    if not cut.surplus and 0 < len(others) < len(bad) + bool(found.fault):
        return Comparison(
            {i: replace(f, got=f.got and f.got.replace("\n", " ")) for i, f in others.items()}
        )
    if found.right:
        answer = comparer.output_of(expected).decode(errors="surrogateescape")
        fault = difference(answer, output.tidy(range(len(output.lines))), comparer.rules, "output")
        return Comparison(fault=fault)
    return found


def _with_surplus(found: Comparison, lines: Sequence[str], cut: Cut) -> Comparison:
    if not cut.surplus:
        return found
    surplus = Surplus(len(cut.surplus), cut.surplus[0] + 1, lines[cut.surplus[0]][:1000])
    many = f"{surplus.lines:,} surplus lines, from" if surplus.lines > 1 else "1 surplus line,"
    fault = f"the output has {many} line {surplus.line}: {quoted(surplus.text)}"
    after = sum(1 for span in cut.spans if span is not None and span.start < surplus.line)
    if 0 < after < len(cut.spans) and all(cut.spans):
        fault += f", between the answers of cases {after} and {after + 1}"
    return replace(found, surplus=surplus, fault=fault)


def _with_faults(
    found: Comparison,
    output: Printed,
    answer: Printed,
    lacking: str | None,
    comparer: CaseComparer,
    sure: bool,
) -> Comparison:
    """What else is wrong with an output that is known to differ from `answer`."""
    got, wanted, style = output.lines, answer.lines, comparer.style
    if lacking:
        text = style.header if lacking == "header" else style.footer
        return replace(found, fault=f"the output lacks its {lacking}, {quoted(trimmed(text))}")
    # With a label, the answers' own judgement is the more lenient, as about "Case 1:7".
    if found.right and (len(got) != len(wanted) or not style.label):
        between = "separators" if style.separator.strip() else "blank lines"
        fault = f"every answer is right, but the {between} between them are not"
        if len(got) != len(wanted):
            fault += f": the output has {len(got):,} lines instead of {len(wanted):,}"
        return replace(found, fault=fault)
    hint = None if style.label else _shift(got, wanted)
    if hint is None and found.bad and not sure and len(got) != len(wanted):
        hint = NEIGHBOURS
    return replace(found, hint=hint)


def _doubted(found: Comparison, whole: Result, answers: Sequence[str], lines: int) -> Comparison:
    """A checker refused pieces whose cut is a guess. Keep only what holds however it is cut."""
    refused = [index for index, f in found.bad.items() if f.verdict is Verdict.WRONG_ANSWER]
    single_lines = _is_plain(answers)
    if single_lines and (len(refused) <= 1 or lines == len(answers)):
        return found
    if not refused and all(f.verdict is Verdict.JUDGE_ERROR for f in found.bad.values()):
        return found
    first = min(found.bad)
    bad = {
        i: Result(Verdict.UNKNOWN, answers[i], reason=UNPLACED) for i in range(first, len(answers))
    }
    if single_lines:
        return replace(found, bad=bad | {first: found.bad[first]})
    if whole.verdict is Verdict.WRONG_ANSWER:
        return Comparison(bad, fault=whole.reason or "the checker refuses the output as a whole")
    return Comparison(bad, decided=False)


def _is_plain(answers: Sequence[str]) -> bool:
    """Whether no answer has more than one line."""
    return not any("\n" in answer.strip() for answer in answers)


def _shift(got: Sequence[str], expected: Sequence[str]) -> str | None:
    """Notice that one gap or one insertion, before the end, is all that is wrong."""
    shorter, longer = (got, expected) if len(got) < len(expected) else (expected, got)
    at = next((i for i, line in enumerate(shorter) if line != longer[i]), None)
    gap = len(longer) - len(shorter)
    if at is None or not gap or shorter[at:] != longer[at + gap :]:
        return None
    lines = "1 line is" if gap == 1 else f"{gap:,} lines are"
    what = "surplus" if longer is got else "missing"
    return f"{lines} {what} at line {at + 1} of the output; all the others are right"
