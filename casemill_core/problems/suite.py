"""What `judge` is given: a folder or zip of tests, or a Kattis package."""

from __future__ import annotations

import re
from dataclasses import dataclass

from casemill_core.bundles import Bundle, BundleLimits
from casemill_core.file_names import PACK_FILE as PACK_FILE
from casemill_core.file_tree import FileTree
from casemill_core.file_tree import unwrapped as unwrapped
from casemill_core.problems.entries import Entry
from casemill_core.problems.kattis.default_validator import DefaultValidator
from casemill_core.problems.kattis.groups import read_tests
from casemill_core.problems.kattis.metadata import read_metadata
from casemill_core.problems.kattis.package import Package, is_package
from casemill_core.problems.testsets.pairs import find_pairs, listing
from solvers.errors import InputError

_CHECKER_NAME = re.compile(r"(files/)?(check|checker|chk)\.(cpp|cc|py|java)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Suite:
    """Tests in their order. `remarks` tell of what was passed over."""

    tree: FileTree
    entries: list[Entry]
    remarks: list[str]
    package: Package | None = None

    def bundle(self, limits: BundleLimits) -> Bundle:
        """All that judging needs. `read_suite` finds the same tests and rules in it."""
        paths = [path for entry in self.entries for path in (entry.file, entry.answer) if path]
        paths += self.package.judging_files() if self.package else []
        members = {path: self.tree.members[path] for path in paths}
        return Bundle.from_mapping(members, limits, name=self.tree.name)


def read_suite(tree: FileTree, folder: str = "", *, has_checker: bool = False) -> Suite:
    """The tests in `tree`, or only in its `folder`. Without a checker each needs an answer file.

    Raises InputError or ProblemError.
    """
    if not folder and is_package(inner := unwrapped(tree)):
        package = Package(inner, read_metadata(inner))
        suite = Suite(inner, *read_tests(inner, package.metadata), package)
        has_checker = has_checker or bool(package.validators())
        if not has_checker:
            _require_known_flags(suite)
    else:
        pairs = find_pairs(tree.within(f"{folder}/") if folder else tree)
        entries = [Entry.of_pair(*pair) for pair in pairs.answers.items()]
        suite = Suite(tree, entries, pairs.remarks)
        if not has_checker and (path := next(filter(_CHECKER_NAME.fullmatch, tree.members), None)):
            suite.remarks.append(f"{tree.place(path)}: is not used unless --checker names it")
    _require_answers(suite, has_checker)
    return suite


def _require_known_flags(suite: Suite) -> None:
    for flags, file in {entry.flags: entry.file for entry in suite.entries}.items():
        try:
            DefaultValidator.from_flags(flags)
        except ValueError as error:
            raise InputError(str(error), file=suite.tree.place(file)) from None


def _require_answers(suite: Suite, has_checker: bool) -> None:
    name = suite.tree.name
    unanswered = listing(entry.file for entry in suite.entries if entry.answer is None)
    if unanswered and has_checker:
        suite.remarks.append(f"{name}: the checker gets an empty answer file for: {unanswered}")
    elif unanswered:
        raise InputError(
            f"no answer file goes with: {unanswered}",
            file=name,
            hint="Put 1.ans beside 1.in, remove the input, or give a --checker.",
        )
