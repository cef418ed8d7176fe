"""`judge` against BAPCtools' `bt run`, on a package of each kind."""

import os
import random
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import CASEMILL, HERE, Bench, Run
from benchmarks.programs import PYTHON
from benchmarks.report import Row

BT = Path(os.environ.get("BAPCTOOLS", HERE.parent / "build" / "bapctools" / "bin" / "bt"))
#: Packages without their tests. The scored one is made from the pass-fail one.
PACKAGES = HERE / "problems"
TESTS = 60
# Each of a package's three submissions is there so many times, as a contest's has a dozen.
COPIES = 4
_GROUPS = {"small": 30, "large": 70}


def packages(bench: Bench) -> Iterator[Row]:
    """Both run every submission on every test, two at a time, and validate no input.

    Each keeps its builds from a first run that is not timed, as when a problem is being worked on.
    BAPCtools refuses a scored problem, so it gets the same one as pass-fail.
    """
    if not BT.exists():
        print(f"packages was not measured: there is no {BT}", file=sys.stderr)
        return
    for kind in ("pass-fail", "interactive", "multi-pass", "scored"):
        with bench.scratch() as folder:
            package = _package(kind, folder / "ours" / "problem")
            theirs = _package(kind.replace("scored", "pass-fail"), folder / "theirs" / "problem")
            # Both must start the same Python for the submissions, and BAPCtools prefers PyPy.
            (tools := folder / "bin").mkdir()
            for name in ("python3", "pypy3"):
                (tools / name).symlink_to(PYTHON)
            env = {"PATH": f"{tools}:{os.environ['PATH']}", "TMPDIR": str(folder)}
            words = ["env", "-C", theirs, BT, "run", "-aa", "-G", "-B", "-j", 2]
            contenders = partial(_ours, bench, package, env), partial(bench.time, words, env=env)
            bench.in_turns(*contenders, rounds=1)
            title = f"Package, {kind}: {3 * COPIES} programs on {TESTS} tests, against `bt run`"
            yield Row(title, *bench.in_turns(*contenders), 0.5, True)


def _ours(bench: Bench, package: Path, env: dict[str, str]) -> Run:
    with bench.scratch() as place:
        home = {"CASEMILL_HOME": str(package.parent.parent / "home")}
        database = {"CASEMILL_DATABASE_URL": f"sqlite:///{place}/casemill.db"}
        words = [CASEMILL, "judge", package, "--concurrency", 2]
        return bench.time(words, env=env | home | database)


def _package(kind: str, folder: Path) -> Path:
    shutil.copytree(PACKAGES / kind.replace("scored", "pass-fail"), folder)
    if kind == "scored":
        settings = folder / "problem.yaml"
        settings.write_text(settings.read_text().replace("pass-fail", "scoring"))
    for source in list(folder.glob("submissions/*/*.*")):
        comment = "#" if source.suffix == ".py" else "//"
        for copy in range(1, COPIES):
            source.with_stem(f"{source.stem}{copy}").write_text(
                f"{source.read_text()}{comment} {copy}\n"
            )
    (folder / "statement").mkdir()
    (folder / "statement" / "problem.en.tex").write_text("\\problemname{}\n")
    chance, secret = random.Random(1), folder / "data" / "secret"
    for number in range(TESTS):
        group = list(_GROUPS)[2 * number // TESTS]
        place = secret / group if kind == "scored" else secret
        place.mkdir(parents=True, exist_ok=True)
        if kind == "scored":
            (place / "test_group.yaml").write_text(f"max_score: {_GROUPS[group]}\n")
        if kind in ("pass-fail", "scored"):
            values = [chance.randrange(1000 if group == "small" else 10**9) for _ in range(1000)]
            given, answer = f"{len(values)}\n{' '.join(map(str, values))}", sum(values)
        else:
            answer = chance.randrange(2**29, 2**30)
            given = f"{answer}" if kind == "interactive" else f"encode {answer}"
        (place / f"{number:03}.in").write_text(f"{given}\n")
        (place / f"{number:03}.ans").write_text(f"{answer}\n")
    return folder
