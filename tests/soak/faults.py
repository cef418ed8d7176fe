"""Each fault strikes, lasts a while, and is mended before it returns."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from tests.support.scene import PROBE, QUICK, children, probe_file
from tests.support.servers import signal_all


class Faults:
    def __init__(self, scene, redis, postgres, rng, workers):
        self.scene, self.redis, self.postgres, self.rng = scene, redis, postgres, rng
        self.workers = [scene.worker(2) for _ in range(workers)]
        self.all = [getattr(self, name) for name in vars(Faults) if name.startswith("strike_")]

    def strike_kill_a_worker(self):
        self._replace([self.rng.choice(self.workers)], signal.SIGKILL)

    def strike_kill_every_worker(self):
        self._replace(list(self.workers), signal.SIGKILL)

    def strike_stop_a_worker(self):
        self._replace([self.rng.choice(self.workers)], signal.SIGTERM)

    def strike_kill_a_child(self):
        signal_all(children(self.rng.choice(self.workers))[:1], signal.SIGKILL)

    def strike_freeze_a_worker(self):
        group = self.rng.choice(self.workers).pid
        os.killpg(group, signal.SIGSTOP)
        self._last()
        os.killpg(group, signal.SIGCONT)

    def strike_stop_a_service(self):
        """As systemd does: every process gets the signal, sandboxed ones too."""
        worker = self.rng.choice(self.workers)
        signal_all(children(worker), signal.SIGTERM)
        self._replace([worker], signal.SIGTERM)

    def strike_freeze_a_service(self):
        worker = self.rng.choice(self.workers)
        every = [worker.pid, *children(worker)]
        signal_all(every, signal.SIGSTOP)
        self._last()
        signal_all(every, signal.SIGCONT)

    def strike_kill_the_launchers(self):
        for pid in children(self.rng.choice(self.workers)):
            with suppress(OSError):
                if b"execution.launcher" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    os.kill(pid, signal.SIGKILL)

    def strike_flush_redis(self):
        self.redis.client.flushall()

    def strike_restart_redis(self):
        self._between(self.redis.kill, self.redis.start)

    def strike_freeze_redis(self):
        self._between(self.redis.freeze, self.redis.thaw)

    def strike_fill_redis(self):
        self._between(self.redis.fill, self.redis.make_room)

    def strike_double_messages(self):
        for queue in self.redis.client.scan_iter(_type="list"):
            for text in self.redis.client.lrange(queue, 0, -1):
                copy = text.replace(b'"delivery_tag": "', b'"delivery_tag": "2')
                self.redis.client.rpush(queue, copy)

    def strike_crash_postgres(self):
        self._between(self.postgres.crash, self.postgres.start)

    def strike_kill_a_submitter(self):
        words = ("submit", PROBE, "-", "--cases-per-task", 1)
        submitter = self.scene.cli.start(*words, stdin=subprocess.PIPE)
        submitter.stdin.write(probe_file([QUICK] * 60_000).encode())
        self.scene.kill(submitter)

    def _replace(self, workers, number):
        for worker in workers:
            assert worker.poll() is None, f"a worker ended by itself:\n{worker.log.read_text()}"
            os.killpg(worker.pid, number)
        for worker in workers:
            worker.wait()
            self.workers.remove(worker)
        self.workers += [self.scene.worker(2) for _ in workers]

    def _between(self, strike, mend):
        strike()
        self._last()
        mend()

    def _last(self):
        time.sleep(self.rng.uniform(0.1, 3 * self.scene.service.settings.lease_seconds))
