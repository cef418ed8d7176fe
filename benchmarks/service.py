"""Measures `casemill serve`: a 1 GB upload, 200 waiters, and pages of a million cases."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.bench import Bench
from solvers.builtin import builtin
from tests.api.serving import SAMPLE, Server, answer
from tests.support.commands import CASES, Cli, eventually

_GIGABYTE = 10**9
_WAITERS = 200


def uploads(server: Server, folder: Path) -> Iterator[str]:
    block = b"".join(builtin("runaway-robot").generate(1000, 100, seed=1))
    copies = -(-_GIGABYTE // len(block))
    expected = server.cli("solve", "runaway-robot", stdin=block).stdout * copies
    with (folder / "big.in").open("wb") as stream:
        stream.writelines([block] * copies)
    status = f"/v1/jobs/{server.client.submit('auto', SAMPLE).wait().id}"
    yield f"Status, idle: {_latency(server, status)}"
    for way in (["--data-binary", "@big.in"], ["-F", "file=@big.in"]):
        quiet = ["curl", "--silent", "--fail", "--noproxy", "*", "--output", "/dev/null"]
        started = time.monotonic()
        curl = subprocess.Popen([*quiet, *way, f"{server.url}/v1/jobs?problem=auto"], cwd=folder)
        meanwhile = _latency(server, status, lambda curl=curl: curl.poll() is None)
        seconds, job = time.monotonic() - started, next(server.client.jobs()).wait()
        _require(curl.returncode == 0 and job.output() == expected, "the upload's output")
        job.delete()
        yield (
            f"1 GB by `curl {' '.join(way)}`: accepted in {seconds:.1f} s, "
            f"server's peak {_process(server, 'VmHWM') / 1024:.0f} MB; status meanwhile {meanwhile}"
        )


def waiters(server: Server, folder: Path) -> Iterator[str]:
    gate = folder / "gate"
    jobs = [server.probe([f"gate {gate}"]) for _ in range(_WAITERS)]
    half = _WAITERS // 2
    polls = [server.begin(f"GET /v1/jobs/{job.id}?wait=60") for job in jobs[:half]]
    streams = [server.begin(f"GET /v1/jobs/{job.id}/events") for job in jobs[half:]]
    eventually(lambda: server.metric("casemill_waiting_requests") == _WAITERS, "all to wait")
    yield f"Status beside {_WAITERS} waiters, each for another job: " + _latency(
        server, f"/v1/jobs/{jobs[0].id}"
    )
    gate.touch()
    _require(all(answer(poll)[1]["state"] == "done" for poll in polls), "a long poll's answer")
    for stream in streams:
        stream.close()
    jobs[-1].wait()


def crowd(server: Server, _folder: Path) -> Iterator[str]:
    expected = SAMPLE.with_suffix(".ans").read_text()
    started = time.monotonic()
    with ThreadPoolExecutor(50) as pool:
        outputs = pool.map(
            lambda file: server.client.submit("auto", file).wait().output(), [SAMPLE] * 200
        )
        _require(set(outputs) == {expected}, "a sample's output")
    yield f"200 sample jobs from 50 clients: {time.monotonic() - started:.1f} s"


def pages(server: Server, _folder: Path) -> Iterator[str]:
    block = (CASES / "runaway-robot.random.in").read_bytes()
    for copies in (1, 3334):
        job = server.client.submit("runaway-robot", block * copies).wait()
        total = job.record["cases"]["total"]
        views = {"first": "", "last": f"?cursor={total - 25}", "slowest": "?view=slowest"}
        for view, query in {**views, "case's": f"/cases/{total}"}.items():
            latency = _latency(server, f"/jobs/{job.id}{query}")
            yield f"The {view} page of {total:,} cases: {latency}"


def _latency(server: Server, path: str, going: Callable[[], bool] | None = None) -> str:
    """Of 50 requests, or of all that are made while `going` holds."""
    times: list[float] = []
    while going() if going and times else len(times) < 50:
        started = time.perf_counter()
        server.http.get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(0.02)
    return f"median {statistics.median(times):.1f} ms, worst {max(times):.0f} ms"


def _process(server: Server, field: str) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0])


def _require(right: bool, what: str) -> None:
    if not right:
        sys.exit(f"{what} is wrong")


def server(bench: Bench) -> Iterator[str]:
    """Embedded, on SQLite."""
    with bench.scratch() as folder, Cli(folder) as cli, Server(cli) as serving:
        for part in (uploads, waiters, crowd, pages):
            yield from part(serving, folder)
