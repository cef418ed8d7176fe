import re
import shlex
import signal
import subprocess
import sys

import pytest

from tests.execution.test_program import alive
from tests.problems.packs.making import write_pack
from tests.support.commands import eventually

SIDES = [3, 7, 5, 2, 4, 7, 6, 3]
SEVENS = [2, 6]


def open_maze(side, hole=None):
    """The hole is walled in at the top right, so the walker wins, unless `hole` moves it."""
    rows = [["O"] * side for _ in range(side)]
    if side > 2 and not hole:
        rows[0][-2] = rows[1][-1] = "X"
    a, b = hole or (0, side - 1)
    return "\n".join([str(side), *map("".join, rows), f"{a} {b}\n"])


@pytest.fixture
def check(cli, hole):
    (cli.folder / "in").write_text("".join(map(open_maze, SIDES)) + "0\n")

    def run(fault, *args, code=1, as_json=True):
        arguments = ("check", "hole-of-black", "in", "--program", f"{hole} {fault}", *args)
        return (cli.json if as_json else cli)(*arguments, code=code)

    return run


def verdicts(record):
    return {case["case"]: case["verdict"] for case in record["bad"]}


def test_a_right_program_gets_one_line_and_needs_no_configured_broker(cli, check):
    cli.env["CASEMILL_BROKER_URL"] = f"redis+socket://{cli.folder}/absent.sock"
    done = check("none", "--isolate", code=0, as_json=False)
    assert done.stdout == ""
    assert re.fullmatch(r"in: 8 cases accepted; whole file .*\n", done.stderr)
    cases = cli.json("cases", "last")
    assert [case["verdict"] for case in cases] == ["accepted"] * 8
    assert all(case["seconds"] > 0 and 0 < case["memory_mb"] < 30 for case in cases)
    assert cli.json("status", "last")["kind"] == "check"


def test_each_planted_fault_costs_exactly_its_case(cli, check):
    (cli.folder / "in").write_text("".join(map(open_maze, [3, 8, 9, 10, 4, 12, 13, 11, 5])) + "0\n")
    record = check("all", "--memory-limit", 64)
    assert [(case["case"], case["verdict"], case["remark"]) for case in record["bad"]] == [
        (2, "runtime-error", "was killed by SIGSEGV (Segmentation fault)"),
        (3, "runtime-error", "exited with code 3"),
        (4, "runtime-error", "printed more than 16 MB"),
        (6, "wrong-answer", None),
        (7, "memory-limit", "passed the memory limit of 64 MB"),
        (8, "missing", None),
        (9, "missing", None),
    ]
    assert (record["total"], record["accepted"]) == (9, 2)
    assert record["whole_file"]["verdict"] == "runtime-error"
    assert (record["bad"][0]["line"], record["bad"][0]["expected"]) == (6, "14")

    report = check("all", as_json=False).stdout
    assert "| gave up \\x1b[31m" in report
    assert "got '\\x00\\xff\\x1b[2J22'" in report
    assert report.replace("\n", "").isprintable()


def test_a_hang_is_stopped_with_the_children_that_it_started(cli, check):
    record = check("hang pids", "--time-limit", "1.5", "--concurrency", "3")
    assert verdicts(record) == dict.fromkeys(SEVENS, "time-limit")
    assert {case["case"] for case in record["slowest"][:2]} == set(SEVENS)
    assert set(map(alive, (cli.folder / "pids").read_text().split())) == {False}


def test_deep_recursion_and_a_child_left_behind_are_no_fault(cli, check):
    assert check("deep", "--isolate", code=0)["accepted"] == 8
    assert min(case["memory_mb"] for case in cli.json("cases", "last")[1::4]) > 90
    assert check("child pids", code=0)["accepted"] == 8
    assert set(map(alive, (cli.folder / "pids").read_text().split())) == {False}


def test_a_wrong_tie_rule_is_named_with_both_answers(cli, check):
    (cli.folder / "in").write_text(open_maze(3) + open_maze(3, (0, 0)) + open_maze(4) + "0\n")
    report = check("tie", as_json=False).stdout
    assert "in: 2 of 3 cases accepted; 1 wrong-answer" in report
    assert "case 2 (line 6): wrong-answer: expected 'Wodex lost the game!', got '4'" in report
    cut_out = cli(*shlex.split(report.split("casemill ")[-1])).stdout
    assert cut_out == open_maze(3, (0, 0)) + "0\n"


def test_a_forgotten_reset_is_named_with_a_range_that_shows_it(cli, check, hole):
    record = check("stale")
    assert verdicts(record) == {3: "leftover-state", 7: "leftover-state"}
    assert (record["bad"][0]["expected"], record["bad"][0]["got"]) == ("8", "9")
    assert record["whole_file"]["verdict"] == "wrong-answer"
    assert record["leftover_range"] == [2, 3]
    stored = {case["case"]: case["verdict"] for case in cli.json("cases", "last")}
    assert [n for n in stored if stored[n] == "leftover-state"] == [3, 7]
    pair = cli("case", record["job"], "2-3").stdout
    assert subprocess.check_output([hole, "stale"], input=pair, text=True) == "12\n9\n"
    assert cli("case", record["job"], "2,4").stdout == open_maze(7) + open_maze(2) + "0\n"


def test_a_crash_in_the_whole_file_is_traced_to_its_case(check):
    record = check("stale-crash")
    assert verdicts(record) == {3: "leftover-state", 7: "leftover-state"}
    assert record["whole_file"]["verdict"] == "runtime-error"
    assert record["leftover_range"] == [2, 3]


def test_a_case_that_is_wrong_alone_too_is_a_wrong_answer(check):
    assert verdicts(check("mixed")) == {3: "leftover-state", 5: "wrong-answer", 7: "leftover-state"}


def test_blank_lines_between_right_answers_blame_the_file(check):
    record = check("spaced")
    assert (record["bad"], record["whole_file"]["verdict"]) == ([], "wrong-answer")


def test_an_interrupted_check_leaves_no_process_and_no_waiting_job(cli, check, hole):
    arguments = ("hole-of-black", "in", "--program", f"{hole} hang pids", "--time-limit", 600)
    process = cli.start("check", *arguments)
    pids = cli.folder / "pids"
    eventually(lambda: pids.exists() and pids.read_text(), "the program to hang")
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    eventually(lambda: not any(map(alive, pids.read_text().split())), "its children to end")
    assert "run it again" in process.log.read_text()
    assert cli.json("status", "last")["state"] == "cancelled"


def test_a_pack_is_judged_by_its_labels_and_checker_and_a_broken_solver_accuses_nobody(cli):
    files = {
        "ref.py": "def f(case):\n    return 12 // int(case)",
        "sign.sh": 'echo not that number >&2; [ "$(tr -d - < "$2")" = "$(cat "$3")" ]',
    }
    write_pack(cli.folder / "p", files, python="ref:f", checker="sh sign.sh", label="#{case}: ")
    (cli.folder / "in").write_text("4\n1\n0\n5\n2\n")
    (cli.folder / "mine.py").write_text(
        "for t in range(int(input())):\n    print(f'#{t + 1}:', -12 // (int(input()) or 1))"
    )
    record = cli.json("check", "./p", "in", "--program", f"{sys.executable} mine.py", code=1)
    assert verdicts(record) == {2: "judge-error", 3: "wrong-answer"}
    assert "ZeroDivisionError" in record["bad"][0]["remark"]
    assert record["bad"][1]["remark"] == "checker: not that number"


def test_expected_answers_can_stand_in_for_a_solver(cli):
    write_pack(cli.folder / "p", cases="eof", layout="a b", separator="\n")
    (cli.folder / "in").write_text("1 2\n3 4\n5 6\n")
    (cli.folder / "ans").write_text("1\n2\n\n3\n5\n\n5\n6\n")
    program = """awk 'NR > 1 { print "" } { print $1; print $2 }'"""
    arguments = ("check", "./p", "in", "--program", program)
    assert "--expect" in cli(*arguments, code=2).stderr
    report = cli(*arguments, "--expect", "ans", code=1).stdout
    assert "2 of 3 cases accepted" in report
    assert "case 2 (line 2): wrong-answer: on line 2 of the answer, expected '5', got '4'" in report
    assert "whole file" not in report
