import shutil
import zipfile

import pytest

from tests.problems.packs.making import write_pack
from tests.support.commands import CASES

INPUT = CASES / "runaway-robot.random.in"
ANSWERS = (CASES / "runaway-robot.random.ans").read_text().splitlines()


def verdicts(record):
    return {case["case"]: case["verdict"] for case in record["bad"]}


def test_an_output_redirected_in_powershell_is_right(cli):
    (cli.folder / "out").write_bytes(" \r\n".join(ANSWERS).encode("utf-16"))
    done = cli("check", "auto", INPUT, "--output", "out")
    assert (done.stdout, done.stderr) == ("", f"{INPUT}: 300 cases accepted\n")


def test_wrong_and_missing_answers_are_named_and_stored(cli):
    lines = [*ANSWERS[:6], "x", *ANSWERS[7:-2]]
    arguments = ("check", "runaway-robot", INPUT, "--output", "-")
    record = cli.json(*arguments, stdin="\n".join(lines), code=1)
    assert verdicts(record) == {7: "wrong-answer", 299: "missing", 300: "missing"}
    assert (record["total"], record["accepted"]) == (300, 297)
    assert [(case["expected"], case["got"]) for case in record["bad"][:2]] == [
        (ANSWERS[6], "x"),
        (ANSWERS[298], None),
    ]
    stored = [case for case in cli.json("cases", record["job"]) if case["verdict"] != "accepted"]
    assert [(c["case"], c["line"]) for c in stored] == [
        (c["case"], c["line"]) for c in record["bad"]
    ]


def test_surplus_lines_fail_the_check_and_no_case(cli):
    output = "\n".join([*ANSWERS, "done", "bye"])
    report = cli("check", "runaway-robot", INPUT, "--output", "-", stdin=output, code=1).stdout
    assert "300 cases accepted, but" in report
    assert "2 surplus lines, from line 301: 'done'" in report


def test_tolerance_and_letter_case_are_options(cli):
    write_pack(cli.folder / "p")
    for name, text in {"in": "2 0 0", "ans": "YES\n0.5", "out": "yes\n0.5004"}.items():
        (cli.folder / name).write_text(text)
    arguments = ("check", "./p", "in", "--output", "out", "--expect", "ans")
    assert "see --ignore-case" in cli(*arguments, code=1).stdout
    assert cli.json(*arguments, "--ignore-case", "--tolerance", "1e-3")["accepted"] == 2


def test_answers_of_several_lines_are_cut_by_the_solvers_line_counts(cli):
    files = {"s.py": "def f(case):\n    return '\\n'.join('x' * int(case))"}
    write_pack(cli.folder / "p", files, python="s:f")
    (cli.folder / "in").write_text("3\n2\n1\n3\n")
    arguments = ("check", "./p", "in", "--output", "-")
    assert verdicts(cli.json(*arguments, stdin="x\nx\nx\ny\nx\nx", code=1)) == {3: "wrong-answer"}
    write_pack(cli.folder / "p", python="s:f", checker="cmp /dev/null")
    assert "cannot tell which lines" in cli(*arguments, stdin="x\nx\nx", code=2).stderr


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ([INPUT], "give --output OUT"),
        ([INPUT, "--output", "a", "--program", "cat"], "not both"),
        (["-", "--output", "-"], "standard input"),
        ([INPUT, "--output", "absent"], "absent: No such file"),
        ([INPUT, "--program", "./absent"], "cannot start ./absent"),
        ([INPUT, "--program", "cat", "--expect", INPUT], "cannot match its"),
        ([CASES / "hole-of-black.sample.in", "--program", "cat"], "sample.in:2: "),
    ],
)
def test_bad_usage_or_input_leaves_no_job(cli, args, reason):
    done = cli("check", "runaway-robot", *args, code=2)
    assert (reason in done.stderr, done.stdout) == (True, ""), done.stderr
    assert cli.json("jobs") == []


@pytest.fixture
def test_set(cli):
    """The second answer file is wrong on its first case, and the third input has none."""
    folder = cli.folder / "set"
    for name in ("2", "deep/10", "deep/11", "__MACOSX/2"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CASES / "hole-of-black.sample.in", folder / f"{name}.in")
    first, second = (CASES / "hole-of-black.sample.ans").read_text().splitlines()
    (folder / "2.ans").write_text(f"{first}\n{second}\n")
    (folder / "deep/10.out").write_text(f"99\n{second}\n")
    return folder


def test_a_program_is_checked_against_each_files_own_answers(cli, test_set, hole):
    with zipfile.ZipFile(cli.folder / "set.zip", "w") as archive:
        for path in test_set.rglob("*.*"):
            archive.write(path, path.relative_to(test_set))
    records = cli.json("check", "hole-of-black", "set.zip", "--program", hole, code=1)
    assert [(record["file"], verdicts(record)) for record in records] == [
        ("set.zip/2.in", {}),
        ("set.zip/deep/10.in", {1: "wrong-answer"}),
        ("set.zip/deep/11.in", {}),
    ]
    table = cli("check", "auto", "set", "--program", hole, code=1).stdout.splitlines()[-4:]
    assert [row.split()[-1] for row in table] == ["verdict", "accepted", "wrong-answer", "accepted"]


@pytest.mark.parametrize("args", [[], ["--output", "set"]])
def test_a_sets_own_answers_are_checked_against_the_solver(cli, test_set, args):
    records = cli.json("check", "hole-of-black", "set", *args, code=1)
    assert list(map(verdicts, records)) == [{}, {1: "wrong-answer"}, {1: "missing", 2: "missing"}]


def test_a_folder_that_run_wrote_can_be_checked(cli, test_set):
    cli("run", "hole-of-black", "set", "-o", "mine")
    records = cli.json("check", "hole-of-black", "set", "--output", "mine", code=1)
    assert list(map(verdicts, records)) == [{}, {1: "wrong-answer"}, {}]
