"""The stored job says what the command says, however the command ends."""

import shlex
import signal
import socket

from tests.problems.packs.making import write_pack
from tests.support.commands import eventually


def given(cli, files=None, **keys):
    write_pack(cli.folder / "p", files, **keys)
    (cli.folder / "in").write_text("3\n1\n2\n3\n")
    (cli.folder / "ans").write_text("1\n2\n3\n")


def test_a_check_that_cannot_be_judged_leaves_no_accepted_job(cli):
    files = {"s.py": "def f(case):\n    return '\\n'.join('x' * int(case))"}
    given(cli, files, python="s:f", checker="false")
    refused = cli("check", "./p", "in", "--output", "-", stdin="x\nx\nx", code=2)
    assert "cannot tell which lines" in refused.stderr
    assert cli.json("jobs") == []


def test_an_interrupt_during_the_whole_file_run_leaves_no_verdict(cli):
    given(cli)
    program = "sh -c 'read t; [ $t = 1 ] && exec cat; touch whole; exec sleep 600'"
    arguments = ("./p", "in", "--expect", "ans", "--program", program, "--time-limit", 600)
    process = cli.start("check", *arguments)
    eventually((cli.folder / "whole").exists, "the run on the whole file")
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    job = cli.json("status", "last")
    assert (job["state"], job["verdict"]) == ("cancelled", None)


def test_a_reference_that_hangs_in_the_worker_is_a_judge_error(cli):
    files = {"s.py": "def f(case):\n    while int(case) == 2:\n        pass\n    return int(case)"}
    given(cli, files, python="s:f")
    options = ("--program", "tail -n +2", "--time-limit", 30, "--solver-time-limit", 0.5)
    record = cli.json("check", "./p", "in", *options, code=1)
    (bad,) = record["bad"]
    assert (bad["case"], bad["verdict"], record["verdict"]) == (2, "judge-error", "judge-error")
    assert "--solver-time-limit" in bad["why"]


def test_the_suggested_command_works_where_a_server_is_set(cli):
    (cli.folder / "in").write_text("3\n2\n1 2\n1\n5\n3\n4 5 6\n")
    (cli.folder / "ans").write_text("3\n6\n15\n")
    (cli.folder / "sum.py").write_text(
        "for _ in range(int(input())):\n    input()\n    print(sum(map(int, input().split())))"
    )
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        cli.env["CASEMILL_URL"] = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        report = cli("check", "in", "--program", "sum.py", "--expect", "ans", code=1).stdout
        assert "case 2 (line 4): wrong-answer: expected '6', got '5'" in report
        assert cli(*shlex.split(report.split("casemill ")[-1])).stdout == "1\n1\n5\n"


def test_a_program_that_does_not_compile_gets_the_compilers_words(cli):
    given(cli)
    (cli.folder / "a.c").write_text("int main(void) { return undeclared; }\n")
    report = cli("check", "./p", "in", "--program", "a.c", "--expect", "ans", code=1).stdout
    assert report.startswith("in: compile-error\n")
    assert any(line.startswith("  | ") and "undeclared" in line for line in report.splitlines())
