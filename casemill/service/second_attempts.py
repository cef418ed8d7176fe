"""What a second attempt needs of a job: what its owner sent, and whether a retry can help."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from casemill.error_mapping import public_errors, public_pieces
from casemill.service import output, publishing
from casemill.service.callers import Caller
from casemill.service.serializers import spec_of
from casemill_core.bundles import Bundle
from casemill_core.grading.result import Verdict
from casemill_core.options import ROLES
from db import attachments, bundles, verdicts
from db.attachments import Attachment
from db.database import Database
from db.jobs import JobRow
from db.schema import JobState
from worker.spec import CodeRef, Spec

# The same files give these errors again.
_LASTING_ERRORS = ("compile-error", "bad-input", "bad-problem", "outputs-differ")
_ACCIDENTS = {"failed", Verdict.JUDGE_ERROR}
_LIMITS = {Verdict.TIME_LIMIT, Verdict.MEMORY_LIMIT}


class Retry(NamedTuple):
    """Whether a retry can end otherwise: as the job is, or under higher limits."""

    as_is: bool = False
    with_limits: bool = False


class Code(NamedTuple):
    """A stored program. `sizes` has its files, the main one first."""

    name: str
    language: str | None
    sizes: dict[str, int]
    read: Callable[[str], Iterator[bytes]]

    @property
    def file_name(self) -> str:
        return next(iter(self.sizes)) if len(self.sizes) == 1 else f"{self.name}.zip"

    def as_file(self) -> Iterator[bytes]:
        """As a form sends it: its one file, or a zip."""
        if len(self.sizes) == 1:
            return self.read(self.file_name)
        packed = io.BytesIO()
        files = {path: b"".join(self.read(path)) for path in self.sizes}
        Bundle.from_mapping(files).write_zip(packed)
        return iter([packed.getvalue()])


class StoredFile(NamedTuple):
    name: str
    read: Callable[[], Iterator[bytes]]


class Submission(NamedTuple):
    """What the owner of a job sent, by the form's fields. A problem's own code is not part of it.

    `problem` is the installed or published name that they gave. `options` are left out where the
    problem's have changed since.
    """

    code: dict[str, Code]
    files: dict[str, StoredFile]
    problem: str | None
    options: dict[str, Any]

    @property
    def solution(self) -> Code | None:
        return self.code.get("program") or self.code.get("solver")


def submission(database: Database, job: JobRow) -> Submission:
    """Code that stayed on its user's machine, and an eval's files, are not stored as sent."""
    spec = spec_of(job)
    if job.kind == "eval":
        return Submission({}, {}, None, {})
    is_published = bool(job.secret or job.edition)
    refs = {role: getattr(spec, role) for role in (("program",) if is_published else ROLES)}
    if spec.package:
        refs.pop("interactor", None)
    code: dict[str, Code] = {
        role: stored
        for role, ref in refs.items()
        if ref and (stored := _code(database, ref, _own_files(job, spec, role)))
    }
    files = {role: StoredFile(each.file_name, each.as_file) for role, each in code.items()}
    options = spec.options.given()
    if job.kind != "judge":
        problem = spec.problem.name if spec.problem else None
        return Submission(code, files | _inputs(database, job, spec), problem, options)
    found = publishing.find(database, job.problem) if is_published else None
    if found is None:
        return Submission(code, files, None, options)
    return Submission(code, files, found.name, options if found.edition == job.edition else {})


def retry(database: Database, job: JobRow, caller: Caller) -> Retry:
    if job.queue is None or job.state not in (JobState.FAILED, JobState.CANCELLED):
        return Retry()
    if job.error:
        return Retry(as_is=job.error["code"] not in _LASTING_ERRORS)
    found = verdicts.count(database, job.id).keys()
    may_raise = caller.admin or not (job.secret or job.edition)
    has_limit = bool(job.time_limit or job.memory_limit)
    return Retry(
        as_is=job.state == JobState.CANCELLED or bool(found & _ACCIDENTS),
        with_limits=may_raise and has_limit and bool(found & {"failed", *_LIMITS}),
    )


def _own_files(job: JobRow, spec: Spec, role: str) -> Sequence[str] | None:
    """None for all. A package adds files to a program, and those are as secret as its tests."""
    if role != "program" or not spec.package:
        return None
    return () if spec.own_files is None and job.secret else spec.own_files


def _code(database: Database, ref: CodeRef, only: Sequence[str] | None) -> Code | None:
    if (digest := ref.bundle) is None:
        return None
    sizes = bundles.file_sizes(database, digest)
    paths = sorted(sizes if only is None else only, key=lambda path: (path != ref.name, path))

    def read(path: str) -> Iterator[bytes]:
        return public_pieces(part.data for part in bundles.read(database, digest, path))

    own = {path: sizes[path] for path in paths}
    return Code(ref.name, ref.language, own, read) if own else None


def _inputs(database: Database, job: JobRow, spec: Spec) -> dict[str, StoredFile]:
    """They are stored unpacked, and the input of a named problem only as its cases."""

    def read(which: Attachment) -> Iterator[bytes]:
        with public_errors():
            if which is Attachment.INPUT and spec.problem:
                yield from output.case_input(database, job, 1, job.total)
            else:
                yield from attachments.read(database, job.key, which)

    files = {"file": StoredFile(job.name.removesuffix(".gz"), partial(read, Attachment.INPUT))}
    if spec.expected:
        name = spec.expected.removesuffix(".gz")
        files["expect"] = StoredFile(name, partial(read, Attachment.EXPECTED))
    return files
