"""`split`, which infers a large file's format, against `validate` with the right pack."""

import json
import random
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import CASEMILL, Bench, Run
from benchmarks.report import Row

FILE_BYTES = 100_000_000
# A file repeats this many different cases, which keeps it quick to make.
DIFFERENT_BYTES = 12_000_000


def array_case(rng: random.Random, most: int) -> str:
    size = rng.randint(1, most)
    return f"{size}\n{' '.join(map(str, rng.choices(range(1, 10**9), k=size)))}\n"


def graph_case(rng: random.Random, most: int) -> str:
    nodes, edges = rng.randint(2, most), rng.randint(1, most)
    ends = rng.choices(range(1, nodes + 1), k=2 * edges)
    return f"{nodes} {edges}\n" + "%d %d\n" * edges % tuple(ends)


SHAPES: dict[str, tuple[str, Callable[[random.Random], str]]] = {
    "short arrays": ("n a[n]", partial(array_case, most=20)),
    "long arrays": ("n a[n]", partial(array_case, most=200_000)),
    "large graphs": ("n m repeat m: u v", partial(graph_case, most=200_000)),
}


def split(bench: Bench) -> Iterator[Row]:
    for name, (layout, make_case) in SHAPES.items():
        folder = bench.folder / f"split-{name.replace(' ', '-')}"
        file = _workload(folder, layout, make_case)
        ours, theirs = bench.in_turns(
            partial(_split, bench, file), partial(bench.time, [CASEMILL, "validate", folder, file])
        )
        yield Row(f"`split` 100 MB of {name}, against `validate`", ours, theirs, 1.5, True)


def _split(bench: Bench, file: Path) -> Run:
    run = bench.time([CASEMILL, "split", file, "--json"])
    with file.open() as stream:
        if json.loads((bench.folder / "output").read_text())["cases"] != int(stream.readline()):
            sys.exit(f"split found the wrong cases in {file}")
    return run


def _workload(folder: Path, layout: str, make_case: Callable[[random.Random], str]) -> Path:
    file, pack = folder / "big.in", folder / "problem.toml"
    if not pack.exists():
        rng, cases, size = random.Random(1), [], 0
        while size < DIFFERENT_BYTES:
            cases.append(make_case(rng))
            size += len(cases[-1])
        count = len(cases) * FILE_BYTES // size
        folder.mkdir(exist_ok=True)
        with file.open("w") as stream:
            stream.write(f"{count}\n")
            stream.writelines(cases[index % len(cases)] for index in range(count))
        pack.write_text(f'name = "big"\ncases = "count"\nlayout = "{layout}"\n')
    return file
