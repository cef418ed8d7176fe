"""Published packs, test sets and packages. Nothing here builds, imports or runs them."""

from __future__ import annotations

import hashlib
import io
import json
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from casemill.errors import BadProblemError, NotFoundError, UsageError
from casemill.publishable import NewProblem, is_dataset, stem_of
from casemill.records import ProblemRecord
from casemill.service.admission import check_code
from casemill.service.problems import problem_records, published_record
from casemill.settings import Settings
from casemill_core.bundles import Bundle, BundleLimits
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sources import SourceFiles
from casemill_core.file_names import PACK_FILE, is_litter
from casemill_core.file_tree import FileTree, Member, unwrapped
from casemill_core.options import Options
from casemill_core.problems.suite import is_package, read_suite
from db import bundles, problems
from db.database import Database
from solvers.errors import ProblemError, printable

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_PROSE = re.compile(r"(^|/)(readme|license)[^/]*$|\.(md|pdf|tex|html)$", re.IGNORECASE)


def publish(
    database: Database, settings: Settings, new: NewProblem
) -> tuple[ProblemRecord, list[str]]:
    name, label, judges = new.name, new.label, new.judges
    if name is not None:
        _require_free(name, settings)
    given = {*judges, *new.options.given()}
    with _described(as_bundle(new.files, label, settings), label, settings, given) as found:
        bundle, details, remarks = found
        details |= _rules(new.options, judges, details) | {"open_tests": new.open_tests}
        files_of_judges = {
            f".{role}/{path}": content
            for role, code in judges.items()
            for path, content in code.files.items()
        }
        bundle = Bundle(
            [*bundle.files.values(), *Bundle.from_mapping(files_of_judges).files.values()]
        )
        if new.sent and details["has_code"]:
            check_code(settings, f"{printable(label, 200)} holds code")
        if name is None:
            name = details.get("name") or stem_of(label)
            _require_free(name, settings)
        return published_record(problems.publish(database, name, bundle, details)), remarks


@contextmanager
def _described(
    bundle: Bundle, label: str, settings: Settings, given: Collection[str]
) -> Iterator[tuple[Bundle, dict[str, Any], list[str]]]:
    """The files to store, with what `describe` gives. A data set is stored in a form of its own."""
    if len(bundle.files) != 1 or not is_dataset((file := next(iter(bundle.files.values()))).path):
        yield bundle, *describe(bundle, label, given)
        return
    if "checker" in given or "interactor" in given:
        raise UsageError(
            "a data set takes a `checker` in each problem that needs one, and no other"
        )
    from casemill.service import datasets

    with datasets.described(file, settings.max_bytes) as (stored, details):
        yield stored, details, []


def _rules(
    options: Options, judges: Mapping[str, SourceFiles], details: Mapping[str, Any]
) -> dict[str, Any]:
    """The details that the publisher's own limits and rules add or change."""
    given = options.given()
    if (given or judges) and not details["tests"]:
        raise UsageError("limits and rules are for a problem's tests, and this one has none")
    deciding = [details["edition"], given, {role: code.digest for role, code in judges.items()}]
    return {
        "options": given,
        "judges": {role: [code.name, code.language] for role, code in judges.items()},
        "has_code": details["has_code"] or bool(judges),
        "edition": hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest(),
    }


def stored_judges(tree: FileTree, details: Mapping[str, Any]) -> dict[str, SourceCode]:
    """The checker and the interactor that were published with these files, by role."""
    judges = {}
    for role, (name, language) in details.get("judges", {}).items():
        files = Bundle.from_tree(tree.under(f".{role}")).files
        judges[role] = SourceCode(name, language, {path: files[path].read() for path in files})
    return judges


def unpublish(database: Database, name: str) -> None:
    if not (is_name(name) and problems.unpublish(database, name)):
        raise not_published(name)


def is_name(word: str) -> bool:
    return _NAME.fullmatch(word) is not None


def not_published(name: str) -> NotFoundError:
    return NotFoundError(f"nothing is published as '{printable(name, 80)}'")


def find(database: Database, name: str) -> problems.Publication | None:
    """Safe for any word that a user typed."""
    return problems.find(database, name) if is_name(name) else None


def as_bundle(files: Bundle | BinaryIO, label: str, settings: Settings) -> Bundle:
    """A pack or a package loses the folder that a zip may have around it."""
    if not isinstance(files, Bundle):
        files = Bundle.from_zip(files, label, BundleLimits(settings.max_bytes))
    tree = files.tree(label)
    inner = unwrapped(tree)
    is_wrapped = inner is not tree and (PACK_FILE in inner.members or is_package(inner))
    return Bundle(
        replace(file, path=path.partition("/")[2]) if is_wrapped else file
        for path, file in files.files.items()
        if not is_litter(path)
    )


def describe(
    bundle: Bundle, label: str, given: Collection[str] = ()
) -> tuple[dict[str, Any], list[str]]:
    """What a server may know of the files without unpacking them again, and remarks.

    Every kind has `kind`, `title`, `can_solve`, `has_code`, the number of `tests`, and an
    `edition`: the digest of those files that decide a verdict. `given` has the names of the
    publisher's options.
    """
    has_checker = "checker" in given or "interactor" in given
    if PACK_FILE in bundle.files:
        return _describe_pack(bundle, label, has_checker)
    suite = read_suite(bundle.tree(label), has_checker=has_checker)
    suite.require_options(given)
    package = suite.package
    details = {
        "kind": "package" if package else "tests",
        "title": package.title if package else "",
        "can_solve": False,
        "has_code": bool(
            package and (package.validators() or package.interactor() or package.group_grader())
        ),
        "tests": len(suite.entries),
        "edition": suite.bundle(BundleLimits(bundle.size)).digest,
    }
    return details, suite.remarks


def stored_tree(database: Database, digest: str, name: str) -> FileTree:
    """The files of a stored bundle. Each is fetched whole when opened, so open only small ones."""

    def fetch(path: str) -> BinaryIO:
        return io.BytesIO(b"".join(part.data for part in bundles.read(database, digest, path)))

    sizes = bundles.file_sizes(database, digest)
    return FileTree(name, {p: Member(size, False, partial(fetch, p)) for p, size in sizes.items()})


def _describe_pack(
    bundle: Bundle, label: str, has_checker: bool
) -> tuple[dict[str, Any], list[str]]:
    from casemill_core.problems.packs.manifest import read_manifest
    from casemill_core.problems.packs.needs import languages_needed

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        bundle.unpack(folder)
        try:
            manifest = read_manifest(folder, confined=True)
        except ProblemError as error:
            raise BadProblemError(str(error).replace(str(folder), printable(label))) from error
    has_program = bool(manifest.source or manifest.command)
    can_solve = has_program or bool(manifest.python)
    own_judge = manifest.checker or manifest.interactor
    details = {
        "kind": "pack",
        "name": manifest.name,
        "title": printable(manifest.title),
        "can_solve": can_solve,
        "has_code": can_solve or bool(manifest.build or own_judge or manifest.generator),
        "has_program": has_program,
        "has_checker": manifest.checker is not None,
        "has_interactor": manifest.interactor is not None,
        "languages": languages_needed(manifest),
        "share": manifest.share,
        "format": manifest.format.to_data(),
        "rules": dict(manifest.rules),
        "tests": 0,
        "edition": Bundle(f for f in bundle.files.values() if not _PROSE.search(f.path)).digest,
    }
    if manifest.tests is None:
        return details, []
    tests = "/".join(manifest.tests.relative_to(folder).parts)
    has_checker = has_checker or own_judge is not None
    suite = read_suite(bundle.tree(label), tests, has_checker=has_checker)
    return details | {"tests": len(suite.entries), "tests_folder": tests}, suite.remarks


def _require_free(name: str, settings: Settings) -> None:
    if not is_name(name):
        raise UsageError(
            f"'{printable(name, 80)}' cannot be a name: use up to 64 letters, digits and - _ . "
            "that start with a letter or a digit (--name)"
        )
    if name == "auto":
        raise UsageError("`auto` means a recognised problem; choose another name (--name)")
    if any(each["name"] == name for each in problem_records(settings)):
        raise UsageError(f"{name} is the name of an installed problem; choose another (--name)")
