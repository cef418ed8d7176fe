"""`/run_code`, through SandboxFusion's own client where that can express the request."""

import asyncio
import sqlite3
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from sandbox_fusion import RunCodeRequest, run_code

from casemill.http import run_waiter
from casemill.service.callers import OPERATOR
from casemill.service.jobs import Service
from casemill.settings import Settings
from db import publishing
from db.publishing import Scope
from tests.api.serving import TOKEN, Server, failure, shared_server
from tests.support.commands import eventually
from tests.support.needs import program

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program("bwrap")
    with shared_server(tmp_path_factory, "--allow-code", CASEMILL_TOKEN=TOKEN) as serving:
        eventually(serving.client.workers, "the server's worker")
        serving.member = serving.http.post("/v1/tokens", params={"name": "s1"}).json()["token"]
        yield serving


@pytest.fixture
def run(server, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    address = server.url.replace("://", f"://anyone:{server.member}@")

    def ask(code, language="python", **fields):
        return run_code(RunCodeRequest(code=code, language=language, **fields), address, 1)

    return ask


def post(server, **fields):
    return server.http.post("/run_code", json={"code": "", "language": "python", **fields})


def encoded(content):
    return b64encode(content).decode()


def test_a_script_gets_its_input_and_gives_both_streams_whole(run):
    reply = run("import sys; print(input()[::-1]); sys.stderr.write('e' * 99999)", stdin="né\n")
    result = reply.run_result
    assert (reply.status, reply.message, reply.compile_result) == ("Success", "", None)
    assert (result.status, result.return_code, result.stdout) == ("Finished", 0, "én\n")
    assert result.stderr == "e" * 99999
    assert 0 < result.execution_time < 10


@pytest.mark.parametrize(
    ("code", "return_code", "said"),
    [
        ("raise SystemExit(3)", 3, ""),
        ("def f(:", 1, "SyntaxError"),
        ("input()", 1, "EOFError"),
        ("import ctypes; ctypes.string_at(0)", -11, ""),
        ("print('\ud800')", 1, ""),
        ("print(1)\0", 1, ""),
    ],
)
def test_a_failure_of_the_program_is_failed_and_no_error(run, code, return_code, said):
    reply = run(code)
    assert (reply.status, reply.compile_result) == ("Failed", None)
    assert (reply.run_result.status, reply.run_result.return_code) == ("Finished", return_code)
    assert said in reply.run_result.stderr


def test_limits_stop_a_run_and_keep_what_it_printed(server, run):
    reply = run("print('so far', flush=True)\nwhile True: pass", run_timeout=0.5)
    result = reply.run_result
    assert (reply.status, result.status) == ("Failed", "TimeLimitExceeded")
    assert (result.return_code, result.stdout) == (None, "so far\n")
    greedy = post(server, code="held = b'x' * (400 << 20)", memory_limit_MB=64).json()
    assert (greedy["status"], greedy["run_result"]["status"]) == ("Failed", "Finished")
    assert post(server, code="while True: print('x' * 9999)").json()["status"] == "Failed"


def test_files_go_in_and_come_out(run):
    files = {"./helper.py": encoded(b"N = 7"), "data/in": encoded(b"\0\xff"), "unset": None}
    code = "import helper; open('out', 'wb').write(open('data/in', 'rb').read() * helper.N)"
    reply = run(code, files=files, fetch_files=["./out", "absent", "data", "/etc/passwd", "../x"])
    assert reply.status == "Success", reply.run_result.stderr
    assert {name: b64decode(text) for name, text in reply.files.items()} == {"./out": b"\0\xff" * 7}


def test_a_compiled_language_has_a_compile_result(run):
    program("g++")
    code = '#include "n.h"\n#include <cstdio>\nint main() { std::printf("%d", N); }'
    reply = run(code, "cpp", files={"n.h": encoded(b"#define N 5")}, compile_timeout=100)
    assert (reply.status, reply.compile_result.return_code) == ("Success", 0)
    assert reply.run_result.stdout == "5"
    broken = run("int main() { return n; }", "cpp", compile_timeout=100)
    assert (broken.status, broken.run_result, broken.compile_result.return_code) == (
        "Failed",
        None,
        1,
    )
    assert "not declared" in broken.compile_result.stderr
    slow = run("#include <regex>\nint main() {}", "cpp", compile_timeout=0.01)
    assert (slow.status, slow.compile_result.status) == ("Failed", "TimeLimitExceeded")


def test_a_failed_assertion_of_java_fails(run):
    program("javac")
    code = "public class Main { public static void main(String[] a) { assert a.length > 0; } }"
    reply = run(code, "java", compile_timeout=100, run_timeout=100)
    assert (reply.status, reply.compile_result.return_code) == ("Failed", 0)
    assert "AssertionError" in reply.run_result.stderr


def test_nodejs_is_javascript_and_a_language_that_no_worker_has_is_an_error(server, run):
    program("node")
    assert run("console.log(6 * 7)", "nodejs").run_result.stdout == "42\n"
    for language in ("lean", "a,b\0"):
        reply = post(server, language=language).json()
        assert (reply["status"], reply["run_result"]) == ("SandboxError", None)
        assert "no worker has" in reply["message"]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"code": None}, "code"),
        ({"run_timeout": 0}, "run_timeout"),
        ({"files": {"../a": ""}}, "../a"),
        ({"files": {"a": "x"}}, "base64"),
        ({"files": {"a": "", "a/b": ""}}, "folder"),
    ],
)
def test_a_bad_request_names_its_fault(server, fields, named):
    assert named in failure(post(server, **fields), 422, "bad-request")["detail"]


def test_the_token_is_a_basic_password_on_this_route_alone(server):
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        for auth in (None, ("s1", "wrong")):
            failure(stranger.post("/run_code", json={}, auth=auth), 401, "unauthorized")
        failure(stranger.get("/v1/jobs", auth=("s1", server.member)), 401, "unauthorized")


def test_a_server_that_allows_no_code_refuses(cli):
    with Server(cli, "--concurrency", 1) as plain:
        failure(post(plain), 403, "code-not-allowed")


def test_requests_at_once_each_get_their_own_answer_or_a_504_and_leave_nothing(server):
    def ask(number):
        with httpx.Client(
            headers=server.headers, verify=False, timeout=100, trust_env=False
        ) as own:
            body = {"code": f"print({number})", "language": "python"}
            reply = own.post(f"{server.url}/run_code", json=body)
        return reply.json()["run_result"]["stdout"] if reply.is_success else reply.status_code

    with ThreadPoolExecutor(100) as pool:
        answers = list(pool.map(ask, range(100)))
    assert all(answer in (f"{number}\n", 504) for number, answer in enumerate(answers))
    assert answers.count(504) < 100
    url = Settings.from_env(server.cli.env).database_url
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
        for table in ("jobs", "tasks", "attachments"):
            assert connection.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_a_run_that_does_not_start_in_time_is_a_504_and_is_withdrawn(database_url, monkeypatch):
    monkeypatch.setattr(run_waiter, "QUEUE_SECONDS", 1)
    with Service(Settings.from_env({"CASEMILL_DATABASE_URL": database_url})) as service:
        service.ping()
        waiter = run_waiter.RunWaiter(service.code_runs)
        with pytest.raises(run_waiter.RunTimeoutError) as refusal:
            asyncio.run(waiter.run({"language": "python"}, OPERATOR, 1000))
        assert refusal.value.status == 504
        assert publishing.demand(service._database, Scope(("casemill+code:python",))) == []
