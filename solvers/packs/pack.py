"""A problem that a folder defines."""

from __future__ import annotations

import io
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path

from solvers.batch import Batch, Detail, Results
from solvers.errors import BuildError, InputError, ProblemError, SolversError
from solvers.execution.program import Program
from solvers.execution.text import as_text
from solvers.formats.grammar import Grammar
from solvers.formats.scanner import MAX_CASE_BYTES
from solvers.formats.splitter import Splitter
from solvers.limits import NO_LIMITS, Limits
from solvers.packs.build import build_once, fingerprint
from solvers.packs.function import Function
from solvers.packs.manifest import read_manifest
from solvers.problem import Problem
from solvers.source import Source

_BATCH_CASES = 32
_BATCH_BYTES = 1 << 20
_GENERATOR_LIMITS = Limits(seconds=60)


class Pack(Problem):
    """Raises ProblemError for a bad problem.toml. Nothing is built or run until it is needed."""

    def __init__(self, folder: Path) -> None:
        self.manifest = manifest = read_manifest(Path(folder))
        self.name = manifest.name
        self.title = manifest.title
        self.version = manifest.version
        self.can_solve = bool(manifest.command or manifest.python)
        self.keeps_own_limits = manifest.command is not None
        self._function: Function | None = None
        self._prepared_with: object = None

    def read(self, source: Source) -> Iterator[Batch]:
        first, size = 1, 0
        held: list[tuple[int, bytes]] = []
        for line, case in Splitter(source, Grammar.of(self.manifest.framing, self.manifest.layout)):
            if held and (len(held) == _BATCH_CASES or size + len(case) > _BATCH_BYTES):
                yield Batch.of(first, held)
                first, size, held = first + len(held), 0, []
            held.append((line, case))
            size += len(case)
        if held:
            yield Batch.of(first, held)

    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        return self.manifest.framing.write(cases, count)

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        return self.manifest.style.join(answers, first)

    def describe(self) -> dict[str, str]:
        framing, style = self.manifest.framing, self.manifest.style
        return {
            "kind": "pack",
            "version": self.version,
            "cases": str(framing),
            "label": style.label,
            "separator": style.separator,
            **({"parted": "yes"} if framing.parted else {}),
        }

    def prepare(self) -> None:
        manifest = self.manifest
        words = manifest.command.words if manifest.command else ()
        # Checked each time, lest a solver that was edited meanwhile answer for this version.
        if self._prepared_with == fingerprint(manifest.folder, words):
            return
        self._require_unchanged()
        build_once(manifest)
        if manifest.command:
            manifest.command.require()
        if manifest.python:
            self._function = Function(manifest, *manifest.python)
        self._prepared_with = fingerprint(manifest.folder, words)

    def solve(self, case: bytes) -> str:
        if self._function is None:
            self._prepare_solver()
        if self._function is not None:
            return self.manifest.style.answer(self._function(case))
        results = self.solve_batch(Batch.of(1, [(1, case)]))
        if results.answers[0] is None:
            raise SolversError(f"the solver of {self.name} {results.details[0].error}")
        return results.answers[0]

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        results = Results()
        try:
            self._prepare_solver()
        except BuildError as error:
            for _ in batch:
                results.add(None, 0, Detail(str(error), "runtime-error"))
            return results
        if (command := self.manifest.command) is None:
            return super().solve_batch(batch, limits, budget)
        deadline = time.monotonic() + budget
        for case in batch:
            run = command.run(self.write([case], 1), limits)
            answer = None if run.detail.error else self.manifest.style.answer(as_text(run.output))
            results.add(answer, run.nanoseconds, run.detail)
            if time.monotonic() >= deadline:
                break
        return results

    def generate(
        self, cases: int, size: int, seed: int, family: str | None = None
    ) -> Iterator[bytes]:
        if family is not None:
            raise ProblemError(f"{self.name} has no families; leave out --family")
        if self.manifest.framing.kind == "one" and cases != 1:
            raise ProblemError(f"a file of {self.name} holds exactly one case; give --cases 1")
        return self.write(islice(self._generated_cases(size, seed), cases), cases)

    def _generated_cases(self, size: int, seed: int) -> Iterator[bytes]:
        """Cases without end: the generator runs again, on a derived seed, when more are wanted."""
        if (generator := self.manifest.generator) is None:
            raise ProblemError(f"{self.name} has no generator; set `generator` in problem.toml")
        build_once(self.manifest)
        seeds = ((seed + 1_000_003 * turn) % 2**31 if turn else seed for turn in count())
        return (case for s in seeds for case in self._run_generator(generator, s, size))

    def _run_generator(self, generator: Program, seed: int, size: int) -> list[bytes]:
        who = f"the generator of {self.name}, given seed {seed} and size {size},"
        run = generator.given(seed, size).run((), _GENERATOR_LIMITS, MAX_CASE_BYTES)
        if run.detail.error:
            raise ProblemError(f"{who} {run.failure()}")
        try:
            batches = list(self.read(Source(io.BytesIO(run.output), "<generator>")))
        except InputError as error:
            raise ProblemError(f"{who} did not print a whole, valid file:\n{error}") from None
        if not batches:
            raise ProblemError(f"{who} printed no case")
        return [case for batch in batches for case in batch]

    def _prepare_solver(self) -> None:
        if not self.can_solve:
            raise ProblemError(
                f"{self.name} has no solver; set `command` or `python` in problem.toml"
            )
        self.prepare()

    def _require_unchanged(self) -> None:
        try:
            unchanged = read_manifest(self.manifest.folder).version == self.version
        except ProblemError:
            unchanged = False
        if not unchanged:
            raise BuildError(f"the pack {self.name} was edited after this process loaded it")
