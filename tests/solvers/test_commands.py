import gzip
import json
import os
import pty
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import pytest

from tests.solvers.reading import HOLE, NIGHTMARE, ROBOT, each_problem
from tests.support.commands import CASES

PACK = """
name = "halves"
cases = "count"
layout = "n"
python = "solver:solve"
"""


@pytest.fixture
def pack(tmp_path):
    folder = tmp_path / "halves"
    folder.mkdir()
    (folder / "problem.toml").write_text(PACK)
    (folder / "solver.py").write_text("def solve(text): return str(12 // int(text.split()[-1]))")
    return "./halves"


@each_problem
def test_solve_is_a_drop_in_for_a_contest_binary(cli, problem):
    done = cli("solve", problem.name, stdin=problem.sample())
    assert done.stdout == (CASES / f"{problem.name}.sample.ans").read_text()
    assert done.stderr == ""


def test_solve_prints_nothing_for_a_file_with_a_late_fault(cli, tmp_path):
    (tmp_path / "late.in").write_bytes(b"2 2\n..\n..\n" * 50_000 + b"2 2\n..\n.\n")
    done = cli("solve", "auto", "late.in", code=2)
    assert done.stdout == ""
    assert done.stderr.startswith("late.in:150003: case 50001: row 2 has 1 cell, but the header")
    cli("solve", "auto", "late.in", "-o", "late.out", code=2)
    assert not list(tmp_path.glob("*late.out*"))


def test_solve_holds_a_large_output_on_disk_and_keeps_its_order(cli):
    text = b"2 OO OO 1 1 " * 900_000 + b"2 OX OO 0 1 3 OXO OXX OOO 0 2 0"
    done = cli("solve", HOLE.name, stdin=gzip.compress(text, 1))
    assert done.stdout == "Wodex lost the game!\n" * 900_001 + "4\n"


def test_one_ctrl_d_ends_a_typed_input(cli):
    keyboard, terminal = pty.openpty()
    process = cli.start("solve", ROBOT.name, stdin=terminal)
    os.write(keyboard, b"2 2\n..\n..\n\x04")
    assert process.communicate(timeout=60)[0] == b"2\n"
    os.close(keyboard)
    os.close(terminal)


def test_solve_loads_no_queue_or_database(cli):
    imports = cli("solve", "auto", stdin=ROBOT.sample(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in imports.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"celery", "sqlalchemy", "rich", "httpx", "solvers.grid.picture"}


@pytest.mark.parametrize("file", [[], ["-"], ["sample.in"]])
def test_solve_of_a_built_in_problem_starts_without_click(cli, tmp_path, file):
    (tmp_path / "sample.in").write_bytes(ROBOT.sample())
    env = {"PYTHONPROFILEIMPORTTIME": "1"}
    done = cli("solve", ROBOT.name, *file, stdin=ROBOT.sample(), env=env)
    assert done.stdout == (CASES / f"{ROBOT.name}.sample.ans").read_text()
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "solvers.grid.scanner" in loaded
    assert not loaded & {"click", "json", "subprocess"}


def test_solve_of_a_built_in_problem_still_takes_options_and_reports_mistakes(cli):
    assert "Usage:" in cli("solve", ROBOT.name, "--help").stdout
    assert "extra argument" in cli("solve", ROBOT.name, "a", "b", code=2).stderr
    assert cli("solve", ROBOT.name, "absent.in", code=2).stderr.startswith("absent.in: No such")


@pytest.mark.parametrize("problem", [ROBOT.name, "auto"])
def test_solve_exits_with_141_when_its_reader_has_left(cli, tmp_path, problem):
    (tmp_path / "sample.in").write_bytes(ROBOT.sample())
    reader, writer = os.pipe()
    os.close(reader)
    process = cli.start("solve", problem, "sample.in", stdout=writer)
    os.close(writer)
    assert process.wait(timeout=60) == 141
    assert process.log.read_text() == ""


def test_the_library_needs_nothing_but_python(tmp_path):
    script = "import sys, solvers; solvers.builtin_problem('nightmare-ii'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert not set(loaded.split()) & {"casemill", "click", "db", "worker", "Cython"}


def test_solve_and_validate_take_a_pack(cli, pack):
    assert cli("solve", pack, stdin="2\n3\n4\n").stdout == "4\n3\n"
    assert "2 cases of halves" in cli("validate", pack, "-", stdin="2\n3\n4\n").stdout
    assert "--strict" in cli("validate", pack, "-", "--strict", stdin="0\n", code=2).stderr


def test_a_failed_case_is_named_and_leaves_no_output(cli, pack):
    done = cli("solve", pack, stdin="3\n3\n0\n4\n", code=1)
    assert done.stdout == ""
    assert "<stdin>:3: case 2: ZeroDivisionError" in done.stderr


def test_validate_gives_the_count_and_the_sizes(cli):
    done = cli("validate", "auto", "-", stdin=NIGHTMARE.sample())
    assert done.stdout == "<stdin>: 3 cases of nightmare-ii, rows 5 to 10, columns 6 to 10\n"
    assert cli.json("validate", "auto", "-", "--strict", stdin=ROBOT.sample()) == {
        "file": "<stdin>",
        "problem": "runaway-robot",
        "valid": True,
        "cases": 5,
        "sizes": {"rows": {"min": 2, "max": 3}, "columns": {"min": 2, "max": 3}},
        "errors": [],
        "unlisted_errors": 0,
    }


def test_validate_goes_on_past_a_bad_file_of_a_zip(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("1.in", "2 2\n..\n.X\n")
        archive.writestr("more/2.in", HOLE.sample())
    bad, good = cli.json("validate", "auto", "set.zip", code=2)
    assert (bad["valid"], bad["errors"][0]["line"], bad["errors"][0]["case"]) == (False, 3, 1)
    assert (good["valid"], good["file"], good["cases"]) == (True, "set.zip/more/2.in", 2)


def test_strict_lists_each_kind_of_breach_however_common_another_is(cli):
    wide = b"101 2\n" + (b"." * 101 + b"\n") * 2
    text = b"2 2\r\n..\r\n..\r\n" * 100 + wide + b"02  2\n.x \n\n. ."
    assert "102 cases" in cli("validate", ROBOT.name, "-", stdin=text).stdout
    done = cli("validate", ROBOT.name, "-", "--strict", "--json", stdin=text, code=2)
    report = json.loads(done.stdout)
    assert report["unlisted_errors"] == 290
    assert [error["message"].removeprefix("<stdin>:") for error in report["errors"][9:]] == [
        "10: the line must end with LF alone: found '\\r\\n'",
        "301: case 101: the statement allows at most 100 cases",
        "301: case 101: the width is 101; the statement allows 2 to 100",
        "304: case 102: a number has a plus sign or leading zeros",
        "304: exactly one space belongs between two numbers: found '  '",
        "305: case 102: cells are in lower case",
        "305: the line ends with white space: found ' \\n\\n'",
        "307: case 102: cells have spaces between them",
        "307: the last line has no line end",
    ]


def test_generate_feeds_solve(cli):
    text = cli("generate", HOLE.name, "--cases", 7, "--size", 20, "--family", "ties").stdout
    assert len(cli("solve", "auto", stdin=text).stdout.splitlines()) == 7
    refused = cli("generate", HOLE.name, "--family", "knots", code=2)
    assert (refused.stdout, "ties" in refused.stderr) == ("", True)


def test_show_draws_a_stored_case(cli, tmp_path):
    cli("submit", HOLE.name, "-", stdin=HOLE.sample())
    assert "The walker reaches the goal in 8 steps" in cli("show", "last", 1).stdout
    cli("show", "last", 2, "-o", "case.svg")
    assert "Lost" in "".join(ElementTree.parse(tmp_path / "case.svg").getroot().itertext())
    assert cli("show", "last", 3, code=2).stdout == ""


def test_show_says_that_a_pack_has_no_pictures(cli, pack):
    cli("submit", pack, "-", stdin="1\n3\n")
    assert "halves has no pictures" in cli("show", "last", 1, code=2).stderr
