"""What it costs to start, pace and sandbox a program, with no job around it."""

import sys
from array import array
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.bench import HERE, Bench, Run
from benchmarks.report import Row
from casemill_core.execution.executable import Executable
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandboxes.bubblewrap import Bubblewrap, Ceilings

PROGRAMS, TESTS, STARTS, CASES = 50, 20, 1000, 10_000
_PYTHON = "print(sum(map(int, input().split())))  # {}\n"
_CPP = b"""#include <iostream>
int main() {
  std::cin.tie(nullptr);
  for (long a, b; std::cin >> a >> b;) std::cout << a + b << '\\n';
}
"""


def execution(bench: Bench) -> Iterator[Row | str]:
    with bench.scratch() as folder:
        env = {"CASEMILL_HOME": str(folder), "PYTHONPATH": str(HERE.parent)}

        def ours(mode: str) -> Callable[[], Run]:
            return lambda: bench.time([sys.executable, "-m", __name__, mode], env=env)

        (folder / "a.py").write_text(_PYTHON)
        (folder / "1.in").write_text("1 2\n")
        (folder / "list").write_text(f"{folder}/a.py\n" * (PROGRAMS * TESTS))
        # Like ours, each run gets its input from a file; unlike ours, it has no build.
        script = f'exec /usr/bin/python3 "$0" < {folder}/1.in'
        xargs = ["xargs", "-P", "2", "-n", "1", "sh", "-c", script]
        for mode in ("sandboxed", "idle"):  # These fill the cache of builds.
            ours(mode)()
        boxed, bare = bench.in_turns(ours("sandboxed"), lambda: bench.time(xargs, folder / "list"))
        name = f"{PROGRAMS * TESTS:,} sandboxed Python runs on two cores, against `xargs`"
        yield Row(name, boxed, bare, 1.3, at_most=True)
        idle, starts, paced = bench.in_turns(ours("idle"), ours("starts"), ours("paced"))
        each = (starts.seconds - idle.seconds) / STARTS * 1000
        yield f"A run of a tiny C++ program takes {each:.2f} ms, with the program's own time."
        yield f"Pacing {CASES:,} cases adds {paced.seconds - idle.seconds:.2f} s."


def _add(program: Executable) -> None:
    if program.run([b"1 2\n"]).output != b"3\n":
        sys.exit("a run gave the wrong output")


def _contend(mode: str) -> None:
    if mode == "sandboxed":
        sandbox = Bubblewrap(Ceilings())

        def judge(number: int) -> None:
            program = SourceCode("a.py", "python", {"a.py": _PYTHON.format(number).encode()})
            built = program.build(sandbox)
            for _ in range(TESTS):
                _add(built)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(judge, range(PROGRAMS)))
        return
    program = SourceCode("a.cpp", "cpp", {"a.cpp": _CPP}).build()
    for _ in range(STARTS + 1 if mode == "starts" else 1):
        _add(program)
    if mode == "paced":
        paced = program.run_paced([b"1 2\n" * CASES], array("q", range(0, 4 * CASES + 1, 4)))
        if paced.run.output != b"3\n" * CASES or paced.nanoseconds is None:
            sys.exit("the run was wrong, or not paced")


if __name__ == "__main__":
    _contend(sys.argv[1])
