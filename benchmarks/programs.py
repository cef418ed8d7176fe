"""`judge` on many small programs, against starting or compiling them with no judging."""

import itertools
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.bench import CASEMILL, Bench, Run, Words
from benchmarks.report import Row

CORES = len(os.sched_getaffinity(0))
#: The system's, since the packages of another may slow each bare start and so flatter casemill.
PYTHON = Path(shutil.which("python3", path=os.defpath) or sys.executable)
_PYTHON_SOURCE = "print(sum(map(int, input().split())))  # {}\n"
_CPP_SOURCE = """\
#include <bits/stdc++.h>
using namespace std;
int main() {{
    vector<long long> values;
    for (long long value; cin >> value;) values.push_back(value + {0});
    sort(values.begin(), values.end());
    cout << accumulate(values.begin(), values.end(), 0LL) - {0} * (long long)values.size() << endl;
}}
"""
_COMPILE = ("g++", "-O2", "-std=gnu++20")
_FAILS = ("sh", "-c", '"$@"; test $? = 1', "sh")


def python(bench: Bench) -> Iterator[Row]:
    for count, tests, target, name in (
        (1, 1000, 3, "a one-line Python program on 1,000 tests"),
        (200, 10, 2, "200 such programs on 10 tests each"),
    ):
        with bench.scratch() as folder:
            runs = _against_bare(bench, _Class(bench, folder, tests), count)
        yield Row(f"`judge` {name}, against bare", *runs, target, charted=True)


def cpp(bench: Bench) -> Iterator[Row]:
    with bench.scratch() as folder:
        judged = _Class(bench, folder, 3)

        def sources(count: int, mistake: str = "") -> list[Path]:
            return judged.programs(_CPP_SOURCE + mistake, ".cpp", count)

        def compile_all() -> Run:
            (folder / "list").write_text("".join(f"{path}\n" for path in sources(12)))
            each = ("sh", "-c", f'exec {" ".join(_COMPILE)} -o "$0.bin" "$0"')
            return bench.time(["xargs", "-P", CORES, "-d", "\n", "-n", 1, *each], folder / "list")

        typo = "int f() {{ return valuse; }}\n"
        runs = bench.in_turns(
            lambda: judged.judge(sources(1, typo), _FAILS, home=f"home-{next(judged.serial)}"),
            lambda: bench.time([*_FAILS, *_COMPILE, "-o", folder / "typo", *sources(1, typo)]),
        )
        yield Row("`judge` a C++ program with a typo, against one run of `g++`", *runs, 1.3, True)
        for _ in range(2):
            judged.judge(sources(6))
        runs = bench.in_turns(lambda: judged.judge(sources(12)), compile_all)
        name = "`judge` 12 C++ programs after earlier ones, against `g++` on all cores"
        yield Row(name, *runs, 3, charted=True)


def _against_bare(bench: Bench, judged: "_Class", count: int) -> tuple[Run, Run]:
    def bare() -> Run:
        pairs = itertools.product(judged.programs(_PYTHON_SOURCE, ".py", count), judged.inputs)
        (judged.folder / "list").write_text("".join(f"{path}\n{test}\n" for path, test in pairs))
        each = ("sh", "-c", f'exec {PYTHON} "$0" < "$1"')
        return bench.time(
            ["xargs", "-P", CORES, "-d", "\n", "-n", 2, *each], judged.folder / "list"
        )

    ours, theirs = bench.in_turns(
        lambda: judged.judge(judged.programs(_PYTHON_SOURCE, ".py", count)), bare
    )
    return ours, theirs


class _Class:
    """Tests of sums. Every round has new programs and a new database."""

    def __init__(self, bench: Bench, folder: Path, tests: int) -> None:
        self._bench = bench
        self.folder = folder
        self.serial = itertools.count()
        (folder / "tests").mkdir()
        self.inputs = [folder / "tests" / f"{number}.in" for number in range(1, tests + 1)]
        for number, path in enumerate(self.inputs):
            path.write_text(f"{number} {number * 7}\n")
            path.with_suffix(".ans").write_text(f"{number * 8}\n")

    def programs(self, source: str, ending: str, count: int) -> list[Path]:
        numbers = list(itertools.islice(self.serial, count))
        paths = [self.folder / f"sum{number}{ending}" for number in numbers]
        for number, path in zip(numbers, paths, strict=True):
            path.write_text(source.format(number))
        return paths

    def judge(self, programs: Sequence[Path], prefix: Words = (), home: str = "home") -> Run:
        """The exit code says that all were accepted. Both sides start the same interpreter."""
        env = {
            "CASEMILL_HOME": str(self.folder / home),
            "CASEMILL_DATABASE_URL": f"sqlite:///{self.folder}/{next(self.serial)}.db",
            "PATH": f"{PYTHON.parent}:{os.environ['PATH']}",
        }
        words = [*prefix, CASEMILL, "judge", self.folder / "tests", *programs]
        return self._bench.time(words, env=env)
