"""Each kind of problem through the command: on this machine, and published on a server."""

import json
import shutil

import httpx
import pytest

from tests.api.serving import TOKEN, Server
from tests.remote.installation import FEW_LANGUAGES
from tests.support import needs
from tests.support.commands import ROOT, Cli
from tests.support.packages import CURRENT, data
from tests.support.trees import make_folder

SET_UPS = ROOT / "tests" / "data" / "verdicts"
ECHO = "print(input())"
ASKER = """import sys
word = open(sys.argv[1]).read().strip()
print(word, flush=True)
sys.exit(0 if input() == word else 'not an echo')
"""
# Its grader squares the number of accepted tests, and each test reads a file of its own.
GRADED = {
    "problem.yaml": "type: scoring",
    "data/testdata.yaml": "grading: custom\non_reject: continue",
    "graders/square.py": "import sys\nprint('AC', sys.stdin.read().count('AC') ** 2)",
    **{f"data/{n}{end}": f"{n}\n" for n in "123" for end in (".in", ".ans")},
    **{f"data/{n}.files/sub/word": n for n in "12"},
}
POLYGON = {
    "problem.xml": """<problem><judging input-file="in" output-file="out"><testset name="tests">
<time-limit>9000</time-limit><input-path-pattern>t/%d</input-path-pattern>
<answer-path-pattern>t/%d.a</answer-path-pattern>
<tests><test points="4"/><test points="6"/></tests></testset></judging>
<assets><checker><source path="check.py"/></checker><solutions>
<solution tag="main"><source path="a.py"/></solution>
<solution tag="wrong-answer"><source path="b.py"/></solution></solutions></assets></problem>""",
    "check.py": "import sys\nprint('points', open(sys.argv[2]).read(), file=sys.stderr)\nexit(7)",
    "a.py": "open('out', 'w').write(open('in').read())",
    "b.py": "open('out', 'w').write('4')",
    "t/1": "4",
    "t/1.a": "4",
    "t/2": "6",
    "t/2.a": "6",
}


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    needs.program("bwrap")
    folder = make_folder(tmp_path_factory.mktemp("kinds"), {"languages.toml": FEW_LANGUAGES})
    settings = {"CASEMILL_TOKEN": TOKEN, "CASEMILL_LANGUAGES": str(folder / "languages.toml")}
    with Cli(folder, **settings) as cli, Server(cli, "--allow-code", "--concurrency", 2) as server:
        yield Cli(folder, **settings, CASEMILL_URL=server.url)


def published(remote, folder, *programs, code):
    """Under a name of its own, since a folder of that name would be judged in its place."""
    remote("publish", folder, "--name", f"the-{folder.name}")
    return remote.json("judge", f"the-{folder.name}", *programs, code=code)


def test_a_published_interactive_problem_gives_the_exchange_of_a_failed_test(remote):
    folder = SET_UPS / "interactive"
    programs = ("accepted/halve.py", "wrong_answer/count.py")
    right, wrong = published(
        remote, folder, *(folder / "submissions" / p for p in programs), code=1
    )
    assert (right["verdict"], right["score"], right["groups"]) == ("accepted", None, None)
    failed = wrong["tests"][wrong["first_failure"]["test"] - 1]
    assert (failed["verdict"], failed["exchange"][0]) == ("wrong-answer", ">")


def test_a_package_of_two_passes_is_checked_on_a_server(remote):
    records = remote.json("judge", SET_UPS / "two-passes", "--time-limit", 9)
    assert [record["verdict"] for record in records] == ["accepted", "wrong-answer"]


def test_a_published_problem_scores_by_its_groups(remote):
    folder = shutil.copytree(SET_UPS / "subtasks", remote.folder / "subtasks")
    [record] = published(remote, folder, folder / "small.py", code=1)
    assert (record["score"], record["max_score"]) == (30, 100)
    assert record["groups"] == [
        {"name": "secret/1-small", "verdict": "accepted", "score": 30, "max_score": 30},
        {"name": "secret/2-large", "verdict": "wrong-answer", "score": 0, "max_score": 70},
    ]


def test_a_published_grader_and_a_tests_files_are_used_in_the_sandbox(remote):
    folder = make_folder(remote.folder / "graded", GRADED | {"a.py": "print(*open('sub/word'))"})
    [record] = published(remote, folder, folder / "a.py", code=1)
    assert (record["score"], [test["score"] for test in record["tests"]]) == (4, [1, 1, 0])


def test_a_packs_interactor_is_used_by_judge_and_refuses_a_check(remote):
    files = {"problem.toml": 'name = "echo"\ntests = "t"\ninteractor = "i.py"', "i.py": ASKER}
    folder = make_folder(remote.folder / "echo", files | {"t/1.in": "ping", "a.py": ECHO})
    assert published(remote, folder, folder / "a.py", code=0)[0]["verdict"] == "accepted"
    words = (folder / "t/1.in", "--program", folder / "a.py", "--expect", folder / "t/1.in")
    assert "only `casemill judge`" in remote("check", "echo", *words, code=2).stderr


def test_the_best_job_has_the_lowest_score_where_that_is_the_objective(remote):
    files = {
        "problem.yaml": "type: scoring\nvalidation: custom score\ngrading: {objective: min}",
        "output_validators/v.py": "import sys\n"
        "open(sys.argv[3] + '/score.txt', 'w').write(input())\nexit(42)",
        "9.py": "print(9)",
        "3.py": "print(3)",
        "crash.py": "exit(1)",
    }
    folder = make_folder(remote.folder / "golf", files | data("secret/1"))
    remote("publish", folder, "--name", "the-golf")
    member = {"CASEMILL_TOKEN": remote("token", "create", "s1").stdout.strip()}
    remote("judge", "the-golf", *sorted(folder.glob("*.py")), code=1, env=member)
    assert [row["score"] for row in remote.json("standings", "the-golf", "--best")] == [3]


def test_the_page_suggests_a_polygon_checker_by_its_path(remote):
    xml = POLYGON["problem.xml"].replace('"in"', '""').replace('"out"', '""')
    files = {
        "problem.xml": xml.replace("check.py", "files/check.py"),
        "files/check.py": "import sys\nexit(open(sys.argv[2]).read() != open(sys.argv[3]).read())",
        **dict.fromkeys(("t/1", "t/2"), "3\n1 2\n3 4\n5 6\n"),
        **dict.fromkeys(("t/1.a", "t/2.a"), "3\n7\n11\n"),
        "a.py": "print(3, 8, 11, sep='\\n')",
    }
    folder = make_folder(remote.folder / "sums", files)
    [record] = remote.json("judge", folder, folder / "a.py", code=1)
    page = httpx.get(
        f"{remote.env['CASEMILL_URL']}/jobs/{record['job']}",
        headers={"Authorization": f"Bearer {TOKEN}"},
    )
    assert "--checker files/check.py --checker-style testlib" in page.text


def test_a_polygon_package_with_files_and_points_is_checked(cli):
    done = cli("judge", make_folder(cli.folder / "p", POLYGON))
    rows = [line.split()[:3] for line in done.stdout.splitlines()[1:3]]
    assert rows == [["a.py", "accepted", "10/10"], ["b.py", "wrong-answer", "8/10"]]
    assert "up would do" in done.stderr


def test_a_promise_for_no_submission_is_named(cli):
    files = {
        "submissions/accepted/a.py": ECHO,
        "submissions/submissions.yaml": "acepted/*: {score: 3}",
    }
    done = cli("judge", make_folder(cli.folder / "p", files | data("secret/1")))
    assert "`acepted/*` names no submission" in done.stderr


def test_an_interactor_needs_no_package_and_a_failure_shows_what_was_said(cli):
    make_folder(cli.folder, {"t/1.in": "ping", "i.py": ASKER, "a.py": ECHO, "b.py": "print(2)"})
    done = cli("judge", "t", "a.py", "b.py", "--interactor", "i.py", code=1)
    assert done.stdout.splitlines()[1].split()[:2] == ["a.py", "accepted"]
    assert "not an echo" in done.stdout
    assert "  > 2\n" in done.stdout


def test_a_score_beyond_the_packages_range_is_a_judge_error(cli):
    files = GRADED | {"data/testdata.yaml": "grading: custom\nrange: 0 8", "a.py": ECHO}
    done = cli("judge", make_folder(cli.folder, files), "a.py", "--json", code=1)
    [record] = json.loads(done.stdout)
    assert (record["verdict"], record["score"]) == ("judge-error", None)
    assert "9 is outside the range" in done.stderr


def test_a_checker_is_refused_where_the_interactor_gives_the_verdict(cli):
    files = {"problem.yaml": f"{CURRENT}type: interactive", "output_validator/i.py": ASKER}
    make_folder(cli.folder, files | {"data/secret/1.in": "", "a.py": ECHO})
    assert "drop the checker" in cli("judge", ".", "a.py", "--checker", "a.py", code=2).stderr
