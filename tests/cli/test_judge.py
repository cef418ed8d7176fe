import json
import shlex

from casemill.cli.judge_each import judge_each
from casemill_core.execution.program import SourceCode
from casemill_core.grading.differences import stderr_lines
from casemill_core.problems.hand_ins import HandIn
from tests.support.needs import program
from tests.support.trees import make_folder

RIGHT = "for _ in range(int(input())): print(abs(eval(input().replace(' ', '-'))))"
NO_ABS = RIGHT.replace("abs", "")
TESTS = {
    "in/1.in": "1\n5 3\n",
    "out/1.out": "2\n",
    "in/2.in": "3\n9 2\n1 8\n4 4\n",
    "out/2.out": "7\n7\n0\n",
    "in/3.in": "1\n3 1\n",
    "out/3.out": "2",
}


def test_programs_get_a_row_each_and_a_failure_gets_the_command_that_finds_its_case(cli):
    make_folder(cli.folder, {"a.py": RIGHT, "no abs.py": NO_ABS, "c.py": "print(\x1b"})
    make_folder(cli.folder / "tests", TESTS | {"out/4.out": ""})
    done = cli("judge", "tests", "a.py", "no abs.py", "c.py", "--stop-early", code=1)
    lines = done.stdout.splitlines()
    assert "a.py accepted 3/3" in " ".join(lines[1].split())
    assert "wrong-answer 1/3" in " ".join(lines[2].split())
    assert (lines[2].split()[-1], lines[3].split()[-3:]) == ("-", ["CE"] * 3)
    assert "SyntaxError" in done.stdout
    assert "\x1b" not in done.stdout
    assert "out/4.out" in done.stderr

    [hint] = (line.partition("casemill ")[2] for line in lines if "casemill check" in line)
    assert [case["case"] for case in cli.json(*shlex.split(hint), code=1)["bad"]] == [2]
    job = next(job for job in cli.json("jobs") if job["name"] == "no abs.py")
    assert (job["kind"], job["verdict"]) == ("judge", "wrong-answer")
    cases = [(case["file"], case["verdict"]) for case in cli.json("cases", job["id"])]
    assert cases == [("in/1.in", "accepted"), ("in/2.in", "wrong-answer"), ("in/3.in", "skipped")]
    assert cli("case", job["id"], 2).stdout == TESTS["in/2.in"]


def test_a_packages_submissions_are_held_to_their_promises(cli):
    program("gcc")
    validator = """
import sys
_, _, answer, feedback, slack = sys.argv
if abs(int(input()) - int(open(answer).read())) > int(slack):
    open(feedback + "judgemessage.txt", "w").write("too far off")
    sys.exit(43)
sys.exit(42)
"""
    main = '#include <stdio.h>\nint n(void); int main(void) { printf("%d", n()); }'
    files = {
        "problem.yaml": "validation: custom",
        "data/secret/1.in": "",
        "data/secret/1.ans": "10\n",
        "data/secret/testdata.yaml": "output_validator_flags: 1",
        "output_validators/v/check.py": validator,
        "submissions/accepted/two/a.c": main,
        "submissions/accepted/two/b.c": "int n(void) { return 11; }",
        "submissions/accepted/other.hs": "",
        "submissions/time_limit_exceeded/a.py": "import time; time.sleep(600)",
        "submissions/run_time_error/far.py": "print(12)",
    }
    done = cli("judge", make_folder(cli.folder / "p", files), "--json", code=1)
    records = json.loads(done.stdout)
    rows = [(r["program"], r["verdict"], r["expected_verdict"]) for r in records]
    assert rows == [
        ("accepted/two", "accepted", "accepted"),
        ("run_time_error/far.py", "wrong-answer", "runtime-error"),
        ("time_limit_exceeded/a.py", "time-limit", "time-limit"),
    ]
    assert [bool(record["broken_promise"]) for record in records] == [False, True, False]
    assert "too far off" in records[1]["tests"][0]["why"]
    assert "accepted/other.hs" in done.stderr
    assert f"the time limit is {records[2]['time_limit']:g} s" in done.stderr


def test_a_pack_brings_its_rules_also_once_it_is_published(cli):
    pack = 'name = "halves"\ntests = "tests"\ntolerance = 0.01\n'
    files = {"problem.toml": pack, "tests/1.in": "", "tests/1.ans": "0.5\n", ".env": "secret"}
    make_folder(cli.folder / "p", files)
    assert cli.json("judge", "p", "echo 0.501")[0]["verdict"] == "accepted"
    published = cli.json("publish", "p")
    (cli.folder / "p/.env").write_text("changed")
    assert cli.json("publish", "p") == published == cli.json("problems")[-1]
    records = cli.json("judge", "halves", "echo 0.501", "echo 0.6", code=1)
    assert [record["verdict"] for record in records] == ["accepted", "wrong-answer"]
    cli("unpublish", "halves")
    assert "published name" in cli("judge", "halves", "true", code=2).stderr


def test_a_packs_checker_is_confined_with_the_programs(cli):
    checker = "import sys; exec(open(sys.argv[2]).read())"
    pack = {"problem.toml": 'name = "p"\ntests = "tests"\nchecker = "check.py"\n'}
    pack |= {"check.py": checker, "tests/1.in": "1\n", "tests/1.ans": "pass\n"}
    make_folder(cli.folder / "p", pack)
    mark = cli.folder / "mark"
    make_folder(cli.folder, {"a.py": f"print('''open({str(mark)!r}, 'w')''')", "b.py": "print(1)"})
    records = cli.json("judge", "./p", "a.py", "b.py", code=1)
    assert [record["verdict"] == "accepted" for record in records] == [False, True]
    assert not mark.exists()
    cli("judge", "./p", "a.py", "--no-sandbox")
    assert mark.exists()


def test_a_job_with_no_verdict_costs_only_its_row():
    code = SourceCode("a.py", "python", {"a.py": b""})
    jobs = [
        {"id": "j1", "verdict": None, "error": {"message": "its worker crashed"}},
        {"id": "j2", "verdict": "accepted", "error": None},
    ]
    judged = {"program": "s2", "verdict": "accepted", "score": 1.0, "tests": [{"file": "1.in"}]}
    entries = [HandIn("s1", code), HandIn("s2", code)]
    lost, kept = judge_each(
        lambda _: jobs, lambda ended: [judged for _ in ended], entries, lambda _: None, []
    )
    assert kept == judged
    assert (lost["verdict"], lost["score"]) == ("judge-error", None)
    assert lost["error"] == "job j1 failed: its worker crashed"
    assert [test["verdict"] for test in lost["tests"]] == ["judge-error"]


def test_an_error_above_its_stack_trace_is_shown():
    frames = "".join(f"    at f{number} (a.js:1)\n" for number in range(5))
    shown = stderr_lines(f"a.js:1\n\nTypeError: x is null\n{frames}\nNode.js v20\n", 2)
    assert shown == ["| TypeError: x is null", "|     at f0 (a.js:1)"]
    assert stderr_lines("debug\n  x = 1/0\nZeroDivisionError: no\n", 2)[0] == "|   x = 1/0"
