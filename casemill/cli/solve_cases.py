"""`solve` where cases can fail: each is solved for a result of its own."""

import sys
from collections.abc import Iterable, Iterator
from typing import cast

from casemill.cli.text import note, note_lines
from casemill.errors import JobFailedError
from casemill_core.formats.format import Format
from casemill_core.problems.packs.base import as_pack, format_of, solver_of
from solvers.batch import Batch, Results
from solvers.problem import Problem

_FAILURES_SHOWN = 10


class CaseOutput:
    """Sets out the results of neighbouring batches, and reports the cases that failed."""

    def __init__(self, format: Format, name: str, total: int = 0) -> None:
        self.total = total
        self._format = format
        self._name = name
        self._failed = 0
        self._said: set[str] = set()

    def add(self, batch: Batch, results: Results) -> bytes:
        self.total += len(results)
        self.say(results.remarks)
        for index, detail in sorted(results.details.items()):
            if detail.error is not None:
                self._failed += 1
                if self._failed <= _FAILURES_SHOWN:
                    place = f"{self._name}:{batch.lines[index]}"
                    note(f"{place}: case {batch.first + index}: {detail.error}")
        answers = cast("list[str]", results.answers)
        return b"" if self._failed else self._format.output(answers, batch.first, sys.maxsize)

    def end(self) -> bytes:
        if self._failed:
            failed = f"{self._failed:,} of {self.total:,} cases failed"
            raise JobFailedError(f"{failed}, so there is no output")
        return self._format.output([], self.total + 1, self.total)

    def say(self, remarks: Iterable[str]) -> None:
        for remark in remarks:
            if remark not in self._said:
                note_lines(remark)
            self._said.add(remark)


def problem_output(
    problem: Problem, batches: Iterable[Batch], name: str, done: int, *, isolate: bool
) -> Iterator[bytes]:
    """The output of the batches that follow `done` cases. Raises JobFailedError."""
    solver, pack = solver_of(problem, isolate), as_pack(problem)
    output = CaseOutput(format_of(problem), name, done)
    first: tuple[Batch, Results] | None = None
    for batch in batches:
        results = solver.solve_batch(batch)
        first = first or (batch, results)
        yield output.add(batch, results)
    ending = output.end()
    if pack and pack.has_program and first:
        output.say(pack.audit(*first, output.total))
    yield ending
