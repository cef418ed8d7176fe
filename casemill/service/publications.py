"""What a published problem tells those who solve it: its limits, rules and samples."""

import io

from casemill.records import PublicationRecord, SampleRecord
from casemill.service import judging, problem_tests, publishing
from casemill.service.problems import published_record
from casemill_core.execution.text import as_text
from casemill_core.options import Options
from casemill_core.problems.entries import Entry
from db import bundles
from db.database import Database
from db.jobs import JobRow
from db.problems import Publication
from solvers.source import Source

_MOST_SAMPLES = 20
_SAMPLE_BYTES = 16 << 10


def record(database: Database, name: str) -> PublicationRecord:
    if (found := publishing.find(database, name)) is None:
        raise publishing.not_published(name)
    options, entries = _own(database, found)
    rules = {key: value for key, value in options.given().items() if not key.endswith("_limit")}
    rules |= {role: file for role, (file, _) in found.details.get("judges", {}).items()}
    samples = [entry for entry in entries if entry.sample][:_MOST_SAMPLES]
    return {
        **published_record(found),
        "time_limit": options.time_limit,
        "memory_limit": options.memory_limit,
        "rules": rules,
        "options": found.details.get("options", {}),
        "open_tests": not found.is_secret,
        "samples": [_sample(database, found.bundle, entry) for entry in samples],
    }


def limits_for(database: Database, job: JobRow) -> Options:
    """The most that a member's retry may ask: the problem's, or the job's own if that is gone."""
    found = publishing.find(database, job.problem)
    if found and found.is_of(job) and job.kind == "judge":
        return _own(database, found)[0]
    return Options(time_limit=job.time_limit, memory_limit=job.memory_limit)


def _own(database: Database, found: Publication) -> tuple[Options, list[Entry]]:
    if found.details["kind"] == "dataset" or not found.details["tests"]:
        return Options(**found.details.get("options", {})), []
    tests = problem_tests.of_name(database, found.name, has_checker=False)
    return judging.options_of(tests), tests.suite.entries


def _sample(database: Database, bundle: str, test: Entry) -> SampleRecord:
    def start(path: str) -> bytes:
        packed = next((part.data for part in bundles.read(database, bundle, path)), b"")
        return Source(io.BytesIO(packed), path, raw=True).peek(_SAMPLE_BYTES + 1)

    given, answer = start(test.file), start(test.answer) if test.answer else b""
    return {
        "file": test.file,
        "input": as_text(given[:_SAMPLE_BYTES]),
        "answer": as_text(answer[:_SAMPLE_BYTES]) if test.answer else None,
        "whole": max(len(given), len(answer)) <= _SAMPLE_BYTES,
    }
