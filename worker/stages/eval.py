"""The stages of a job whose cases are the samples of a data set."""

import json

from casemill_core.problems.datasets.runner import SampleRunner
from casemill_core.problems.datasets.staging import PROBLEMS_FILE
from casemill_core.problems.datasets.summary import Count, summary_of
from db import samples
from db.stage_results import StageResult
from db.tasks import Lease
from worker.stages.context import JobContext


def solver(job: JobContext) -> SampleRunner:
    spec = job.spec
    assert spec.tests and spec.program
    return SampleRunner(
        job.bundle(spec.tests) / PROBLEMS_FILE,
        job.catalog.sandbox(spec.program),
        spec.options,
        job.catalog.program(spec.checker) if spec.checker else None,
    )


def run_stage(job: JobContext, lease: Lease) -> StageResult:
    """The last one, which settles the samples that repeat others and then counts."""
    samples.settle_repeats(job.database, job.key)
    counts = map(Count._make, samples.counts(job.database, job.key))
    # While a sample has no verdict, any pass@k would be a guess.
    summary = summary_of(counts, () if job.has_failed_cases() else job.spec.options.k or (1,))
    return StageResult(refusals=summary.pop("refusals"), report=json.dumps(summary).encode())
