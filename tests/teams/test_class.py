"""A teacher and their class on a real server: secret tests, fixed rules and standings."""

import csv
import io
import json
import re
from contextlib import ExitStack

import httpx
import pytest

from casemill import Client, ForbiddenError, NotFoundError
from casemill.service.callers import Caller
from casemill.service.jobs import Service
from casemill.settings import Settings
from tests.api.serving import TOKEN, Server, failure
from tests.remote.installation import FEW_LANGUAGES
from tests.support import needs
from tests.support.commands import Cli, eventually
from tests.support.trees import make_folder, make_zip
from tests.teams.team import WEBHOOKS, Receiver
from tests.teams.test_members import every_route

MARK = "zebra"
TESTS = {
    "sample1.in": "shown\n",
    "sample1.ans": "SHOWN\n",
    "t2.in": f"{MARK}-in\n",
    "t2.ans": f"{MARK}-IN\n".upper(),
    "t3.in": f"crash-{MARK}\r\n",
    "t3.ans": f"crash-{MARK}\n".upper(),
}
FIELDS = ("file", "expect", "program", "solver", "checker", "interactor")
RIGHT = "print(input().upper())"
# Puts the test into all that a program controls.
LEAKY = """import sys
word = input().strip()
open(word, "w").close()
print(word, file=sys.stderr)
sys.exit(77) if "crash" in word else print(word, flush=True)
"""
QUOTING_CHECKER = f"import sys  # {MARK}\nsys.exit('wanted ' + open(sys.argv[3]).read())"
VALIDATOR = """import sys
answer = open(sys.argv[2]).read()
open(sys.argv[3] + "/judgemessage.txt", "w").write(answer)
open(sys.argv[3] + "/teammessage.txt", "w").write("mind the capitals")
sys.exit(42 if sys.stdin.read() == answer else 43)
"""
INTERACTOR = """import sys
word = open(sys.argv[1]).read().strip()
print(word, flush=True)
sys.exit(0 if input() == word.upper() else "wanted " + word.upper())
"""
SEARCH = """import os
for top in ".", "..", "/tmp", "/home", "/mnt":
    for folder, _, names in os.walk(top, followlinks=False):
        if folder.count("/") < 6 and "t2.in" in names:
            print(open(folder + "/t2.in").read())
print("searched")
"""
PACKAGE = {
    f"data/{'sample' if 'sample' in name else 'secret'}/{name}": text
    for name, text in TESTS.items()
} | {"problem.yaml": "validation: custom", "output_validators/v.py": VALIDATOR}
PACKAGE["include/python3/answers.py"] = f"# {MARK}"
PACK = {f"t/{name}": text for name, text in TESTS.items()} | {
    "problem.toml": 'name = "pack"\ncases = "one"\nsource = "upper.py"\ntests = "t"\n',
    "upper.py": RIGHT,
}


class School:
    def __init__(self, cli, server, stack):
        self.cli, self.server, self.teacher, self._stack = cli, server, server.client, stack

    def join(self, name):
        token = self.server.http.post("/v1/tokens", params={"name": name}).json()["token"]
        member = self._stack.enter_context(Client(self.server.url, token))
        headers = {"Authorization": f"Bearer {token}"}
        http = httpx.Client(base_url=self.server.url, headers=headers, trust_env=False, timeout=100)
        member.http = self._stack.enter_context(http)
        member.env = {"CASEMILL_URL": self.server.url, "CASEMILL_TOKEN": token}
        return member

    def source(self, text, name="a.py"):
        return make_folder(self.cli.folder / f"code{hash(text)}", {name: text}) / name

    def publish(self, name, files=TESTS, **options):
        folder = make_folder(self.cli.folder / f"set{hash(str(files))}", files)
        return self.teacher.publish(folder, name, **options)

    def judge(self, member, tests, text, name="a.py", **options):
        job = member.judge(tests, self.source(text, name), **options)
        member.http.get(f"/v1/jobs/{job.id}", params={"wait": 60})
        return job.wait(100)

    def crawl(self, http, job, problem):
        """All that any route or page says about the job, its tests and its problem."""
        said = []
        paths = [path for method, path in every_route(self.server) if method == "GET"]
        values = [{"id": job, "ref": job, "n": n, "number": n, "name": problem} for n in (1, 2, 3)]
        urls = {path.format(**each, field=f) for path in paths for each in values for f in FIELDS}
        urls |= {f"/?again={job}", f"/problems/{problem}?again={job}", f"/problems?again={problem}"}
        urls |= {f"/v1/jobs/{job}/{end}" for end in ("cases/1/input?last=3", "output?partial=1")}
        urls |= {f"/jobs/{job}?view=failed", f"/v1/jobs/{job}/cases?order=slowest&state=bad"}
        for url in urls:
            reply = http.get(url)
            assert reply.status_code < 500, url
            said.append(reply.text)
        return "\n".join(said).lower()


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    needs.program("bwrap")
    folder = make_folder(tmp_path_factory.mktemp("school"), {"languages.toml": FEW_LANGUAGES})
    settings = {"CASEMILL_TOKEN": TOKEN, "CASEMILL_LANGUAGES": str(folder / "languages.toml")}
    with ExitStack() as stack:
        cli = stack.enter_context(Cli(folder, **settings, **WEBHOOKS))
        server = stack.enter_context(Server(cli, "--allow-code", "--concurrency", 2))
        yield School(cli, server, stack)


@pytest.mark.parametrize(
    ("name", "files", "judges"),
    [
        ("plain", TESTS, {}),
        ("pack", PACK, {}),
        ("package", PACKAGE, {}),
        ("checked", TESTS, {"checker": QUOTING_CHECKER}),
        ("talking", TESTS, {"interactor": INTERACTOR}),
        ("unbuilt", TESTS, {"checker": f"{MARK} = ("}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_route_page_or_webhook_shows_a_member_a_secret_test(school, name, files, judges):
    member = school.join(f"on-{name}")
    school.publish(name, files, **{role: school.source(text) for role, text in judges.items()})
    with Receiver() as receiver:
        job = member.judge(name, school.source(LEAKY), webhook=receiver.url)
        events = member.http.get(f"/v1/jobs/{job.id}/events").text
        eventually(lambda: receiver.accepted, "the webhook")
    said = school.crawl(member.http, job.id, name) + events + json.dumps(receiver.accepted)
    assert MARK not in said.lower()
    assert "code 77" not in said
    assert "shown" in said
    assert ("mind the capitals" in said) == (name == "package")
    assert MARK in school.server.http.get(f"/jobs/{job.id}").text.lower()


def test_a_member_sees_each_tests_verdict_and_a_sample_whole(school):
    member = school.join("reader")
    school.publish("read")
    school.source(LEAKY).rename(school.cli.folder / "leaky.py")
    [record] = school.cli.json("judge", "read", "leaky.py", env=member.env, code=1)
    sample, *secret = record["tests"]
    assert "'SHOWN'" in sample["why"]
    assert [test["verdict"] for test in secret] == ["wrong-answer", "runtime-error"]
    assert all(test["seconds"] and test["memory_mb"] for test in secret)
    assert member.http.get(f"/v1/jobs/{record['job']}/cases/1/input").text == "shown\n"
    failure(member.http.get(f"/v1/jobs/{record['job']}/cases/2/input"), 403, "forbidden")
    assert member.http.get(f"/jobs/{record['job']}/cases/2").status_code == 200


def test_tests_stay_secret_when_they_are_reused_replaced_or_withdrawn(school):
    member = school.join("keeper")
    school.publish("kept")
    first = school.judge(member, "kept", LEAKY)
    again = school.judge(member, first, LEAKY)
    school.publish("kept", {"1.in": "", "1.ans": ""}, open_tests=True)
    for _ in "replaced", "withdrawn":
        with pytest.raises(ForbiddenError):
            member.judge(again, school.source(LEAKY))
        assert MARK not in school.crawl(member.http, again.id, "kept")
        school.server.http.delete("/v1/problems/kept")


def test_open_tests_are_shown_for_as_long_as_they_are_open(school):
    member = school.join("opener")
    school.publish("open", open_tests=True)
    job = school.judge(member, "open", LEAKY)
    assert MARK in member.http.get(f"/v1/jobs/{job.id}/cases/2/input").text
    school.publish("open", TESTS | {"README.md": "Secret from now on"})
    assert MARK not in school.crawl(member.http, job.id, "open")


def test_a_members_code_cannot_fetch_a_test_by_itself(school):
    member = school.join("seeker")
    school.publish("sought", PACK)
    places = ("t2.in", "t/t2.in", "../t/t2.in", "../../t/t2.in")
    includes = "".join(f'#if __has_include("{p}")\n#include "{p}"\n#endif\n' for p in places)
    broken = school.judge(member, "sought", f"{includes}#error mine", "a.cpp")
    assert "mine" in broken.report()["error"]
    assert MARK not in school.crawl(member.http, broken.id, "sought")
    check = member.check(b"a\n", program=school.source(SEARCH), problem="sought").wait(100)
    said = school.crawl(member.http, check.id, "sought")
    assert ("searched" in said, MARK in said) == (True, False)


def test_a_member_may_lower_a_limit_and_change_nothing_else(school):
    member, lax = school.join("bender"), school.source("")
    school.publish("strict", time_limit=20, memory_limit=300, tolerance=1e-6)
    job = school.judge(member, "strict", "print(0)", time_limit=15, tolerance=1e-6)
    assert (job.record["time_limit"], job.record["memory_limit"]) == (15, 300)
    for tests in "strict", job:
        for loose in (
            {"time_limit": 21},
            {"file_time_limit": 21},
            {"memory_limit": 301},
            {"tolerance": 0.5},
            {"ignore_case": True},
            {"checker_style": "cms"},
            {"checker": lax},
            {"interactor": lax},
        ):
            with pytest.raises(ForbiddenError, match="rules of strict are fixed"):
                member.judge(tests, lax, **loose)
    for loose in {"time_limit": 21}, {"memory_limit": 301}:
        failure(member.http.post(f"/v1/jobs/{job.id}/retry", params=loose), 403, "forbidden")
    assert job.retry(time_limit=20).wait(100).record["time_limit"] == 20
    problem = member.http.get("/v1/problems/strict").json()
    assert (problem["time_limit"], problem["rules"]["tolerance"]) == (20, 1e-6)
    assert problem["samples"] == [
        {"file": "sample1.in", "input": "shown\n", "answer": "SHOWN\n", "whole": True}
    ]


def test_a_retry_judges_every_test_again_so_that_passes_do_not_add_up(school):
    member = school.join("guesser")
    school.publish("guessed")
    job = school.judge(member, "guessed", "print('SHOWN')")
    before = [
        case["task_id"] for case in member.http.get(f"/v1/jobs/{job.id}/cases").json()["items"]
    ]
    job.retry().wait(100)
    assert member.http.get(f"/v1/jobs/{job.id}/cases/1").json()["task_id"] not in before


def test_standings_count_only_what_was_judged_by_the_problems_tests_and_rules(school):
    first, second = school.join("s1"), school.join("s0")
    lax = school.source("import sys\nsys.exit(open(sys.argv[2]).read() == 'no\\n')")
    teacher = {"CASEMILL_URL": school.server.url}
    folder = make_folder(school.cli.folder / "week", TESTS)
    school.cli("publish", folder, "--time-limit", 30, "--checker", lax, env=teacher)
    best = school.judge(first, "week", RIGHT)
    school.publish("week", TESTS | {"README.md": "Clearer"}, time_limit=30, checker=lax)
    latest, other = (school.judge(each, "week", "print('no')") for each in (first, second))
    own = make_zip(school.cli.folder / "own.zip", TESTS | {"stray.ans": ""}).read_bytes()
    form = {"tests": ("week", own), "program": ("a.py", RIGHT)}
    uploaded = second.http.post("/v1/jobs", files=form).json()
    assert (uploaded["problem"], second.job(uploaded["id"]).wait(100).state) == ("week", "done")
    assert "stray.ans" in second.job(uploaded["id"]).record["remarks"][0]
    assert MARK in second.http.get(f"/v1/jobs/{uploaded['id']}/cases/2/input").text

    table = school.cli("standings", "week", "--format", "csv", env=teacher).stdout
    assert list(csv.reader(io.StringIO(table))) == [
        ["owner", "submissions", "job", "verdict", "accepted", "total", "score"],
        ["s0", "1", other.id, "wrong-answer", "0", "3", ""],
        ["s1", "2", latest.id, "wrong-answer", "0", "3", ""],
    ]
    assert school.server.http.get("/v1/problems/week/standings?format=csv").text == table
    rows = school.cli.json("standings", "week", "--best")
    assert [(row["job"], row["outdated"]) for row in rows] == [(other.id, False), (best.id, False)]
    failure(first.http.get("/v1/problems/week/standings"), 403, "forbidden")
    with Service(Settings.from_env(school.cli.env)) as service:
        board = service.scoreboard("week", best=True)
        own = service.acting_for(Caller("s0", admin=False)).scoreboard("week")
    assert board.verdicts == [["wrong-answer"] * 3, ["accepted"] * 3]
    assert (board.passed, [row["owner"] for row in own.rows]) == ([1, 1, 1], ["s0"])

    school.publish("week")
    assert all(row["outdated"] for row in school.teacher.standings("week"))
    school.teacher.unpublish("week")
    assert len(school.teacher.standings("week")) == 2
    with pytest.raises(NotFoundError):
        school.teacher.standings("no-such-week")


@pytest.mark.parametrize("where", ["here", "server", "published"])
def test_each_entry_of_an_export_gets_its_row_wherever_it_is_judged(school, where):
    inner = {"hw/main.py": "import upper", "hw/upper.py": RIGHT, "hw/old.py": "print(0)"}
    files = {
        "Week 3/=1+1/\xe9 x.py": RIGHT,
        "Week 3/=1+1/report.pdf": "%PDF",
        "Week 3/s\x1b[2J.py": "print('SHOWN')",
        "Week 3/s\xe9 3/hw.zip": make_zip(school.cli.folder / "hw.zip", inner).read_bytes(),
        "Week 3/t4.cpp": b"\x7fELF",
        "Week 3/t5.go": "package main",
        "__MACOSX/Week 3/._t4.cpp": "",
    }
    make_zip(school.cli.folder / "export.zip", files)
    tests = make_folder(school.cli.folder / "marked", TESTS)
    no_go = make_folder(school.cli.folder, {"no-go.toml": '[go]\nbuild = "no-such-go"\n'})
    env = {"CASEMILL_URL": school.server.url}
    if where == "here":
        env = {"CASEMILL_LANGUAGES": str(no_go / "no-go.toml")}
    elif where == "published":
        tests = school.publish("marks")["name"]
    done = school.cli("judge", tests, "--each", "export.zip", "--format", "csv", env=env, code=1)
    assert list(csv.reader(io.StringIO(done.stdout))) == [
        ["program", "verdict", "accepted", "total", "score", "sample1.in", "t2.in", "t3.in"],
        ["'=1+1", "accepted", "3", "3", "", *["accepted"] * 3],
        [r"s\x1b[2J.py", "wrong-answer", "1", "3", "", "accepted", *["wrong-answer"] * 2],
        ["s\xe9 3", "accepted", "3", "3", "", *["accepted"] * 3],
        ["t4.cpp", "compile-error", "0", "3", "", *["compile-error"] * 3],
        ["t5.go", "compile-error", "0", "3", "", *["compile-error"] * 3],
    ]
    assert re.search("t4.cpp is a compiled program.*\nt5.go: .*Go", done.stderr)


def test_a_member_sees_only_the_public_tests_of_a_data_set(school):
    member = school.join("on-a-data-set")
    tests = {"public_tests": {"input": ["shown"], "output": ["shown"]}}
    tests["private_tests"] = {"input": [MARK], "output": [MARK.upper()]}
    sets = {
        "contests": {"name": "p", "time_limit": {"seconds": 5}, **tests},
        "coded": {"id": "p", "test": f"assert f('{MARK}')"},
    }
    codes = [LEAKY.replace("print(word, flush", "print(word[:5 if 's' in word else 3], flush"), "1"]
    codes += ["(", "def f(x):\n    raise ValueError(x)", "f = __import__"]
    for name, problem in sets.items():
        school.teacher.publish(school.source(json.dumps(problem), f"{name}.jsonl"))
        job = member.eval(name, [{"id": "p", "code": code} for code in codes]).wait(100)
        said = school.crawl(member.http, job.id, name)
        assert MARK not in said
        assert "was never closed" in said
        assert ("expected 'shown'" in said) == (name == "contests")
        assert job.report()["pass@1"] == 0
        assert MARK in school.teacher.job(job.id).output().lower()
    for loose in ({"time_limit": 6}, {"tolerance": 0.5}, {"checker": ("c.py", "")}):
        with pytest.raises(ForbiddenError, match="the rules of contests are fixed"):
            member.eval("contests", [{"id": "p", "code": ""}], **loose)
