import json

import pytest

from tests.release import surface
from tests.release.samples import command

RELEASED = json.loads(surface.SNAPSHOT.read_text())
PARTS = {
    "python": lambda folder: surface.python_names(),
    "commands": lambda folder: surface.commands(),
    "variables": lambda folder: surface.variables(),
    "fields": surface.printed_fields,
    "routes": surface.routes,
}

EVERY_PACK_KEY = """
name = "every-key"
title = "Uses each key of the first release"
cases = "until 0 *"
layout = "n a[n*(n-1)/2] repeat n: id line"
build = "true"
sources = ["*.py"]
label = "Case {case}: "
separator = "\\n"
tolerance = 1e-6
ignore_case = true
checker = "true"
generator = "true"
"""


@pytest.mark.parametrize("part", PARTS)
def test_nothing_that_was_released_has_gone_or_asks_for_more(part, tmp_path):
    then, now = set(RELEASED[part]), set(PARTS[part](tmp_path))
    assert sorted(line for line in then - now if not line.endswith(surface.REQUIRED)) == []
    demands = (line for line in now - then if line.endswith(surface.REQUIRED))
    assert sorted(line for line in demands if line.partition(": ")[0] in then) == []


@pytest.mark.parametrize("solver", ['command = "echo 2"', 'python = "solver:solve"'])
def test_a_pack_may_use_every_released_key(solver, tmp_path):
    (tmp_path / "problem.toml").write_text(EVERY_PACK_KEY + solver)
    (tmp_path / "solver.py").write_text("def solve(case):\n    return case.split()[0]\n")
    (tmp_path / "in").write_text("2 7\na one\nb two\n0 9\n")
    assert command("solve", tmp_path, tmp_path / "in") == (0, "Case 1: 2\n")
