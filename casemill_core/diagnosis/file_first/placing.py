"""Finds which cases of a wrong output are wrong, with as few further runs as will do."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from casemill_core.diagnosis.answers.answer_file import AnswerFile
from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.answers.comparison import UNPLACED, Comparison, compare
from casemill_core.diagnosis.expectation import Expectation
from casemill_core.diagnosis.file_first.ranges import RangeRunner, pieces
from casemill_core.diagnosis.reference import ReferenceRunner
from casemill_core.diagnosis.runs.threads import each, spread
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.text import Printed, lines_of, trimmed

_SAMPLES = 6
_CASES_CONFIRMED = 12
_FAN_OUT = 8
_FEWEST_RUNS = 100
_PATIENCE_SECONDS = 20
_MOST_ASKED_OF_THE_REFERENCE = 100


@dataclass(slots=True)
class Placement:
    """`expected` has each case's right answer where that is known. `bad` is keyed by index."""

    expected: list[str | None]
    bad: dict[int, Result] = field(default_factory=dict)
    #: What is wrong with an output beyond its cases.
    rest: Comparison = field(default_factory=Comparison)
    #: False if the cut rests only on where the two texts agree.
    sure: bool = True


class Placer:
    """`outputs` are what the program printed for ranges of the cases, in order."""

    def __init__(
        self,
        runner: RangeRunner,
        comparer: CaseComparer,
        reference: ReferenceRunner | None,
        expectation: Expectation,
        outputs: Mapping[range, Printed],
    ) -> None:
        assert expectation.file is not None
        self._runner = runner
        self._comparer = comparer
        self._reference = reference
        self._file = expectation.file
        self._marked = expectation.marked
        self._outputs = outputs

    def place(self) -> Placement:
        """By marks; else by a rule, if the cases that it blames bear it out alone; else by runs."""
        if self._marked is not None:
            found = self._compare(self._marked)
            if self._comparer.style.label or self._is_borne_out(found):
                return found
        for expected in self._cuts_by_rule():
            if self._is_borne_out(found := self._compare(expected)):
                return found
        return self._by_runs()

    def _cuts_by_rule(self) -> Iterator[Sequence[str | None]]:
        if self._marked is not None or len(self._runner.all) <= _SAMPLES:
            return
        if by_lines := self._file.by_lines():
            yield by_lines
        known: list[str | None] = [None] * len(self._runner.all)
        runs = [i for span in self._outputs for i in span]
        for most in (_SAMPLES, 4 * _SAMPLES):
            for index, run in self._runner.all_alone(runs[i] for i in spread(len(runs), most)):
                known[index] = None if run.detail.error else self._comparer.answer_in(run.output)
            answers, sure = self._file.like(known)
            if sure and answers != by_lines:
                yield answers
                return

    def _compare(self, expected: Sequence[str | None]) -> Placement:
        found, cases = Placement(list(expected)), self._runner.cases
        for span, output in self._outputs.items():
            wanted = [answer or "" for answer in expected[span.start : span.stop]]
            comparison = compare(
                output, wanted, self._comparer, cases.part(span.start, span.stop).case
            )
            found.bad |= {span[index]: result for index, result in comparison.bad.items()}
            if span == self._runner.all:
                found.rest = replace(comparison, bad={})
            elif comparison.fault:
                where = f"for cases {span.start + 1} to {span.stop} as a file"
                found.rest = replace(
                    comparison, bad={}, hint=None, fault=f"{where}, {comparison.fault}"
                )
        return found

    def _is_borne_out(self, found: Placement) -> bool:
        """Alone, a case that was cut out rightly prints the same again, or the right answer.

        If it prints a third thing, that must at least have the same number of lines.
        """
        if (found.rest.surplus and not self._marked) or not found.rest.decided:
            return False
        if any(result.verdict is Verdict.UNKNOWN for result in found.bad.values()):
            return False
        for index, run in self._runner.all_alone(sorted(found.bad)[:_CASES_CONFIRMED]):
            result = found.bad[index]
            if not run.detail.error:
                texts = (self._comparer.answer_in(run.output), result.got, result.expected)
                alone, got, expected = (trimmed(text or "") for text in texts)
                if alone != expected and len(lines_of(alone)) != len(lines_of(got)):
                    return False
        return True

    def _by_runs(self) -> Placement:
        """Run ranges apart, line both texts up by what those print, and split the wrong ranges."""
        runner, started, runs = self._runner, time.monotonic(), 0
        blocks = {block: pieces(block, _FAN_OUT) for block in self._outputs}
        while True:
            spans = [span for parts in blocks.values() for span in parts]
            known = {
                span: None if run.detail.error else self._comparer.answer_in(run.output)
                for span, run in each(runner.plain, spans, runner.slots)
            }
            judged = self._judge_spans(blocks, known)
            coarse = [
                s for s in spans if len(s) > 1 and not judged[s].accepted and known[s] is not None
            ]
            late = runs > _FEWEST_RUNS and time.monotonic() - started > _PATIENCE_SECONDS
            if not coarse or (late and any(len(s) == 1 and not judged[s].accepted for s in spans)):
                return self._placement(judged)
            # The earliest go first, so that the first wrong case is named in any event.
            chosen = set(coarse[: 1 if late else _FAN_OUT])
            runs += _FAN_OUT * len(chosen)
            for block, parts in blocks.items():
                blocks[block] = [
                    part for s in parts for part in (pieces(s, _FAN_OUT) if s in chosen else [s])
                ]

    def _judge_spans(
        self, blocks: Mapping[range, Sequence[range]], known: Mapping[range, str | None]
    ) -> dict[range, Result]:
        """Cases that belong to no block have failed, and take part with an unknown answer."""
        taken = {index for block in blocks for index in block}
        gaps = [range(index, index + 1) for index in self._runner.all if index not in taken]
        spans = sorted([*known, *gaps], key=lambda span: span.start)
        if self._marked is None:
            answers, sure = self._file.like([known.get(span) for span in spans])
        else:
            join = self._comparer.format.join
            marked = [self._marked[span.start : span.stop] for span in spans]
            answers, sure = [join(some).removesuffix("\n") for some in marked], True
        expected = dict(zip(spans, answers, strict=True))
        self._ask_reference(expected, known, sure)
        judged = {span: Result(Verdict.ACCEPTED, expected[span]) for span in gaps}
        for block, parts in blocks.items():
            output = AnswerFile(self._outputs[block], "the output", len(parts), self._comparer)
            printed, _ = output.like([known[span] for span in parts])
            for span, got in zip(parts, printed, strict=True):
                judged[span] = self._judge_span(span, expected[span], got, sure)
        return judged

    def _ask_reference(
        self, expected: dict[range, str | None], known: Mapping[range, str | None], sure: bool
    ) -> None:
        """Its answer alone settles a doubtful cut, if the expected output holds that answer too."""
        if (reference := self._reference) is None:
            return
        doubtful = [
            span
            for span, answer in expected.items()
            if len(span) == 1 and (answer is None or not (sure or answer == known.get(span)))
        ]
        whole = "\n".join(["", *self._file.printed.lines, ""])
        for span in doubtful[:_MOST_ASKED_OF_THE_REFERENCE]:
            answer = reference.answer(self._runner.cases, span.start)
            if isinstance(answer, str) and (
                not trimmed(answer) or f"\n{trimmed(answer)}\n" in whole
            ):
                expected[span] = answer

    def _judge_span(self, span: range, expected: str | None, got: str | None, sure: bool) -> Result:
        comparer, unknown = self._comparer, Result(Verdict.UNKNOWN, expected, reason=UNPLACED)
        if expected is None or got is None:
            return unknown
        if len(span) > 1:
            same = comparer.rules.same(trimmed(expected), trimmed(got))
            return Result(Verdict.ACCEPTED) if same else replace(unknown, expected=None)
        return comparer.judge_placed(self._runner.cases.case(span.start), expected, got, sure)

    def _placement(self, judged: Mapping[range, Result]) -> Placement:
        found = Placement([None] * len(self._runner.all), sure=self._marked is not None)
        for span, result in judged.items():
            if len(span) == 1:
                found.expected[span.start] = result.expected
            if not result.accepted:
                found.bad |= dict.fromkeys(span, self._comparer.settled(result))
        return found
