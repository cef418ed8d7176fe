"""Packages in memory, by their files."""

from casemill_core.bundles import Bundle
from casemill_core.problems.suite import read_suite

CURRENT = "problem_format_version: 2025-09\n"


def suite_of(files):
    bundle = Bundle.from_mapping({path: text.encode() for path, text in files.items()})
    return read_suite(bundle.tree("p"))


def data(*names):
    return {f"data/{name}{ending}": "1\n" for name in names for ending in (".in", ".ans")}
