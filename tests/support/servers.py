"""Real Redis and PostgreSQL servers on free loopback ports, and ways to break them."""

import contextlib
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.support.commands import eventually


class MissingServerError(Exception):
    pass


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def descendants(pid):
    """Children first, then theirs."""
    listing = subprocess.run(["ps", "-axo", "pid=,ppid="], capture_output=True, check=True).stdout
    pairs = [tuple(map(int, line.split())) for line in listing.splitlines()]
    found = [pid]
    for parent in found:
        found += [child for child, its_parent in pairs if its_parent == parent]
    return found[1:]


def signal_all(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def unprivileged():
    """Arguments of Popen and chown for a server that refuses to run as root."""
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}


class RedisServer:
    def __init__(self, *options):
        self._options = list(map(str, options))
        self._program = shutil.which("redis-server")
        if self._program is None:
            raise MissingServerError("redis-server is not installed")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, socket_timeout=5, retry=None)
        self.process = None

    def start(self):
        """Always empty: nothing is saved."""
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        options += self._options
        self.process = subprocess.Popen(
            [self._program, *options, "--dir", tempfile.gettempdir(), "--dbfilename", "none.rdb"],
            stdout=subprocess.DEVNULL,
        )
        eventually(self._answers, "Redis to start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def fill(self):
        self.client.config_set("maxmemory", 1)

    def make_room(self):
        self.client.config_set("maxmemory", 0)

    def _answers(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.client.ping()
        return False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.client.close()


class PostgresServer:
    def __init__(self):
        self._programs = _postgres_programs()
        self._names = (f"test_{number}" for number in itertools.count())
        self._owner = unprivileged()
        self.port = free_port()
        self.folder = None
        self.process = None

    def url(self, database="postgres"):
        return f"postgresql://casemill@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = next(self._names)
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-N", "200"]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self._programs / "postgres", "-D", self.folder / "data", *options],
                stderr=log,
                cwd=self.folder,
                **self._owner,
            )
        eventually(self._answers, "PostgreSQL to start")

    def crash(self):
        """An immediate shutdown: nothing is flushed, and the next start replays the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="casemill-postgres-"))
        if self._owner:
            shutil.chown(self.folder, **self._owner)
        options = ["-U", "casemill", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [self._programs / "initdb", "-D", self.folder / "data", *options],
            stdout=subprocess.DEVNULL,
            cwd=self.folder,
            check=True,
            **self._owner,
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)


def _postgres_programs():
    on_path = shutil.which("initdb")
    # Debian keeps the server's programs off PATH.
    places = [Path(on_path).resolve()] if on_path else []
    places += sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    if not places:
        raise MissingServerError("PostgreSQL's server is not installed")
    return places[0].parent
