"""Workers and jobs of the probe pack, for tests that strike in the middle of a job."""

import json
import os
import signal
from pathlib import Path

from casemill.errors import UnavailableError
from casemill.records import ENDED_STATES
from casemill.service.jobs import Service
from casemill.settings import Settings
from casemill_core.problems.registry import load_pack
from tests.support.commands import eventually
from tests.support.requests import request_for
from tests.support.servers import descendants

PROBE = Path(__file__).with_name("probe")
QUICK = "echo 0"


def probe_file(actions):
    return "".join(f"{number} {action}\n" for number, action in enumerate(actions, 1))


def tags(count):
    """The right output of a probe file."""
    return "".join(f"{number}\n" for number in range(1, count + 1))


def children(process):
    return descendants(process.pid)


def is_gone(pid):
    """A zombie counts: it runs no more, and some containers never reap."""
    try:
        os.kill(pid, 0)
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except ProcessLookupError:
        return True
    except FileNotFoundError:
        return False


class Scene:
    def __init__(self, cli):
        self.cli = cli
        self.gate = cli.folder / "gate"
        self.held = f"gate {self.gate}"
        self._journal = cli.folder / "journal"
        self._journal.touch()
        cli.env["PROBE_JOURNAL"] = str(self._journal)
        self.service = Service(Settings.from_env(cli.env))

    def worker(self, slots=1, *options, **how):
        name = f"w{len(self.cli.started)}@test"
        words = ("--pack", PROBE, "--concurrency", slots, "--name", name, *options)
        process = self.cli.start("worker", *words, **how)
        process.name = name
        eventually(lambda: name in self.alive() or process.poll() is not None, "a worker to start")
        assert process.poll() is None, process.log.read_text()
        return process

    def alive(self):
        return [worker["name"] for worker in self.service.workers()]

    def submit(self, actions, **options):
        request = request_for(load_pack(PROBE), probe_file(actions), **options)
        return self.service.submit(request)["id"]

    def halfway(self, slots, cases=40):
        """A job with half its cases done, and `slots` cases running until the gate opens."""
        half = cases // 2
        # By order of starting, not by number: one worker's messages can overtake another's.
        job = self.submit([f"gate-after {half}:{self.gate}"] * cases)
        eventually(
            lambda: len(self.starts()) >= half + slots and self.done(job) == half,
            "the middle of the job",
        )
        return job

    def starts(self):
        """(tag, pid) of every start of a case, in order."""
        return [tuple(map(int, line.split())) for line in self._journal.read_text().splitlines()]

    def done(self, job):
        return self.service.job(job)["cases"]["done"]

    def ended(self, job):
        def probe():
            try:
                record = self.service.job(job)
            except UnavailableError:
                return None
            return record if record["state"] in ENDED_STATES else None

        return eventually(probe, f"job {job} to end")

    def ends_whole(self, job):
        """Open the gate, and require exactly one right result per case. Returns the cases."""
        self.gate.touch()
        record = self.ended(job)
        total = record["cases"]["total"]
        assert record["state"] == "done", json.dumps(list(self.service.cases(job, "failed")))
        assert record["cases"] == {"total": total, "done": total, "failed": 0}
        assert b"".join(self.service.output(job)).decode() == tags(total)
        return list(self.service.cases(job))

    def kill(self, process):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.gate.touch()
        self.service.close()
