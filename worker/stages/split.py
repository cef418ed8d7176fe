"""Storing the cases that a stage has found in a file, with the results that it has for them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace

from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.text_format import TextFormat
from db import stage_results
from db.attachments import PART_BYTES, Attachment, parts_of
from db.errors import JobGoneError
from db.stage_results import StageResult
from db.tasks import Lease
from solvers.batch import Batch, Results
from worker.batches import packed, regrouped, split
from worker.stages.context import JobContext
from worker.stages.results import stage_result_of
from worker.submission import Piece, in_commits

_BATCH_CASES, _BATCH_BYTES = 8192, 2 << 20


def store_found(
    job: JobContext, lease: Lease, file: CaseFile, results: Results, filed: FileBytes | None = None
) -> StageResult:
    """`results` are those of the first cases. The others get tasks. `filed` is a plain run's."""
    assert isinstance(file.format, TextFormat)
    cases, options, ranges = file.cases, job.spec.options, []

    def pieces() -> Iterator[Piece]:
        if cases.preamble:
            yield from parts_of(Attachment.PREAMBLE, [cases.preamble])
        if filed:
            chunks = (filed[at : at + PART_BYTES] for at in range(0, len(filed), PART_BYTES))
            yield from parts_of(Attachment.PRINTED, chunks)
        for span in _spans(cases, range(len(results))):
            # No task reads these, so they only point into the stored file.
            offsets, lines = (
                cases.offsets[span.start : span.stop + 1],
                cases.lines[span.start : span.stop],
            )
            yield packed(Batch(span.start + 1, b"", offsets, lines))
        rest = (cases.part(s.start, s.stop) for s in _spans(cases, file.all[len(results) :]))
        shared = not options.isolate
        for batch in split(regrouped(rest, shared=shared), options.cases_per_task, grouped=shared):
            ranges.append((batch.first, batch.first + len(batch) - 1))
            yield packed(batch)

    for number, commit in enumerate(in_commits(pieces())):
        if not stage_results.add_inputs(job.database, lease, commit, first=number == 0):
            raise JobGoneError
    return StageResult(
        remarks=results.remarks,
        spec=replace(job.spec, format=file.format.to_data()).to_data(),
        total=len(file),
        ranges=ranges,
        added=stage_result_of(lease, cases, results),
    )


def _spans(cases: Batch, span: range) -> Iterable[range]:
    """Batches of a bounded size. A larger case is one alone."""
    while span:
        fitting = bisect_right(cases.offsets, cases.offsets[span.start] + _BATCH_BYTES) - 1
        count = min(max(fitting - span.start, 1), _BATCH_CASES)
        yield span[:count]
        span = span[count:]
