"""Gathers a check's findings into its final results and its report."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, replace

from casemill_core.diagnosis.blame import MOST_IN_FULL, Findings
from casemill_core.diagnosis.leftovers import Showing
from casemill_core.execution.outcome import Outcome
from casemill_core.formats.case_file import CaseFile
from casemill_core.grading.differences import difference, quoted
from casemill_core.grading.report import BadCase, Report, SlowCase, WholeFile, new_report
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules
from casemill_core.grading.text import legible, to_stored
from solvers.batch import Detail, Results, Timing

_SLOWEST = 3
_UNJUDGED = (Verdict.JUDGE_ERROR, Verdict.UNKNOWN)


@dataclass
class Scoresheet:
    """Keeps `results` in step with the `bad` cases, which are keyed by index.

    In `results`, a `Detail.verdict` is set only where a case is not accepted.
    """

    file: CaseFile
    rules: Rules
    results: Results
    #: Whether a program ran, so that the times and the memory are its own.
    has_run: bool

    def __post_init__(self) -> None:
        self.bad: dict[int, Result] = {}
        self.whole = WholeFile(
            verdict=Verdict.JUDGE_ERROR.value, seconds=None, surplus_lines=0, remark=None
        )
        self.showing: Showing | None = None

    def mark(self, index: int, result: Result) -> None:
        """Give a bad case its verdict. One that has no answer has an error instead."""
        has_answer = result.verdict in (Verdict.MISSING, Verdict.UNKNOWN) or result.got is not None
        error = None if has_answer and result.verdict is not Verdict.JUDGE_ERROR else result.reason
        expected = result.expected and to_stored(result.expected)
        excerpt = (result.feedback or {}).get("excerpt")
        feedback = {"excerpt": legible(str(excerpt))} if excerpt else None
        self.results.details[index] = replace(
            self._detail(index),
            error=error,
            verdict=result.verdict.value,
            expected=expected,
            feedback=feedback,
        )
        if error:
            self.results.answers[index] = None
        self.bad[index] = result

    def fail(self, index: int, detail: Detail, expected: str | None = None) -> None:
        """Mark a case on which the program or the reference crashed or passed a limit."""
        self.results.details[index] = replace(self._detail(index), stderr=detail.stderr)
        verdict = Verdict(detail.verdict or Verdict.RUNTIME_ERROR)
        self.mark(index, Result(verdict, expected, reason=detail.error))

    def measure(self, index: int, alone: Outcome, *, with_time: bool) -> None:
        """Give a case the memory and standard error of its run alone. Its verdict stays."""
        detail, own = self._detail(index), alone.detail
        detail = replace(detail, memory_mb=own.memory_mb, stderr=own.stderr)
        if with_time:
            self.results.nanoseconds[index] = alone.nanoseconds
            detail = replace(detail, cpu_seconds=own.cpu_seconds, timing=Timing.ALONE)
        self.results.details[index] = detail

    def take(self, found: Findings) -> None:
        for index, result in found.bad.items():
            self.mark(index, result)
        self.whole.update(
            {
                "verdict": found.verdict.value,
                "surplus_lines": found.surplus_lines,
                "remark": found.fault,
            }
        )

    def add_to_whole(self, verdict: Verdict | None, remark: str) -> None:
        self.whole["remark"] = "; ".join(filter(None, [remark, self.whole["remark"]]))
        self.whole["verdict"] = verdict.value if verdict else self.whole["verdict"]

    @property
    def verdict(self) -> Verdict:
        """The first bad case's, or else the whole file's. `unknown` only if nothing is known."""
        verdicts = [self.bad[index].verdict for index in sorted(self.bad)]
        if self.whole["verdict"] != Verdict.ACCEPTED:
            verdicts.append(Verdict(self.whole["verdict"]))
        known = (verdict for verdict in verdicts if verdict is not Verdict.UNKNOWN)
        return next(known, Verdict.UNKNOWN if verdicts else Verdict.ACCEPTED)

    @property
    def is_timed(self) -> bool:
        """Whether every case has a time of its own."""
        own = {detail.timing for detail in self.results.details.values()}
        if len(self.results.details) < len(self.results) or None in own:
            own.add(self.results.timing)
        return Timing.AT_MOST not in own

    def report(self) -> Report:
        span = self.showing.span if self.showing else None
        ends = [span[0] + 1, span[-1] + 1] if span else None
        return new_report(
            self.verdict.value,
            len(self.file),
            len(self.file) - len(self.bad),
            whole_file=self.whole,
            bad=[self._bad_case(*pair) for pair in enumerate(sorted(self.bad))],
            slowest=self._slowest() if self.has_run and self.is_timed else [],
            leftover_range=ends,
            leftover_cases=ends if self.showing and self.showing.is_pair else None,
            notes=self.results.remarks,
        )

    def _detail(self, index: int) -> Detail:
        return self.results.details.get(index) or Detail()

    def _bad_case(self, place: int, index: int) -> BadCase:
        result, detail = self.bad[index], self._detail(index)
        has_run = self.has_run and result.verdict is not Verdict.UNKNOWN
        is_timed = has_run and self.results.timing_of(index) is not Timing.AT_MOST
        return {
            "case": index + 1,
            "line": self.file.cases.lines[index],
            "verdict": result.verdict.value,
            "expected": result.expected and legible(result.expected),
            "got": result.got and legible(result.got),
            "seconds": self.results.nanoseconds[index] / 1e9 if is_timed else None,
            "memory_mb": detail.memory_mb if has_run else None,
            "remark": result.reason,
            "stderr": detail.stderr,
            "why": self._why(result, in_full=place < MOST_IN_FULL),
        }

    def _why(self, result: Result, in_full: bool) -> str:
        remark, wanted, got = (result.reason or "").partition("\n")[0], result.expected, result.got
        if wanted is None or result.verdict in _UNJUDGED or (remark and got in (None, wanted)):
            return remark
        if got is None or (in_full and got != wanted):
            text = difference(wanted, got, self.rules)
        else:
            text = f"expected {quoted(wanted)}, got {quoted(got)}"
        return f"{text} ({remark})" if remark else text

    def _slowest(self) -> list[SlowCase]:
        times = self.results.nanoseconds
        return [
            SlowCase(
                case=index + 1,
                line=self.file.cases.lines[index],
                seconds=times[index] / 1e9,
                memory_mb=self._detail(index).memory_mb,
            )
            for index in heapq.nlargest(_SLOWEST, self.file.all, key=times.__getitem__)
        ]
