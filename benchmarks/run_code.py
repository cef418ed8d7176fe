"""`/run_code` on `casemill serve`, against starting the same programs with no service."""

import itertools
import json
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.bench import Bench, Run
from benchmarks.fleet import peak_megabytes
from benchmarks.programs import CORES, PYTHON
from benchmarks.report import Row
from tests.api.serving import TOKEN, Server
from tests.support.commands import Cli, eventually

_CLIENTS = 16
_SOURCE = "print(int(input()) + {})\n"


def run_code(bench: Bench, requests: int = 1600, singles: int = 100) -> Iterator[Row]:
    """On SQLite, with a member's token. Every request is a new program."""
    with (
        bench.scratch() as folder,
        Cli(folder, CASEMILL_TOKEN=TOKEN) as cli,
        Server(cli, "--allow-code") as server,
    ):
        eventually(server.client.workers, "the server's worker")
        trainer = _Trainer(server)
        trainer.crowd(2 * _CLIENTS)
        runs = bench.in_turns(
            partial(trainer.crowd, requests), partial(_bare, bench, folder, requests)
        )
        name = f"{requests:,} `/run_code` requests from {_CLIENTS} clients, against bare"
        yield Row(name, *runs, 0.5, charted=True)
        start = partial(bench.time, [PYTHON, folder / "0.py"], folder / "input")
        runs = bench.in_turns(trainer.single, start, rounds=singles)
        yield Row("One `/run_code` on an idle server, against one start of Python", *runs, 4, True)


class _Trainer:
    """A light client, since it shares the cores with the server."""

    def __init__(self, server: Server) -> None:
        self._server = server
        token = server.http.post("/v1/tokens", params={"name": "trainer"}).json()["token"]
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._serial = itertools.count()

    def crowd(self, requests: int) -> Run:
        numbers = list(itertools.islice(self._serial, requests))
        started = time.perf_counter()
        with ThreadPoolExecutor(_CLIENTS) as pool:
            list(pool.map(self._ask, (numbers[at::_CLIENTS] for at in range(_CLIENTS))))
        return Run(time.perf_counter() - started, peak_megabytes(self._server.process.pid))

    def single(self) -> Run:
        time.sleep(0.05)
        started = time.perf_counter()
        self._ask([next(self._serial)])
        return Run(time.perf_counter() - started, peak_megabytes(self._server.process.pid))

    def _ask(self, numbers: Sequence[int]) -> None:
        with closing(HTTPConnection("127.0.0.1", self._server.port)) as connection:
            for number in numbers:
                body = {"code": _SOURCE.format(number), "language": "python", "stdin": "1\n"}
                connection.request("POST", "/run_code", json.dumps(body).encode(), self._headers)
                reply = json.load(connection.getresponse())
                if (reply.get("run_result") or {}).get("stdout") != f"{number + 1}\n":
                    sys.exit(f"/run_code gave a wrong reply: {reply}")


def _bare(bench: Bench, folder: Path, count: int) -> Run:
    paths = [folder / f"{number}.py" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_text(_SOURCE.format(number))
    (folder / "input").write_text("1\n")
    (folder / "list").write_text("".join(f"{path}\n" for path in paths))
    each = ("sh", "-c", f'exec {PYTHON} "$1" < "$0"', folder / "input")
    return bench.time(["xargs", "-P", CORES, "-d", "\n", "-n", 1, *each], folder / "list")
