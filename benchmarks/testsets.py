"""Measures of test sets: `judge` against `oj test`, and how the cost grows with the files."""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import CASEMILL, HERE, Bench, Run, Words
from benchmarks.programs import PYTHON
from benchmarks.report import Row

OJ = Path(sys.executable).with_name("oj")
SAMPLE = HERE.parent / "tests" / "data" / "cases" / "nightmare-ii.sample.in"
SOURCES = {
    "sum.cpp": """\
#include <cstdio>
int main() {
    long long n, x, sum = 0;
    if (std::scanf("%lld", &n) != 1) return 1;
    while (n-- && std::scanf("%lld", &x) == 1) sum += x;
    std::printf("%lld\\n", sum);
}
""",
    "sum.py": "input()\nprint(sum(map(int, input().split())))\n",
}


def judge(bench: Bench) -> Iterator[Row]:
    """`oj` is given a binary, so casemill's build is cached too. Its database is always new."""
    if not OJ.exists():
        print("judge was not measured: online-judge-tools is not installed", file=sys.stderr)
        return
    with bench.scratch() as folder:
        tests = _sums(folder / "tests", 200)
        for name, text in SOURCES.items():
            (folder / name).write_text(text)
        subprocess.run(["g++", "-O2", "-o", folder / "sum", folder / "sum.cpp"], check=True)
        env = {"XDG_CACHE_HOME": str(_oj_cache(folder)), "PATH": _path_with(PYTHON.parent)}

        def ours(source: str) -> Run:
            with bench.scratch() as place:
                home = {"CASEMILL_HOME": str(folder / "home")}
                database = {"CASEMILL_DATABASE_URL": f"sqlite:///{place}/casemill.db"}
                words = [CASEMILL, "judge", tests, folder / source, "--concurrency", 2]
                return bench.time(words, env=env | home | database)

        for language, source, command in (
            ("C++", "sum.cpp", shlex.join([str(folder / "sum")])),
            ("Python", "sum.py", shlex.join(["python3", str(folder / "sum.py")])),
        ):
            words = [OJ, "test", "-j", 2, "-d", tests, "-c", command]
            theirs = partial(bench.time, words, env=env)
            ours(source)
            runs = bench.in_turns(partial(ours, source), theirs)
            yield Row(f"`judge` 200 tests, {language}, against `oj test -j 2`", *runs, 1, True)


def files(bench: Bench) -> Iterator[Row]:
    """One round each, since a set of 2,000 files is an average already."""
    with bench.scratch() as folder:
        sets = [_samples(folder / str(count), count) for count in (2000, 200)]
        zips = [Path(shutil.make_archive(str(each), "zip", each)) for each in sets]
        for kind, paths in ("folder", sets), ("zip", zips):
            for command in ("run", "check", "validate"):
                words = ([CASEMILL, command, "nightmare-ii", path] for path in paths)
                runs = bench.in_turns(*(partial(_fresh, bench, w) for w in words), rounds=1)
                yield Row(f"`{command}` a {kind} of 2,000 files, against 200", *runs, 11, True)


def _fresh(bench: Bench, words: Words) -> Run:
    with bench.scratch() as home:
        return bench.time(words, env={"CASEMILL_HOME": str(home)})


def _sums(folder: Path, count: int) -> Path:
    folder.mkdir()
    chance = random.Random(1)
    for number in range(1, count + 1):
        values = [chance.randrange(10**9) for _ in range(100)]
        (folder / f"{number}.in").write_text(f"{len(values)}\n{' '.join(map(str, values))}\n")
        (folder / f"{number}.out").write_text(f"{sum(values)}\n")
    return folder


def _samples(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(1, count + 1):
        for ending in (".in", ".ans"):
            shutil.copy(SAMPLE.with_suffix(ending), folder / f"{number}{ending}")
    return folder


def _oj_cache(folder: Path) -> Path:
    """A cache that says that `oj` has just looked for updates, so that it stays off the network."""
    looked = {"time": int(time.time()), "version": "0.0.0"}
    file = folder / "cache" / "online-judge-tools" / "pypi.json"
    file.parent.mkdir(parents=True)
    packages = ("online-judge-tools", "online-judge-api-client")
    file.write_text(json.dumps(dict.fromkeys(packages, looked)))
    return folder / "cache"


def _path_with(folder: Path) -> str:
    """So that both sides start the same interpreter, and neither goes through a wrapper."""
    return f"{folder}:{os.environ['PATH']}"
