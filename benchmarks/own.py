"""A user's own solution with no pack, against its plain run."""

import json
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.bench import CASEMILL, HERE, Bench, Run, together
from benchmarks.report import Row
from casemill_core.execution.program import SourceCode

#: What any program pays for Celery and SQLAlchemy: the U of the targets.
IMPORTS = [sys.executable, "-c", "from celery import Celery; import sqlalchemy.orm"]
SOLUTIONS = {
    "10,000 small cases, C++": ("max_run.cpp", "lists", 10_000),
    "10,000 small cases, Python": ("max_run.py", "lists", 10_000),
    "10,000 small cases, Java": ("MaxRun.java", "lists", 10_000),
    "a sieve at start-up, 100 cases": ("sieve.cpp", "numbers", 100),
}


class Solution:
    """A source file with an input. Its build stays cached; each command gets a new database."""

    def __init__(self, bench: Bench, source: str, kind: str, cases: int) -> None:
        self._bench = bench
        self._source = HERE / "solutions" / source
        self._home = bench.folder / "own-home"
        with patch.dict(os.environ, CASEMILL_HOME=str(self._home)):
            self._program = SourceCode.open(self._source).build()
        self._file = bench.folder / f"own-{source}.in"
        self._file.write_text(_input(kind, cases))
        self._wrong = [cases // 7, cases // 2, cases - 3]

    def plain(self) -> Run:
        """Also keeps the output, which the commands are held to."""
        run = self._bench.time(self._program.words, stdin=self._file)
        (self._bench.folder / "output").replace(self._file.with_suffix(".ans"))
        return run

    def run(self, *options: str) -> Run:
        return self._time([CASEMILL, "run", self._source, self._file, *options], self._file)

    def check(self) -> Run:
        """Against answers of which three differ from the program's."""
        lines = self._file.with_suffix(".ans").read_text().splitlines()
        for case in self._wrong:
            lines[case - 1] += "7"
        expected = self._file.with_suffix(".expected")
        expected.write_text("\n".join(lines) + "\n")
        words = [CASEMILL, "check", self._file, "--program", self._source, "--expect", expected]
        run = self._time(["sh", "-c", '"$@"; test $? = 1', "sh", *words, "--json"])
        report = json.loads((self._bench.folder / "output").read_text())
        if (named := [each["case"] for each in report["bad"]]) != self._wrong:
            sys.exit(f"{words} named the cases {named}, not {self._wrong}")
        return run

    def _time(self, words: list[object], answers: Path | None = None) -> Run:
        with self._bench.scratch() as folder:
            database = f"sqlite:///{folder}/jobs.db"
            env = {"CASEMILL_HOME": str(self._home), "CASEMILL_DATABASE_URL": database}
            return self._bench.time(words, answers=answers, env=env)


def own(bench: Bench) -> Iterator[Row]:
    for name, recipe in SOLUTIONS.items():
        solution = Solution(bench, *recipe)
        plain, imports, run, check = bench.in_turns(
            solution.plain, lambda: bench.time(IMPORTS), solution.run, solution.check
        )
        floor = together([plain, imports])
        yield Row(f"`run`, {name}, against plain + U", run, floor, 2, at_most=True)
        yield Row(f"`check --expect`, {name}, against plain + U", check, floor, 3, at_most=True)


def large(bench: Bench) -> Iterator[Row]:
    solution = Solution(bench, "max_run.cpp", "long lists", 100_000)
    plain, imports, run, check = bench.in_turns(
        solution.plain, lambda: bench.time(IMPORTS), solution.run, solution.check
    )
    floor = together([plain, imports])
    for command, timed in (("run", run), ("check --expect", check)):
        name = f"`{command}`, 100 MB of 100,000 cases, C++, against plain + U"
        yield Row(name, timed, floor, 2, at_most=True)


def own_slow(bench: Bench) -> Iterator[Row]:
    """One round, since the program's time is set by the clock."""
    solution = Solution(bench, "slow.cpp", "numbers", 100)
    plain, run = bench.in_turns(solution.plain, lambda: solution.run("--split"), rounds=1)
    yield Row("`run --split`, 100 cases of 0.2 s, against plain", run, plain, 1.7)


def _input(kind: str, cases: int) -> str:
    chance = random.Random(1)
    lines = [str(cases)]
    for _ in range(cases):
        if kind == "numbers":
            lines.append(str(chance.randint(1, 40_000_000)))
        else:
            size = chance.randint(1, 450 if kind == "long lists" else 40)
            numbers = [chance.randint(-1000, 1000) for _ in range(size)]
            lines += [str(len(numbers)), " ".join(map(str, numbers))]
    return "\n".join(lines) + "\n"
