"""The server as a process: starting, stopping, its workers, outages and load."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from casemill import Client
from solvers.builtin import builtin, builtin_names
from solvers.source import Source
from tests.api.serving import SAMPLE, SAMPLE_OUTPUT, TOKEN, Server, answer, failure
from tests.support.commands import CASES, eventually
from tests.support.scene import QUICK, children, is_gone, tags


def test_a_worker_joins_and_another_leaves_in_the_middle_of_an_uploaded_job(scene):
    with Server(scene.cli, env={"CASEMILL_TOKEN": TOKEN}) as server:
        job = server.probe([QUICK] * 20 + [scene.held] * 20)
        assert "no worker" in job.record["notice"]
        first = scene.worker(1, "--grace", 0)
        eventually(lambda: len(scene.starts()) == 21, "the middle of the job")
        second = scene.worker()
        first.terminate()
        assert first.wait(60) == 0
        assert [worker["name"] for worker in server.client.workers()] == [second.name]
        scene.gate.touch()
        assert job.wait(100).output() == tags(40)
        assert [case["worker"] for case in job.cases()] == [first.name] * 20 + [second.name] * 20
        assert server.metric("casemill_case_retries_total") >= 1


@pytest.mark.parametrize("way", ["embedded", "distributed"])
def test_fifty_clients_get_two_hundred_right_outputs(request, way):
    cli = request.getfixturevalue("cli" if way == "embedded" else "fleet")
    for _ in range(2 if way == "distributed" else 0):
        cli.start("worker", "--concurrency", 1, env={"CASEMILL_LEASE_SECONDS": "15"})
    known = []
    for problem in map(builtin, builtin_names()):
        path = CASES / f"{problem.name}.random.in"
        with path.open("rb") as stream:
            cases = [case for batch in problem.read(Source(stream)) for case in batch]
        answers = path.with_suffix(".ans").read_text().splitlines(keepends=True)
        for at in range(0, 300, 3):
            file = b"".join(problem.write(cases[at : at + 3], 3))
            known.append((problem.name, file, "".join(answers[at : at + 3])))
    work = known[::3] + known[1::3]

    def one_client(share):
        # With no retries, any 5xx is an exception; `wait` would ride one out, hence the log.
        with Client(server.url, retries=0, timeout=200) as client:
            jobs = [client.submit(problem, file) for problem, file, _ in share]
            return [job.wait(200).output() for job in jobs]

    shares = [work[start::50] for start in range(50)]
    with (
        Server(cli, env={"CASEMILL_LEASE_SECONDS": "15"}) as server,
        ThreadPoolExecutor(50) as pool,
    ):
        outputs = list(pool.map(one_client, shares))
        assert outputs == [[expected for *_, expected in share] for share in shares]
        assert len(server.job_ids()) == 200
        answered = [line for line in server.log().splitlines() if " /v1/" in line]
        assert {line.split()[-1] for line in answered} == {"202"}


def test_the_servers_own_worker_is_replaced_and_does_not_outlive_it(cli):
    for name in ("db.py", "worker.py"):
        (cli.folder / name).write_text("raise SystemExit('not ours')")
    with Server(cli, "--concurrency", 3, env={"CASEMILL_LEASE_SECONDS": "2"}) as server:
        assert eventually(server.client.workers, "the worker")[0]["slots"] == 3
        family = children(server.process)
        os.kill(family[0], signal.SIGKILL)
        assert server.client.submit("auto", SAMPLE).wait(100).output() == SAMPLE_OUTPUT
        family += children(server.process)
        server.process.kill()
        eventually(lambda: all(map(is_gone, family)), "every worker process to end")


def test_a_stop_answers_those_who_wait_and_the_next_server_finishes_the_job(cli, gate):
    with ExitStack() as stack:
        server = stack.enter_context(Server(cli))
        job = server.probe([f"gate {gate}"] * 8)
        eventually(lambda: job.refresh().state == "running", "the job to start")
        family = children(server.process)
        upload = server.begin("POST /v1/jobs?problem=auto", b"1", Content_Length=99)
        poll = server.begin(f"GET /v1/jobs/{job.id}?wait=60")
        waiting = stack.enter_context(ThreadPoolExecutor()).submit(job.wait, 100)
        eventually(lambda: server.metric("casemill_waiting_requests") == 2, "both to wait")
        server.process.terminate()
        status, seen = answer(poll)
        assert (status, seen["state"]) == (200, "running")
        gate.touch()
        assert answer(upload)[1]["code"] == "unavailable"
        assert server.process.wait(60) == 0
        assert all(map(is_gone, family))
        stack.enter_context(Server(cli, port=server.port))
        assert waiting.result().output() == tags(8)


def test_the_server_rides_out_its_database_and_shows_no_password(fleet, postgres_server):
    url = fleet.env["CASEMILL_DATABASE_URL"].replace("casemill@", "casemill:hunter2@")
    postgres_server.crash()
    with ExitStack() as stack:
        try:
            server = stack.enter_context(Server(fleet, env={"CASEMILL_DATABASE_URL": url}))
            assert server.http.get("/healthz").status_code == 200
            refusals = [server.http.get("/readyz"), server.post(SAMPLE.read_bytes())]
            page = server.http.get("/")
        finally:
            postgres_server.start()
        for refusal in refusals:
            assert "hunter2" not in failure(refusal, 503, "unavailable")["detail"]
            assert "retry-after" in refusal.headers
        assert page.status_code == 503
        assert server.http.get("/readyz").status_code == 200
        assert server.client.submit("auto", SAMPLE).state == "queued"
        assert "hunter2" not in server.log() + page.text


def test_a_port_in_use_is_named(cli, server):
    assert f"port {server.port}: it is in use" in cli("serve", "--port", server.port, code=2).stderr
