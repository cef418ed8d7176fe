"""A program that gets a process for each case."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from casemill_core.execution.executable import Executable, Outcome
from casemill_core.execution.text import MAX_ANSWER_BYTES
from casemill_core.formats.text_format import TextFormat
from casemill_core.solving import remarks
from casemill_core.solving.outputs import MAX_OUTPUT_BYTES, answer_alone
from solvers.batch import Batch, Results
from solvers.limits import NO_LIMITS, Allowance, Limits


@dataclass(frozen=True, slots=True)
class IsolatedSolver:
    program: Executable
    format: TextFormat
    keeps_own_limits: bool = True
    start_up_seconds: float = 0

    def prepare(self) -> None:
        self.program.require()

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        results = Results()
        allowance = Allowance(budget)
        for case in batch:
            self.record(self.run(case, batch.preamble, limits), results)
            if allowance.is_spent_after(results.answers[-1]):
                break
        return results

    def run(self, case: bytes, preamble: bytes, limits: Limits) -> Outcome:
        most = MAX_OUTPUT_BYTES if self.format.raw else MAX_ANSWER_BYTES
        return self.program.run(self.format.write([case], 1, preamble), limits, most)

    def record(self, run: Outcome, results: Results) -> Results:
        """Add the run of a one-case file to `results`."""
        detail = run.detail
        answer = None if detail.error else answer_alone(self.format, run.output)
        if answer is None and not detail.error:
            error = remarks.out_of_style(self.format.style)
            detail = replace(detail, error=error, verdict="runtime-error")
        results.add(answer, run.nanoseconds, detail)
        is_whole_file = self.format.raw and self.format.framing.kind == "one"
        if answer is not None and not run.output and (run.written or is_whole_file):
            remark = remarks.silence(run.written)
            results.remarks += [remark] * (remark not in results.remarks)
        return results
