"""The bench: inputs, baselines, and timing whole processes in turns."""

import filecmp
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.workloads import WORKLOADS, make

HERE = Path(__file__).parent
CASEMILL = Path(sys.executable).with_name("casemill")
Words = Sequence[object]


class Run(NamedTuple):
    seconds: float
    megabytes: float


class Bench:
    """Only inputs and baselines are kept between runs. casemill always starts from nothing."""

    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder = folder
        self.rounds = rounds
        folder.mkdir(parents=True, exist_ok=True)
        for source in [HERE / "measure.cpp", *sorted((HERE / "baselines").glob("*.cpp"))]:
            subprocess.run(["g++", "-O2", "-o", folder / source.stem, source], check=True)

    def workload(self, name: str, count: int | None = None, copies: int = 1) -> Path:
        """The input file; the baseline's output is beside it. Only hole-of-black can be copied."""
        file = self.folder / f"{name}-{count or WORKLOADS[name][1]}x{copies}.in"
        if not file.with_suffix(".ans").exists():
            text = make(name, count=count)
            with file.open("wb") as stream:
                stream.writelines([text.removesuffix(b"0\n")] * (copies - 1) + [text])
            self.time([self.folder / WORKLOADS[name][0]], stdin=file)
            (self.folder / "output").replace(file.with_suffix(".ans"))
        return file

    def baseline(self, name: str, prefix: Words = ()) -> Run:
        file = self.workload(name)
        return self.time([*prefix, self.folder / WORKLOADS[name][0]], stdin=file, answers=file)

    def run(self, problem: object, file: Path, *options: object, **env: str) -> Run:
        """`casemill run`; with no settings given, embedded and on a new database."""
        with self.scratch() as home:
            words = [CASEMILL, "run", problem, file, *options]
            return self.time(words, answers=file, env={"CASEMILL_HOME": str(home), **env})

    def time(
        self,
        words: Words,
        stdin: Path | None = None,
        answers: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Run:
        """Stops everything unless the output equals the `.ans` file beside `answers`."""
        output, figures = self.folder / "output", self.folder / "figures"
        outside = {k: v for k, v in os.environ.items() if not k.startswith("CASEMILL_")}
        with (stdin or Path(os.devnull)).open("rb") as given, output.open("wb") as taken:
            done = subprocess.run(
                [self.folder / "measure", figures, *map(str, words)],
                stdin=given,
                stdout=taken,
                stderr=subprocess.PIPE,
                env={**outside, **(env or {})},
            )
        if done.returncode:
            sys.exit(f"{words} failed:\n{done.stderr.decode()}")
        if answers and not filecmp.cmp(output, answers.with_suffix(".ans"), shallow=False):
            sys.exit(f"{words} gave the wrong output; it is in {output}")
        filecmp.clear_cache()
        seconds, kilobytes = figures.read_text().split()
        return Run(float(seconds), int(kilobytes) / 1024)

    def in_turns(self, *contenders: Callable[[], Run], rounds: int | None = None) -> list[Run]:
        """Each one's median time and largest peak. Turns spread the machine's moods evenly."""
        laps = [[contender() for contender in contenders] for _ in range(rounds or self.rounds)]
        return [
            Run(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs))
            for runs in zip(*laps, strict=True)
        ]

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        try:
            yield folder
        finally:
            shutil.rmtree(folder)


def together(runs: Sequence[Run]) -> Run:
    return Run(sum(run.seconds for run in runs), max(run.megabytes for run in runs))
