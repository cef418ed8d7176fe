"""What programs are judged on: tests from a disk, from a request or from a published name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casemill.errors import BadProblemError, ForbiddenError, NotFoundError, UsageError
from casemill.service import publishing
from casemill.service.published_packs import pack_ref
from casemill_core.bundles import Bundle, BundleLimits
from casemill_core.execution.program import Program
from casemill_core.file_names import PACK_FILE
from casemill_core.file_tree import MAX_DEPTH, MAX_ENTRIES, FileTree
from casemill_core.problems.entries import Entry
from casemill_core.problems.suite import Suite, read_suite
from db.database import Database
from db.jobs import JobRow
from db.problems import Publication
from solvers.batch import Batch
from solvers.errors import printable
from worker import output
from worker.spec import CodeRef, Spec

if TYPE_CHECKING:
    from casemill_core.problems.packs.pack import Pack


@dataclass(frozen=True, kw_only=True)
class ProblemTests:
    """Tests, and all that decides whether an output is right."""

    name: str
    suite: Suite
    #: The files of a request, or the digest of published ones. Their code needs the sandbox.
    upload: Bundle | str | None = None
    #: A pack's, as data.
    format: Mapping[str, Any] | None = None
    rules: Mapping[str, Any] = field(default_factory=dict)
    #: The pack, if its checker or its interactor is to judge.
    pack: CodeRef | None = None
    #: The pack on this machine that the tests are of.
    local_pack: Pack | None = None
    #: Of published tests. `judges` are the checker and the interactor that came with them.
    publication: Publication | None = None
    judges: Mapping[str, Program] = field(default_factory=dict)
    _bundles: list[Bundle] = field(default_factory=list)

    @cached_property
    def cases(self) -> Batch:
        return Batch.of(1, ((1, entry.to_bytes()) for entry in self.suite.entries))

    def bundle(self, max_bytes: int) -> Bundle:
        """The files that judging needs, read once for all programs."""
        if not self._bundles:
            self._bundles.append(self.suite.bundle(BundleLimits(max_bytes, MAX_ENTRIES, MAX_DEPTH)))
        return self._bundles[0]


def of_tree(tree: FileTree, *, has_checker: bool) -> ProblemTests:
    """A folder or zip that this user named on this machine."""
    return ProblemTests(name=tree.name, suite=read_suite(tree, has_checker=has_checker))


def of_pack(pack: Pack, shown: str, *, has_checker: bool) -> ProblemTests:
    """Without `tests`, those anywhere in the pack's folder, which messages call `shown`."""
    manifest = pack.manifest
    folder = manifest.tests or manifest.folder
    tree = FileTree.of_folder(folder, str(Path(shown, folder.relative_to(manifest.folder))))
    judges = bool(manifest.interactor or (manifest.checker and not has_checker))
    return ProblemTests(
        name=pack.name,
        suite=read_suite(tree, has_checker=has_checker or judges),
        format=manifest.format.to_data(),
        rules=manifest.rules,
        pack=CodeRef(pack.name, pack.version) if judges else None,
        local_pack=pack,
    )


def of_upload(bundle: Bundle, label: str, *, has_checker: bool) -> ProblemTests:
    details = publishing.describe(bundle, label)[0] if PACK_FILE in bundle.files else {}
    return _uploaded(bundle.tree(label), bundle, details, has_checker)


def of_name(database: Database, name: str, *, has_checker: bool) -> ProblemTests:
    if (found := publishing.find(database, name)) is None:
        raise NotFoundError(f"{printable(name, 200)}: is no folder, zip or published name")
    if found.details["kind"] == "dataset":
        raise UsageError(f"{name} is a data set; run samples on it with `casemill eval`")
    tree = publishing.stored_tree(database, found.bundle, name)
    judges = publishing.stored_judges(tree, found.details)
    tests = _uploaded(tree, found.bundle, found.details, has_checker or bool(judges))
    # Remarks name files that may be secret, and the publisher has had them.
    suite, rules = replace(tests.suite, remarks=[]), found.details.get("options", {})
    return replace(
        tests, suite=suite, rules={**tests.rules, **rules}, publication=found, judges=judges
    )


def of_job(database: Database, job: JobRow, spec: Spec, *, has_checker: bool) -> ProblemTests:
    """The tests and rules of an earlier judging, which need not be sent again."""
    found = publishing.find(database, job.problem) if job.secret or job.edition else None
    if found and found.is_of(job):
        return of_name(database, job.problem, has_checker=has_checker)
    if job.secret:
        raise ForbiddenError(f"the tests of job {job.id} are no longer published as {job.problem}")
    if spec.tests is None or (spec.problem and not spec.problem.bundle):
        raise UsageError(f"job {job.id} is no judging whose tests and rules are all stored")
    if has_checker != bool(spec.checker or (spec.interactor and not spec.package)):
        raise UsageError(f"job {job.id} had {'no' if has_checker else 'a'} checker; so must this")
    if spec.package:
        tree = publishing.stored_tree(database, spec.tests, job.problem)
        suite = read_suite(tree, has_checker=has_checker)
    else:
        stored = (case for each in output.batches(database, job.key, 1, job.total) for case in each)
        suite = Suite(FileTree(job.problem), list(map(Entry.from_bytes, stored)), [])
    return ProblemTests(
        name=job.problem,
        suite=suite,
        upload=spec.tests,
        format=spec.format,
        rules=spec.rules.to_data(),
        pack=spec.problem,
    )


def _uploaded(
    tree: FileTree, upload: Bundle | str, details: Mapping[str, Any], has_checker: bool
) -> ProblemTests:
    if details.get("kind") != "pack":
        return ProblemTests(
            name=tree.name, suite=read_suite(tree, has_checker=has_checker), upload=upload
        )
    # A pack that is sent along may have its tests anywhere, as one on the disk may.
    if not details["tests"] and isinstance(upload, str):
        raise BadProblemError(f"{tree.name} has no tests; set `tests` in its problem.toml")
    digest = upload if isinstance(upload, str) else upload.digest
    judges = details.get("has_interactor") or (details["has_checker"] and not has_checker)
    return ProblemTests(
        name=tree.name,
        suite=read_suite(tree, details.get("tests_folder", ""), has_checker=has_checker or judges),
        upload=upload,
        format=details["format"],
        rules=details["rules"],
        pack=pack_ref(details["name"], digest, details) if judges else None,
    )
