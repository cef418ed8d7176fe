"""Plans the job of a program on a file whose format is unknown. In doubt, the file is one case."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from casemill_core.execution.executable import Executable, Outcome
from casemill_core.formats.inference import infer
from casemill_core.formats.text_format import ONE_CASE, TextFormat
from casemill_core.solver import Cost
from casemill_core.solving import remarks
from casemill_core.solving.isolation import IsolatedSolver
from casemill_core.solving.own_bytes import own_bytes_of
from casemill_core.solving.probes import Probes, UnsplittableError
from casemill_core.solving.solvers import program_solver
from casemill_core.solving.split_file import SplitFile
from casemill_core.solving.split_trial import NoCasePassesError, SplitTrial
from solvers.batch import Batch, Results
from solvers.errors import InputError, printable
from solvers.limits import NO_LIMITS, Limits

_MOST_FORMATS = 3
#: No further format is tried once this long has gone into others.
_TRYING_SECONDS = 3
#: How long a probe may take before the plain run races it, for a sure format and an unsure one.
_PATIENCE, _LESS_PATIENCE = 5, 1


@dataclass(frozen=True)
class Plan:
    """`known` has the results that the planning gave, each with the number of its first case.

    Without a `cost`, each case gets a process.
    """

    format: TextFormat
    total: int
    batches: Iterable[Batch]
    cost: Cost | None = None
    known: list[tuple[int, Results]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def has_solved_all(self) -> bool:
        """Whether every case has an answer already, on which nothing was remarked."""
        found = [results for _, results in self.known]
        is_clean = not any(each.remarks or None in each.answers for each in found)
        return is_clean and sum(map(len, found)) == self.total

    def carry_out(
        self, program: Executable, limits: Limits = NO_LIMITS
    ) -> Iterator[tuple[Batch, Results]]:
        """Solve every case here and in order, without a queue."""
        solver = program_solver(program, self.format, self.cost)
        known = dict(self.known)
        cases = _joined(list(self.batches))
        start = 0
        while start < len(cases):
            stop = min((first - 1 for first in known if first > start), default=len(cases))
            results = known.get(start + 1) or solver.solve_batch(cases.part(start, stop), limits)
            yield cases.part(start, start + len(results)), results
            start += len(results)


def plan_file(
    program: Executable,
    file: Path,
    name: str,
    limits: Limits,
    *,
    isolate: bool,
    slots: int,
    answers: Path | None = None,
) -> Plan:
    """`slots` is how many programs may run at once. Raises InputError for an unreadable file."""
    notes: list[str] = []
    with own_bytes_of(file, name, notes.append) as path:
        try:
            plan = _Planner(program, path, name, limits, isolate, slots).plan(answers)
        except UnsplittableError as error:
            plan = one_case_plan(path, name, error.reason)
            if error.plain and error.plain.nanoseconds / 1e9 <= (limits.seconds or float("inf")):
                results = IsolatedSolver(program, ONE_CASE).record(error.plain, Results())
                plan.known.append((1, results))
    return replace(plan, remarks=[*plan.remarks, *notes])


def one_case_plan(file: Path, name: str, reason: str) -> Plan:
    whole = Batch.of(1, [(1, file.read_bytes())])
    return Plan(ONE_CASE, 1, [whole], remarks=[remarks.one_case(name, reason)])


@dataclass(frozen=True)
class _Planner:
    program: Executable
    path: Path
    name: str
    limits: Limits
    isolate: bool
    slots: int

    def plan(self, answers: Path | None) -> Plan:
        """By the first format that the program confirms. Raises UnsplittableError."""
        inference = infer(self.path, answers)
        unsure = f"its format is unsure ({inference.reason})"
        refusals: list[UnsplittableError] = []
        deadline = time.monotonic() + _TRYING_SECONDS
        for rank, format in enumerate(inference.candidates[:_MOST_FORMATS]):
            is_sure = inference.sure and rank == 0
            try:
                return self._try(self._split(format), None if is_sure else unsure)
            except UnsplittableError as error:
                refusals.append(error)
                # Another way to cut the file cannot make a sure format's cases independent.
                if is_sure or time.monotonic() > deadline:
                    break
        if not refusals:
            raise UnsplittableError(inference.reason or "no format fits it")
        reason = refusals[0].reason
        if not inference.sure and reason != unsure:
            reason = f"{unsure}, and {reason}"
        plain = next((each.plain for each in refusals if each.plain), None)
        raise UnsplittableError(reason, plain)

    def _split(self, format: TextFormat) -> SplitFile:
        if format.framing.kind == "one":
            raise UnsplittableError("it seems to hold only one")
        try:
            file = SplitFile(self.path, self.name, format)
        except InputError as error:
            place = f"line {error.line:,}: " if error.line else ""
            raise UnsplittableError(place + error.reason) from None
        if len(file) < 2:
            raise UnsplittableError("it holds only one" if len(file) else "it holds none")
        return file

    def _try(self, file: SplitFile, doubt: str | None) -> Plan:
        try:
            return self._probe(file, doubt, self.limits, share=not self.isolate)
        except NoCasePassesError:
            # The job will fail each case on its own, so that `retry` can raise the limit.
            seconds, memory_mb = self.limits.seconds, self.limits.memory_mb
            wider = Limits(seconds and 1 + 4 * seconds, memory_mb and 256 + 4 * memory_mb)
            return replace(self._probe(file, doubt, wider, share=False), known=[])

    def _probe(self, file: SplitFile, doubt: str | None, limits: Limits, *, share: bool) -> Plan:
        patience = _LESS_PATIENCE if doubt else _PATIENCE
        with closing(Probes(self.program, self.path, file, limits, self.slots, patience)) as probes:
            format, cost, groups, crash = SplitTrial(probes, doubt, share=share).findings()
        known = _known(IsolatedSolver(self.program, format), probes.runs, groups)
        said = [remarks.found(self.name, len(file), format)]
        if crash:
            said.append(printable(f"{self.name}: note: on the whole file the solver {crash}"))
        return Plan(format, len(file), file.batches(), None if self.isolate else cost, known, said)


def _joined(batches: list[Batch]) -> Batch:
    cases = (case for batch in batches for case in zip(batch.lines, batch, strict=True))
    return Batch.of(1, cases, batches[0].preamble)


def _known(
    solver: IsolatedSolver, alone: dict[int, Outcome], groups: dict[int, Results]
) -> list[tuple[int, Results]]:
    known = dict(groups)
    for index, run in alone.items():
        if not any(0 <= index - start < len(results) for start, results in groups.items()):
            known[index] = solver.record(run, Results())
    return [(index + 1, known[index]) for index in sorted(known)]
