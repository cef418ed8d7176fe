import shutil
import subprocess
import tomllib

import pytest

from tests.support.commands import ROOT
from tests.support.needs import program


@pytest.fixture
def _cpp():
    program("g++")


def copied(cli, name):
    return shutil.copytree(ROOT / "examples" / name, cli.folder / name)


@pytest.mark.usefixtures("_cpp")
def test_a_contest_solution_gives_the_same_output_split_as_whole(cli):
    pack = copied(cli, "route-count")
    assert cli("run", pack, pack / "sample.in").stdout == (pack / "sample.ans").read_text()
    text = cli("generate", pack, "--cases", 120, "--size", 30).stdout
    whole = subprocess.check_output([pack / "solver"], input=text, text=True)
    assert cli("run", pack, "-", stdin=text).stdout == whole
    assert whole.count("Case #") == 120

    shutil.rmtree(pack)
    assert cli("result", "last").stdout == whole
    assert cli("case", "last", "1-120").stdout == text


def test_the_python_example_runs_by_name_from_the_folder_of_packs(cli):
    pack = copied(cli, "word-ranks")
    cli.env["CASEMILL_PROBLEMS"] = str(cli.folder)
    answers = (pack / "sample.ans").read_text()
    assert cli("run", "word-ranks", pack / "sample.in").stdout == answers
    assert cli("solve", "word-ranks", pack / "sample.in").stdout == answers
    assert cli.json("check", "word-ranks", pack)[0]["accepted"] == 2


def test_the_plug_in_is_found_through_its_entry_point(cli):
    folder = copied(cli, "plugin")
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    ((group, points),) = project["entry-points"].items()
    # What an installer would write, so that the test needs no network.
    record = folder / "example-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (record / "entry_points.txt").write_text(f"[{group}]\ntree-depth = {points['tree-depth']}\n")
    cli.env["PYTHONPATH"] = str(folder)

    answers = (folder / "sample.ans").read_text()
    assert cli("run", "tree-depth", folder / "sample.in").stdout == answers
    assert cli("case", "last", 3).stdout == "(f\n  (g))\n"
    assert ":2: case 2: " in cli("solve", "tree-depth", stdin="()\n((", code=2).stderr
