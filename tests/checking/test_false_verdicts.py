"""Set-ups that invite a false result. tests/data/verdicts/expected.toml has the right ones."""

import re
import shlex
import shutil
import tomllib

import pytest

from tests.support.commands import ROOT

SET_UPS = ROOT / "tests" / "data" / "verdicts"
CASES = tomllib.loads((SET_UPS / "expected.toml").read_text())["case"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['folder']}: {case['command']}")
def test_a_set_up_gets_its_right_result(cli, case):
    shutil.copytree(SET_UPS / case["folder"], cli.folder / "set-up")
    cli.folder /= "set-up"
    done = cli(*shlex.split(case["command"]), code=None)
    said = done.stdout + done.stderr
    assert done.returncode in case["exit"], said
    if done.returncode == 0 and "output" in case:
        assert done.stdout == case["output"]
    if "says" in case:
        assert re.search(case["says"], said), said
    if "never" in case:
        assert not re.search(case["never"], said), said
    if "job" in case:
        assert cli.json("status", "last")["verdict"] == case["job"]
