"""What `judge` is given: a folder or zip of tests, or a package."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from casemill_core.bundles import Bundle, BundleLimits
from casemill_core.file_tree import FileTree, unwrapped
from casemill_core.problems import polygon
from casemill_core.problems.entries import Entry
from casemill_core.problems.kattis import package as kattis
from casemill_core.problems.other_judges import ForeignSettings, foreign_settings
from casemill_core.problems.package import Package
from casemill_core.problems.testsets.pairs import find_pairs, listing
from solvers.errors import InputError

#: Each has `is_package(tree)` and `read_package(tree)`.
_READERS = (kattis, polygon)
_CHECKER_NAME = re.compile(r"(files/)?(check|checker|chk)\.(cpp|cc|py|java)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Suite:
    """Tests in their order. `remarks` tell of what was passed over."""

    tree: FileTree
    entries: list[Entry]
    remarks: list[str]
    package: Package | None = None
    foreign: tuple[ForeignSettings, ...] = ()

    def bundle(self, limits: BundleLimits) -> Bundle:
        """All that judging needs. `read_suite` finds the same tests and rules in it."""
        paths = [path for entry in self.entries for path in (entry.file, entry.answer) if path]
        folders = tuple(f"{entry.files}/" for entry in self.entries if entry.files)
        paths += [path for path in self.tree.members if path.startswith(folders)]
        paths += self.package.judging_files() if self.package else []
        members = {path: self.tree.members[path] for path in paths}
        return Bundle.from_mapping(members, limits, name=self.tree.name)

    def under(self, foreign: Iterable[ForeignSettings]) -> Suite:
        """With these settings of other judges, and a remark on each."""
        added = tuple(foreign)
        remarks = self.remarks + [each.remark for each in added]
        return replace(self, remarks=remarks, foreign=self.foreign + added)

    def require_options(self, given: Collection[str]) -> None:
        """Raises InputError if another judge's settings need an option that is not `given`."""
        for each in self.foreign:
            each.require_met(given)


def is_package(tree: FileTree) -> bool:
    return any(reader.is_package(tree) for reader in _READERS)


def read_suite(tree: FileTree, folder: str = "", *, has_checker: bool = False) -> Suite:
    """The tests in `tree`, or only in its `folder`. Without a checker each needs an answer file.

    Raises InputError or ProblemError.
    """
    inner = unwrapped(tree)
    if not folder and (reader := next((r for r in _READERS if r.is_package(inner)), None)):
        package: Package = reader.read_package(inner)
        suite = Suite(inner, package.entries, package.remarks, package)
        has_checker = has_checker or bool(package.validators() or package.interactor())
    else:
        within = tree.within(f"{folder}/") if folder else tree
        pairs = find_pairs(within)
        entries = [Entry.of_pair(*pair) for pair in pairs.answers.items()]
        suite = Suite(tree, entries, pairs.remarks).under(foreign_settings(within))
        if not has_checker and (path := next(filter(_CHECKER_NAME.fullmatch, tree.members), None)):
            suite.remarks.append(f"{tree.place(path)}: is not used unless --checker names it")
    _require_answers(suite, has_checker)
    return suite


def _require_answers(suite: Suite, has_checker: bool) -> None:
    name = suite.tree.name
    unanswered = listing(entry.file for entry in suite.entries if entry.answer is None)
    if unanswered and has_checker:
        suite.remarks.append(f"{name}: an empty answer file stands in for: {unanswered}")
    elif unanswered:
        suite.require_options(())
        raise InputError(
            f"no answer file goes with: {unanswered}",
            file=name,
            hint="Put 1.ans beside 1.in, remove the input, or give a --checker.",
        )
