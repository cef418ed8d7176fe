"""Grades files of samples in this process, with no job."""

import io
import json
import tempfile
from pathlib import Path

from casemill_core.execution.sandboxes.confined import Confined
from casemill_core.options import Options
from casemill_core.problems.datasets.records import RecordFile
from casemill_core.problems.datasets.runner import SampleRunner
from casemill_core.problems.datasets.samples import StoredSample
from casemill_core.problems.datasets.staging import INDEX_FILE, PROBLEMS_FILE, Samples, stage

DATA = Path(__file__).parents[2] / "data" / "datasets"

SANDBOX = Confined()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def file_of(content, name):
    if isinstance(content, Path):
        content = content.read_bytes()
    return RecordFile(
        io.BytesIO(content if isinstance(content, bytes) else json_lines(content)), name
    )


def staged(folder, problems, samples=None, language=None):
    kept = Samples("samples", io.BytesIO())
    given = None if samples is None else file_of(samples, "samples")
    stage(file_of(problems, "problems"), folder, kept, given)
    kept.place((folder / INDEX_FILE).read_bytes().splitlines(), language)
    return [StoredSample.from_bytes(case) for batch in kept.batches() for case in batch]


def graded(problems, samples=None, **options):
    """Each sample's record and Result."""
    with tempfile.TemporaryDirectory() as folder:
        stored = staged(Path(folder), problems, samples)
        runner = SampleRunner(Path(folder, PROBLEMS_FILE), SANDBOX, Options(**options))
        return [(sample.record(), runner.grade(sample)) for sample in stored]


def result_of(problem, code, field="code", language=None, **options):
    name = next(key for key in problem if key.endswith(("id", "name")))
    sample = {name: problem[name], field: code, "language": language}
    return graded([problem], [sample], **options)[0][1]
