import contextlib
import io
import os
import socket
import socketserver
import subprocess
import sys
import threading

import pytest

import casemill
from casemill import Client
from tests.api.serving import INPUTS, SAMPLE, SAMPLE_OUTPUT
from tests.support.commands import CASES, eventually
from tests.support.scene import QUICK


class Relay(socketserver.ThreadingTCPServer):
    """Stands between client and server, and breaks the answers that a test tells it to."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.target = port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        #: For each coming connection, how many bytes of its answer get through.
        self.cuts = []

    def finish_request(self, near, _address):
        allowed = self.cuts.pop(0) if self.cuts else sys.maxsize
        with socket.create_connection(("127.0.0.1", self.target)) as far:
            threading.Thread(target=self._pass, args=(near, far, sys.maxsize), daemon=True).start()
            self._pass(far, near, allowed)

    def _pass(self, source, sink, allowed):
        with contextlib.suppress(OSError):
            while allowed >= 0 and (data := source.recv(1 << 16)):
                sink.sendall(data[:allowed])
                allowed -= len(data)
            sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(server):
    with Relay(server.port) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def pipe_of(data):
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    return os.fdopen(reading, "rb")


def test_the_client_loads_nothing_of_the_servers_side(tmp_path):
    script = (
        "import sys, casemill\n"
        "assert [m for m in sys.modules if m.startswith('casemill')] == ['casemill']\n"
        "from casemill import *\n"
        "Client().close()\n"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE)
    loaded = set(run.stdout.decode().split())
    assert "httpx" in loaded
    assert not loaded & {"db", "worker", "solvers", "celery", "sqlalchemy", "fastapi", "pydantic"}


def test_a_file_may_be_a_path_bytes_or_a_stream(server):
    data = SAMPLE.read_bytes()
    after_a_prefix = io.BytesIO(b"9 9 9" + data)
    after_a_prefix.seek(5)
    with pipe_of(data) as pipe:
        for file in (SAMPLE, str(SAMPLE), data, after_a_prefix, pipe):
            assert server.client.submit("nightmare-ii", file).wait(60).output() == SAMPLE_OUTPUT
    with SAMPLE.open() as text, pytest.raises(casemill.UsageError, match="'rb'"):
        server.client.submit("auto", text)


def test_a_job_gives_its_cases_across_pages_and_its_output_as_a_file(server, tmp_path):
    source = CASES / "runaway-robot.random.in"
    job = server.client.job(server.client.submit("auto", source).id[:9]).wait()
    cases = list(job.cases())
    job.download(tmp_path / "out")
    assert (tmp_path / "out").read_text() == source.with_suffix(".ans").read_text()
    assert [case["answer"] for case in cases] == job.output().splitlines()
    slowest = [case["seconds"] for case in job.cases(slowest=150)]
    assert slowest == sorted((case["seconds"] for case in cases), reverse=True)[:150]
    assert (
        server.client.submit("auto", job.case_input(9)).wait().case(1)["answer"]
        == (cases[8]["answer"])
    )


def test_refusals_are_exceptions_with_line_and_case(server, locked):
    with pytest.raises(casemill.BadInputError, match=r"short-row\.in:6: case 2") as refusal:
        server.client.submit("runaway-robot", INPUTS / "short-row.in")
    assert (refusal.value.line, refusal.value.case) == (6, 2)
    with pytest.raises(casemill.BadProblemError, match="Did you mean nightmare-ii"):
        server.client.submit("nightmare", SAMPLE)
    with pytest.raises(casemill.TooLargeError):
        locked.client.submit("auto", b" " * 4_000_000)
    for ref in ("ffffffffffff", "", "../workers"):
        with pytest.raises(casemill.NotFoundError):
            server.client.job(ref)
    with pytest.raises(casemill.UnauthorizedError), Client(locked.url, "wrong") as client:
        client.workers()


def test_wait_raises_only_on_the_timeout(server, gate, tmp_path):
    job = server.probe([QUICK, "raise value", f"gate {gate}"])
    with pytest.raises(TimeoutError) as timeout:
        job.wait(timeout=0.2)
    assert isinstance(timeout.value, casemill.WaitTimeoutError)
    gate.touch()
    assert job.wait().state == "failed"
    with pytest.raises(casemill.JobFailedError):
        job.download(tmp_path / "out")
    assert list(tmp_path.glob("*out*")) == []
    assert job.output(partial=True) == "1\n?\n3\n"
    assert [case["case"] for case in job.cases("failed")] == [2]


def test_an_upload_whose_answer_is_lost_is_sent_again_and_makes_one_job(server, relay):
    before = server.job_ids()
    relay.cuts = [0, 0]
    with Client(relay.url) as client, pipe_of(SAMPLE.read_bytes()) as pipe:
        job = client.submit("auto", pipe)
        assert job.wait().output() == SAMPLE_OUTPUT
    assert relay.cuts == []
    assert server.job_ids() == [job.id, *before]


def test_a_broken_download_is_taken_up_again_or_fails_but_is_never_short(server, relay):
    source = CASES / "hole-of-black.random.in"
    job_id = server.client.submit("auto", source).wait().id
    relay.cuts = [2500, 1500, 3000]
    with Client(relay.url) as client:
        assert client.job(job_id).output() == source.with_suffix(".ans").read_text()
    assert relay.cuts == []
    relay.cuts = [2500]
    with Client(relay.url, retries=0) as client:
        job = client.job(job_id)
        with pytest.raises(casemill.UnavailableError):
            job.output()


def test_a_delete_whose_answer_is_lost_succeeds(server, relay):
    job_id = server.client.submit("auto", SAMPLE).wait().id
    answer = server.http.get(f"/v1/jobs/{job_id}")
    size = len(answer.content) + sum(len(k) + len(v) + 4 for k, v in answer.headers.raw)
    relay.cuts = [size + 40]
    with Client(relay.url) as client:
        client.job(job_id).delete()
    eventually(lambda: f"DELETE /v1/jobs/{job_id} 404" in server.log(), "the second try")
    assert job_id not in server.job_ids()


def test_errors_hold_no_secret(relay):
    relay.cuts = [0]
    client = Client(relay.url.replace("//", "//me:hunter2@"), retries=0)
    with client, pytest.raises(casemill.UnavailableError, match=relay.url) as away:
        client.workers()
    with pytest.raises(casemill.UsageError) as bad_token:
        Client(relay.url, "hunter2\n")
    with pytest.raises(casemill.UsageError) as bad_url:
        Client("http://me:hunter2/x@localhost")
    assert "hunter2" not in f"{client!r} {away.value} {bad_token.value} {bad_url.value}"
