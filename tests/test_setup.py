"""Getting casemill onto a machine."""

import os
import subprocess
import sys
import sysconfig

import pytest

from tests.support.commands import CASES, ROOT
from tests.support.needs import missing, program


def test_a_wheel_from_git_holds_everything_and_runs_outside_the_checkout(cli):
    if not (ROOT / ".git").exists():
        missing("this is not a git checkout")
    target = cli.folder / "site"
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", target]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, f"git+{ROOT.as_uri()}"],
        env={**os.environ, "CASEMILL_CFLAGS": "-O0"},
        check=True,
    )
    packages = ["casemill", "casemill_core", "db", "solvers", "worker"]
    listing = [program("git"), "ls-tree", "-r", "--name-only", "HEAD", *packages]
    tracked = subprocess.check_output(listing, cwd=ROOT, text=True).split()
    assert [name for name in tracked if not (target / name).exists()] == []

    # Without site, the editable install cannot stand in for what the wheel lacks.
    path = os.pathsep.join([str(target), sysconfig.get_path("purelib")])
    sample = CASES / "runaway-robot.sample.in"
    output = subprocess.check_output(
        [sys.executable, "-S", target / "bin" / "casemill", "run", "auto", sample],
        env={**cli.env, "PYTHONPATH": path},
        cwd=cli.folder,
    )
    assert output == sample.with_suffix(".ans").read_bytes()


@pytest.mark.parametrize(
    ("setting", "says"),
    [("PYTHON=false", "Python 3.11 or later"), ("CC=absent-cc", "a C compiler")],
)
def test_make_says_plainly_what_is_missing(tmp_path, setting, says):
    for name in (
        "Makefile",
        "scripts",
        "casemill_core",
        "solvers",
        "setup.py",
        "pyproject.toml",
        "constraints.txt",
    ):
        (tmp_path / name).symlink_to(ROOT / name)
    command = [program("make"), "run", f"PYTHON={sys.executable}", setting]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert f"casemill needs {says}" in done.stderr
    assert not (tmp_path / ".venv").exists()
