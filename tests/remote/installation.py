"""A server that allows code, and sandboxed workers that each have a disk of their own."""

import os
import signal

from tests.support.commands import eventually

SUM = "for _ in range(int(input())):\n    print(sum(map(int, input().split())))\n"
SUM_CPP = """#include <cstdio>
int main() {
    long a, b;
    int n;
    for (std::scanf("%d", &n); n--; std::printf("%ld\\n", a + b)) std::scanf("%ld %ld", &a, &b);
}
"""
#: Without a test program a language is not offered, which spares each new worker seconds.
FEW_LANGUAGES = "".join(
    f'[{name}]\ntest = ""\n' for name in ("c", "pypy", "java", "rust", "go", "javascript")
)


def sums(count, start=1):
    """A file of `count` cases for SUM, and its output."""
    numbers = range(start, start + count)
    cases = "".join(f"{n} {2 * n}\n" for n in numbers)
    return f"{count}\n{cases}", "".join(f"{3 * n}\n" for n in numbers)


def suite(count):
    files = {}
    for number in range(1, count + 1):
        files[f"{number}.in"], files[f"{number}.ans"] = sums(2, number)
    return files


class Installation:
    def __init__(self, cli, server):
        self.cli, self.server, self.client = cli, server, server.client
        self.workers = {}

    def start_workers(self, *names):
        for name in names:
            home = {"CASEMILL_HOME": str(self.cli.folder / name)}
            options = ("--allow-code", "--concurrency", 1, "--name", f"{name}@test")
            self.workers[f"{name}@test"] = self.cli.start("worker", *options, env=home)

        def all_alive():
            for process in self.workers.values():
                assert process.poll() is None, process.log.read_text()
            return self.workers.keys() <= {each["name"] for each in self.client.workers()}

        eventually(all_alive, "the workers to start", 200)

    def kill(self, name):
        process = self.workers.pop(name)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
