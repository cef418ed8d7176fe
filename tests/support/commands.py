"""Runs the installed `casemill` command as a user would."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

CASEMILL = str(Path(sys.executable).with_name("casemill"))
ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "data" / "cases"


def eventually(probe, what, seconds=60):
    """Poll until `probe` gives something true. The limit is a guard against hangs only."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Cli:
    def __init__(self, folder, **env):
        self.folder = folder
        #: Words that go before the command, such as those of `nsenter`.
        self.prefix = ()
        outside = {k: v for k, v in os.environ.items() if not k.startswith("CASEMILL_")}
        self.env = {**outside, "CASEMILL_HOME": str(folder / "home"), **env}
        self.started = []

    def __call__(self, *args, stdin=None, code=0, env=None):
        """Run to the end and check the exit code, unless `code` is None."""
        done = subprocess.run(
            [*self.prefix, CASEMILL, *map(str, args)],
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            capture_output=True,
            cwd=self.folder,
            env={**self.env, **(env or {})},
            timeout=200,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, (done.returncode, done.stderr)
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def start(self, *args, env=None, prefix=(), **options):
        """Start in a process group of its own. Its standard error goes to the file `.log`."""
        log = self.folder / f"{args[0]}-{len(self.started)}.log"
        with log.open("wb") as stream:
            process = subprocess.Popen(
                [*self.prefix, *prefix, CASEMILL, *map(str, args)],
                **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options},
                stderr=stream,
                cwd=self.folder,
                env={**self.env, **(env or {})},
                start_new_session=True,
            )
        process.log = log
        self.started.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with contextlib.suppress(OSError):
                    pipe.close()
