"""Gathers a check's findings into its final results and its report."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from casemill_core.diagnosis.answers.comparison import NEIGHBOURS, Comparison
from casemill_core.diagnosis.report import BadCase, CheckRecord, SlowCase, WholeFile
from casemill_core.diagnosis.setting import CheckSetting
from casemill_core.grading.differences import difference
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.text import from_stored, legible, lines_of, to_stored
from solvers.batch import Batch, Detail, Results, Timing

_SLOWEST = 3


@dataclass(frozen=True, slots=True)
class Conclusion:
    """`results` are final for every case, with a `Detail.verdict` only where it is not accepted.

    The report's `job` and `file` are left for the caller to fill in.
    """

    results: Results
    verdict: Verdict
    report: CheckRecord
    remarks: list[str]


class Scoresheet:
    """Takes over `results`, and keeps them in step with the findings. Keys are indexes."""

    def __init__(self, setting: CheckSetting, cases: Batch, results: Results) -> None:
        self.results = results
        self.bad = {
            index: _finding_of(results.answers[index], detail)
            for index, detail in results.details.items()
            if detail.verdict or detail.error
        }
        self.whole: WholeFile | None = None
        self.shown_by: tuple[int, int] | None = None
        self.notes: list[str] = []
        #: The cases from which the slowest are taken. Fewer, where few have a time of their own.
        self.slow_among: Sequence[int] = range(len(results))
        self._setting = setting
        self._cases = cases

    def detail(self, index: int) -> Detail:
        return self.results.details.get(index) or Detail()

    def mark(self, index: int, result: Result) -> None:
        """Give a case that has an answer, or whose answer is lost, its verdict."""
        verdict = None if result.accepted else result.verdict.value
        same = result.accepted and result.got == result.expected
        expected = None if same or result.expected is None else to_stored(result.expected)
        error = result.reason if result.verdict is Verdict.JUDGE_ERROR else None
        detail = replace(self.detail(index), error=error, verdict=verdict, expected=expected)
        self.results.details[index] = detail
        self.results.answers[index] = None if error else to_stored(result.got or "")
        if result.accepted:
            self.bad.pop(index, None)
        else:
            self.bad[index] = result

    def measure(self, index: int, nanoseconds: int, alone: Detail) -> None:
        """Give a case the time, memory and standard error of its run alone. Its verdict stays."""
        old = self.detail(index)
        self.results.nanoseconds[index] = nanoseconds
        self.results.details[index] = replace(
            alone, error=old.error, verdict=old.verdict, expected=old.expected, timing=Timing.ALONE
        )

    def mark_all(self, findings: Mapping[int, Result]) -> None:
        for index, result in findings.items():
            self.mark(index, result)

    def fail(self, index: int, detail: Detail) -> None:
        """Record a case on which the program or the reference crashed or passed a limit."""
        self.results.answers[index], self.results.details[index] = None, detail
        self.bad[index] = _finding_of(None, detail)

    def set_whole(
        self,
        verdict: Verdict,
        seconds: float | None = None,
        comparison: Comparison | None = None,
        remark: str | None = None,
    ) -> None:
        """Also holds the whole file's time against its limit."""
        comparison = comparison or Comparison()
        remarks = [remark, comparison.fault, comparison.hint]
        limit, each = self._setting.file_seconds, self._setting.limits.seconds
        if seconds is not None and limit is not None and seconds > limit:
            remarks.append(f"it took {seconds:.3g} s, past the file's time limit of {limit:g} s")
            verdict = Verdict.TIME_LIMIT if verdict is Verdict.ACCEPTED else verdict
        elif seconds and limit is None and each and seconds > each and verdict is Verdict.ACCEPTED:
            self.notes.append(
                f"each case kept to {each:g} s, but the whole file took {seconds:.3g} s; "
                "most judges limit the file, as --file-time-limit does"
            )
        self.whole = {
            "verdict": verdict.value,
            "seconds": seconds,
            "surplus_lines": comparison.surplus.lines if comparison.surplus else 0,
            "remark": "; ".join(filter(None, remarks)) or None,
        }

    def doubt_lengths(self) -> None:
        """For a cut that is not sure: say so, if a blamed answer has another number of lines."""
        for result in self.bad.values():
            expected, got = (lines_of(text or "") for text in (result.expected, result.got))
            if result.verdict is Verdict.WRONG_ANSWER and len(expected) != len(got):
                self.notes.append(NEIGHBOURS)
                return

    def whole_is(self, verdict: Verdict) -> bool:
        return self.whole is not None and self.whole["verdict"] == verdict

    def conclusion(self) -> Conclusion:
        verdict, first = self._verdict(), self._cases.first
        report: CheckRecord = {
            "job": "",
            "file": "",
            "verdict": verdict.value,
            "total": len(self._cases),
            "accepted": len(self._cases) - len(self.bad),
            "whole_file": self.whole,
            "bad": [self._bad_case(index) for index in sorted(self.bad)],
            "slowest": self._slowest() if self._setting.program else [],
            "leftover_range": [first + index for index in self.shown_by] if self.shown_by else None,
            "notes": self.notes,
        }
        return Conclusion(self.results, verdict, report, self.notes)

    def _verdict(self) -> Verdict:
        """The first bad case's, or else the whole file's. `unknown` only if nothing is known."""
        verdicts = [self.bad[index].verdict for index in sorted(self.bad)]
        if self.whole and self.whole["verdict"] != Verdict.ACCEPTED:
            verdicts.append(Verdict(self.whole["verdict"]))
        known = (verdict for verdict in verdicts if verdict is not Verdict.UNKNOWN)
        return next(known, Verdict.UNKNOWN if verdicts else Verdict.ACCEPTED)

    def _bad_case(self, index: int) -> BadCase:
        result, detail = self.bad[index], self.detail(index)
        ran = self._setting.program is not None and result.verdict is not Verdict.UNKNOWN
        timed = ran and self.results.timing_of(index) is not Timing.AT_MOST
        return {
            "case": self._cases.first + index,
            "line": self._cases.lines[index],
            "verdict": result.verdict.value,
            "expected": result.expected and legible(result.expected),
            "got": result.got and legible(result.got),
            "seconds": self.results.nanoseconds[index] / 1e9 if timed else None,
            "memory_mb": detail.memory_mb if ran else None,
            "remark": result.reason,
            "stderr": detail.stderr,
            "why": self._why(result),
        }

    def _why(self, result: Result) -> str:
        remark = (result.reason or "").partition("\n")[0]
        unjudged = result.verdict in (Verdict.JUDGE_ERROR, Verdict.UNKNOWN)
        if result.expected is None or unjudged or (remark and result.got is None):
            return remark
        text = difference(result.expected, result.got, self._setting.rules)
        return f"{text} ({remark})" if remark else text

    def _slowest(self) -> list[SlowCase]:
        results = self.results
        timed = (
            index
            for index in self.slow_among
            if results.nanoseconds[index] and results.timing_of(index) is not Timing.AT_MOST
        )
        return [
            SlowCase(
                case=self._cases.first + index,
                line=self._cases.lines[index],
                seconds=results.nanoseconds[index] / 1e9,
                memory_mb=self.detail(index).memory_mb,
            )
            for index in heapq.nlargest(_SLOWEST, timed, key=results.nanoseconds.__getitem__)
        ]


def _finding_of(answer: str | None, detail: Detail) -> Result:
    verdict = Verdict(detail.verdict or Verdict.RUNTIME_ERROR)
    got = None if answer is None or verdict is Verdict.MISSING else from_stored(answer)
    return Result(verdict, detail.expected and from_stored(detail.expected), got, detail.error)
