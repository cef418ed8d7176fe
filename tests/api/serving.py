"""A real `casemill serve` on a free loopback port, and ways to talk to it."""

import http.client
import json
import re
import signal
import socket
from contextlib import contextmanager

import httpx

from casemill import Client
from tests.support.commands import CASES, Cli, eventually
from tests.support.scene import PROBE, probe_file

TOKEN = "s3cret-t0ken"
INPUTS = CASES.with_name("inputs")
SAMPLE = CASES / "nightmare-ii.sample.in"
SAMPLE_OUTPUT = SAMPLE.with_suffix(".ans").read_text()


class Server:
    def __init__(self, cli, *options, port=0, env=None):
        env = {"CASEMILL_PROBLEMS": str(PROBE), **(env or {})}
        self.cli = cli
        self.token = {**cli.env, **env}.get("CASEMILL_TOKEN")
        self.process = cli.start("serve", "--port", port, *options, env=env)
        self.url = eventually(self._address, "the server to start")
        self.port = httpx.URL(self.url).port
        self.headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        self.http = httpx.Client(
            base_url=self.url, headers=self.headers, timeout=100, trust_env=False
        )
        self.client = Client(self.url, self.token)

    def _address(self):
        assert self.process.poll() is None, self.log()
        found = re.search(r"serving on (http://[\d.:]+)", self.log())
        return found and found[1]

    def log(self):
        return self.process.log.read_text()

    def post(self, body, problem="auto", headers=None, **query):
        query = {"problem": problem, **query}
        return self.http.post("/v1/jobs", params=query, content=body, headers=headers)

    def probe(self, actions, **options):
        """A job of the probe pack, whose cases do as `actions` say."""
        return self.client.submit("probe", probe_file(actions).encode(), **options)

    def job_ids(self):
        return [job.id for job in self.client.jobs()]

    def metric(self, name):
        return float(
            re.search(rf"^{re.escape(name)} (.*)", self.http.get("/metrics").text, re.M)[1]
        )

    def begin(self, line, body=b"", **headers):
        """Send a request, or the start of one, and leave the connection open."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=100)
        fields = {"Host": "localhost", **self.headers, **headers}
        head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
        connection.sendall(f"{line} HTTP/1.1\r\n{head}\r\n".encode() + body)
        return connection

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.client.close()
        self.process.kill()
        assert "Traceback" not in self.log()
        assert "internal error" not in self.log()


def answer(connection):
    """The status and JSON that a connection from `Server.begin` gets."""
    with connection:
        response = http.client.HTTPResponse(connection)
        response.begin()
        return response.status, json.loads(response.read())


def failure(response, status, code):
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert (response.status_code, body["status"], body["code"]) == (status, status, code), body
    return body


@contextmanager
def shared_server(tmp_path_factory, *options, **env):
    with (
        Cli(tmp_path_factory.mktemp("server"), **env) as cli,
        Server(cli, "--concurrency", 2, *options) as server,
    ):
        yield server
