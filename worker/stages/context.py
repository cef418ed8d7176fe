"""A job as one pool child sees it: its spec, its code, and its stored files and results."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

from casemill_core.formats.file_bytes import FileBytes
from casemill_core.problems.packs.base import BasePack, as_pack, format_of
from db import attachments, cases
from db.attachments import Attachment
from db.database import Database
from db.errors import JobGoneError
from db.schema import TIMINGS
from db.tasks import JobInfo
from solvers.batch import Batch, Detail, Results, Timing
from solvers.limits import Limits
from solvers.problem import Problem
from worker import output
from worker.catalog import Catalog
from worker.spec import Spec

if TYPE_CHECKING:
    from casemill_core.execution.cache import HeldFolder
    from casemill_core.execution.executable import Executable
    from casemill_core.formats.format import Format
    from casemill_core.solver import Solver


@dataclass
class JobContext:
    """Kept from task to task while the job's spec and limits stay the same.

    `countdown` has the worker kill this process in so many seconds; None calls that off.
    """

    database: Database
    catalog: Catalog
    key: int
    info: JobInfo
    spec: Spec
    slots: int
    countdown: Callable[[float | None], None]
    #: What answers the job's cases here, once it is prepared.
    solver: Solver | None = None
    #: If that failed: when it may be tried again, and the error.
    broken: tuple[float, str] | None = None
    _files: dict[Attachment, FileBytes] = field(default_factory=dict)
    _bundles: dict[str, HeldFolder] = field(default_factory=dict)

    @property
    def limits(self) -> Limits:
        return Limits(self.info.time_limit, self.info.memory_limit)

    @cached_property
    def problem(self) -> Problem | None:
        return self.catalog.problem(self.spec.problem) if self.spec.problem else None

    @property
    def pack(self) -> BasePack | None:
        return as_pack(self.problem)

    @property
    def shares_process(self) -> bool:
        can_share = self.pack.share if self.pack else bool(self.spec.solver)
        return can_share and not self.spec.options.isolate

    @cached_property
    def format(self) -> Format:
        format = format_of(self.problem) if self.problem else self.spec.text_format()
        assert format, "the split stage comes first"
        return format

    def helper(self, role: Literal["checker", "interactor"]) -> Executable | None:
        """The job's own, or else its pack's. Raises BuildError."""
        if ref := getattr(self.spec, role):
            return self.catalog.program(ref)
        # It reads what the program printed, so it is confined if the program is.
        sandbox = self.catalog.confinement(self.spec.program) if self.spec.program else None
        return self.pack.helper(role, sandbox) if self.pack else None

    @cached_property
    def preamble(self) -> bytes:
        return output.preamble(self.database, self.key) if self.spec.format else b""

    def reference_program(self) -> Executable:
        """The job's solver, where that is a program. Raises BuildError."""
        if self.spec.solver:
            return self.catalog.program(self.spec.solver)
        assert self.pack
        return self.pack.program()

    def has_failed_cases(self) -> bool:
        return bool(cases.in_order(self.database, self.key, "failed", 0, 1))

    def bundle(self, digest: str) -> Path:
        """The folder of one of the job's bundles, which stays until `close`."""
        from worker.bundle_cache import bundle_folder

        if digest not in self._bundles:
            self._bundles[digest] = bundle_folder(self.database, digest)
        return self._bundles[digest].path

    def close(self) -> None:
        self._bundles.clear()
        self._files.clear()

    def whole_input(self) -> FileBytes:
        """The file as it was given or, where only its cases are stored, as they write it."""
        if self.problem and Attachment.INPUT not in self._files:
            pieces = self.format.write(self.cases(), self.info.total, self.preamble)
            self._files[Attachment.INPUT] = FileBytes.of(pieces)
        return self.file(Attachment.INPUT)

    def file(self, name: Attachment) -> FileBytes:
        if name not in self._files:
            self._files[name] = FileBytes.of(attachments.read(self.database, self.key, name))
        return self._files[name]

    def cases(self, last: int | None = None) -> Batch:
        """As one batch. Its data is in a temporary file, since it may not fit in memory."""
        offsets, lines = array("q", [0]), array("q")

        def data() -> Iterable[bytes]:
            stop = self.info.total if last is None else last
            for batch in output.batches(self.database, self.key, 1, stop):
                offsets.extend(map(offsets[-1].__add__, batch.offsets[1:]))
                lines.extend(batch.lines)
                yield batch.data

        # Slices are all that a batch takes of its data.
        return Batch(1, cast("bytes", FileBytes.of(data())), offsets, lines, self.preamble)

    def results(self, last: int | None = None) -> Results:
        """The stored results of cases that have all ended."""
        last = self.info.total if last is None else last
        results = Results()
        for case in cases.of_range(self.database, self.key, 1, last):
            results.add(case.answer, case.nanoseconds or 0, _detail(case))
        if len(results) != last:
            raise JobGoneError
        return results


def _detail(case: cases.Case) -> Detail | None:
    cpu = case.cpu_nanoseconds
    fields = (
        *(case.error, case.verdict, case.expected, case.memory_mb, case.stderr),
        None if cpu is None or cpu < 0 else cpu / 1e9,
        Timing(TIMINGS[case.timing]) if case.timing else None,
        *(case.score, case.feedback),
    )
    return None if fields.count(None) == len(fields) else Detail(*fields)
