"""Runs one program on whole test files, and gives each a verdict."""

from __future__ import annotations

import codecs
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from solvers.batch import Batch, Detail, Results
from solvers.errors import InputError
from solvers.execution.program import Program
from solvers.execution.text import as_text
from solvers.judging.answers.checkers import Checker, FileVerdict, judge_file
from solvers.judging.files import NamedFile
from solvers.judging.verdict import Verdict
from solvers.limits import NO_LIMITS, Limits
from solvers.testsets.entries import Entry

# An output is not stored, or a hundred programs would store a hundred copies of the answers.
_KEPT_BYTES = 100
_SPARE_OUTPUT_BYTES = 16 << 20
_PACKED = (b"\x1f\x8b", codecs.BOM_UTF8)
_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True, kw_only=True)
class SuiteRunner:
    """A Solver whose cases are entries. A test that is not accepted is a failed case.

    `checkers` gives those that must accept a test's output. With `failed_before`, which finds a
    failed test with a lower number, the tests after a failure are skipped.
    """

    program: Program
    folder: Path
    checkers: Callable[[Entry], Sequence[Checker]]
    output_mb: float | None = None
    failed_before: Callable[[int], bool] | None = None

    keeps_own_limits = True
    start_up_seconds = 0.0

    def prepare(self) -> None:
        """The program is built already."""

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        results, deadline = Results(), time.monotonic() + budget
        stopped = self.failed_before is not None and self.failed_before(batch.first)
        for entry in map(Entry.from_bytes, batch):
            if stopped:
                results.add(None, 0, SKIPPED)
                continue
            if results and time.monotonic() > deadline:
                break
            try:
                self._run(entry, limits, results)
            except InputError as error:
                results.add(None, 0, Detail(str(error), Verdict.JUDGE_ERROR))
            stopped = self.failed_before is not None and results.answers[-1] is None
        return results

    def _run(self, entry: Entry, limits: Limits, results: Results) -> None:
        given, answer = self._input(entry), self._answer(entry)
        most = 4 * len(answer) + _SPARE_OUTPUT_BYTES
        run = self.program.given(*entry.arguments).run(
            given if isinstance(given, Path) else [given],
            limits,
            int(self.output_mb * 2**20) if self.output_mb else most,
        )
        detail = run.detail
        if detail.error is None:
            found = self._verdict(entry, given, run.output, answer)
            if found.verdict is not Verdict.ACCEPTED:
                why = found.why or "the checker refuses the output"
                if run.written:
                    why += f"; it wrote {', '.join(run.written)} instead of printing"
                detail = replace(detail, error=why, verdict=found.verdict, expected=found.refusal)
        if detail.error is None:
            results.add(_start_of(run.output), run.nanoseconds, replace(detail, stderr=None))
        else:
            results.add(None, run.nanoseconds, detail)

    def _verdict(
        self, entry: Entry, given: bytes | Path, output: bytes, answer: bytes
    ) -> FileVerdict:
        for checker in self.checkers(entry):
            found = judge_file(checker, given, output, answer)
            if found.verdict is not Verdict.ACCEPTED:
                return found
        return FileVerdict(Verdict.ACCEPTED)

    def _input(self, entry: Entry) -> bytes | Path:
        """The file itself, unless it has gzip or a byte order mark to undo."""
        path = self.folder / entry.file
        with path.open("rb", buffering=0) as stream:
            is_plain = not stream.read(3).startswith(_PACKED)
        return path if is_plain else NamedFile(entry.file, path).read(raw=True)

    def _answer(self, entry: Entry) -> bytes:
        if entry.answer is None:
            return b""
        file = NamedFile(entry.answer, self.folder / entry.answer)
        text = file.path.read_bytes()
        if text.startswith(_PACKED + _WIDE):
            return file.read(raw=not text.startswith(_WIDE))
        return text


SKIPPED = Detail("was left out, since an earlier test failed", Verdict.SKIPPED)


def _start_of(output: bytes) -> str:
    return as_text(output[:_KEPT_BYTES]).rstrip() + ("..." if len(output) > _KEPT_BYTES else "")
