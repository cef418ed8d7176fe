"""Reads problems and samples into temporary files, in the form in which they are stored.

Nothing is kept in memory for a sample or for a problem without samples, but 16 bytes of digest.
"""

from __future__ import annotations

import hashlib
import json
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from casemill_core.grading.values import dumps
from casemill_core.problems.datasets.fields import id_in
from casemill_core.problems.datasets.json_text import BrokenRecordError
from casemill_core.problems.datasets.layouts import Layout, Reading, layout_of, read_problem
from casemill_core.problems.datasets.records import Record, RecordFile
from casemill_core.problems.datasets.samples import (
    StoredSample,
    code_of,
    each_sample,
    language_called,
    problem_id,
)
from solvers.batch import Batch
from solvers.errors import InputError

#: The two files of a stored data set: its problems with their tests, and a `Listed` on each line.
PROBLEMS_FILE, INDEX_FILE = "problems", "index"

_BATCH_BYTES = 128 << 10
_BATCH_CASES = 1024


class Listed(NamedTuple):
    """What must be known of a stored problem to make a job."""

    id: str
    offset: int
    language: str | None
    has_checker: bool


@dataclass
class Contents:
    """What a file of problems held. The limits are the lowest that any problem has."""

    layout: Layout
    problems: int = 0
    tests: int = 0
    has_code: bool = False
    seconds: float = math.inf
    memory_mb: float = math.inf


class Samples:
    """A job's samples, in their order. Messages call their file `name`. `spool` is empty."""

    def __init__(self, name: str, spool: IO[bytes]) -> None:
        self.name = name
        self.count = 0
        #: For each problem, the line of its first sample in each language, which may be "".
        self.problems: dict[str, dict[str, int]] = {}
        self._spool = spool
        self._seen = _Seen()
        self._bytes = 0
        self._placed: dict[tuple[str, str], tuple[int, str]] = {}

    def read(self, file: RecordFile, layout: Layout) -> None:
        """Raises InputError."""

        def take(line: int, record: Record) -> None:
            problem = problem_id(record, layout)
            for sample in each_sample(record):
                self.add(line, problem, sample)
                file.require_room(self._bytes)

        file.read(take, whole=True)
        if not self.count:
            raise InputError("the file has no samples", file=file.name)

    def add(self, line: int, problem: str, record: Record) -> None:
        word = record.get("language") or ""
        language = word and language_called(str(word))
        self.count += 1
        self.problems.setdefault(problem, {}).setdefault(language, line)
        same_as = self._seen.earlier(ascii((problem, language, *code_of(record))), self.count)
        spooled = f"{line}\t{problem}\t{language}\t{same_as}\t{dumps(record)}\n"
        self._bytes += self._spool.write(spooled.encode())

    def place(self, index: Iterable[bytes], language: str | None) -> set[str]:
        """Find each one's problem in the lines of an index. Returns the languages that they need.

        `language` is for those that name none. Raises InputError.
        """
        needed = set()
        for listed in (Listed(*json.loads(line)) for line in index):
            for own, line in self.problems.get(listed.id, {}).items():
                try:
                    chosen = own or language_called(language or listed.language or "python")
                except BrokenRecordError as error:
                    raise InputError(str(error), file=self.name, line=line) from None
                self._placed[listed.id, own] = listed.offset, chosen
                needed |= {chosen, "python"} if listed.has_checker else {chosen}
        for problem, lines in self.problems.items():
            own, line = next(iter(lines.items()))
            if (problem, own) not in self._placed:
                raise InputError(f"no problem has the id {problem!r}", file=self.name, line=line)
        return needed

    def batches(self) -> Iterator[Batch]:
        """The job's cases, once they are placed."""
        self._spool.seek(0)
        first = 1
        while lines := self._spool.readlines(_BATCH_BYTES):
            cases = map(self._case, lines)
            while batch := Batch.of(first, islice(cases, _BATCH_CASES)):
                yield batch
                first += len(batch)

    def _case(self, spooled: bytes) -> tuple[int, bytes]:
        line, problem, own, same_as, data = spooled[:-1].split(b"\t")
        offset, language = self._placed[problem.decode(), own.decode()]
        return int(line), StoredSample(offset, int(same_as), language, data).to_bytes()


def stage(
    file: RecordFile, folder: Path, samples: Samples | None = None, given: RecordFile | None = None
) -> Contents:
    """Write the two files of a stored data set into `folder`. Raises InputError.

    With `samples`, only their problems are kept. They are read from the file that is `given`,
    or else they are the problems' own solutions.
    """
    found: Contents | None = None
    seen = _Seen()

    def is_wanted(line: int, layout: Layout, reading: Reading) -> bool:
        id = reading.problem.id
        if samples and not given:
            for solution in reading.solutions:
                samples.add(line, id, {layout.id_field: id, **solution})
        return samples is None or id in samples.problems

    def take(line: int, record: Record) -> None:
        nonlocal found
        if found is None:
            found = Contents(layout_of(record))
            if samples and given:
                samples.read(given, found.layout)
        layout = found.layout
        id = str(found.problems)
        if layout.name != "apps" or layout.id_field in record:
            id = id_in(record, layout.id_field)
        if earlier := seen.earlier(id, line):
            raise BrokenRecordError(f"the problem on line {earlier:,} has the id {id!r} too")
        problem, tests, _ = reading = read_problem(layout, record, id)
        found.problems += 1
        if not is_wanted(line, layout, reading):
            # In a published set, an odd problem is nothing that its user could mend.
            deque(tests if layout.name == "casemill" else (), maxlen=0)
            return
        offset, count = problem.store(tests, stored)
        file.require_room(offset)
        listed = Listed(id, offset, problem.language, problem.checker is not None)
        index.write(json.dumps(listed) + "\n")
        found.tests += count
        found.has_code |= problem.kind == "code" or listed.has_checker
        found.seconds = min(found.seconds, problem.limits.seconds or math.inf)
        found.memory_mb = min(found.memory_mb, problem.limits.memory_mb or math.inf)

    with (folder / PROBLEMS_FILE).open("wb") as stored, (folder / INDEX_FILE).open("w") as index:
        file.read(take)
    if found is None:
        raise InputError("the file has no problems", file=file.name)
    if samples and not samples.count:
        hint = "Give a file of samples after it."
        raise InputError("its problems have no solutions of their own", file=file.name, hint=hint)
    return found


class _Seen:
    """Texts, each with a number. A dictionary of a million would take ten times the memory."""

    def __init__(self) -> None:
        self._buckets: defaultdict[bytes, bytearray] = defaultdict(bytearray)

    def earlier(self, text: str, number: int) -> int:
        """The number that the text came with before, or else 0."""
        digest = hashlib.sha256(text.encode()).digest()
        bucket, key = self._buckets[digest[:2]], digest[2:14]
        if (at := bucket.find(key)) >= 0:
            return int.from_bytes(bucket[at + len(key) : at + len(key) + 4])
        bucket += key + number.to_bytes(4)
        return 0
