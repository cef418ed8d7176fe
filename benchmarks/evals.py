"""`eval`: against HumanEval's harness and bare programs, on a fleet, and at size.

Most are run once, since thousands of samples are an average already.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from human_eval.data import HUMAN_EVAL, read_problems

from benchmarks.bench import CASEMILL, Bench, Run
from benchmarks.fleet import Fleet, fleet_on
from benchmarks.programs import CORES, PYTHON
from benchmarks.report import Row
from benchmarks.scaling import SLOTS_PER_WORKER
from tests.remote.installation import FEW_LANGUAGES

SAMPLES_EACH = 10
PROGRAMS = 2000
FEW, MANY, MOST = 10_000, 100_000, 1_000_000
LARGE_PROBLEMS = 200
SLOTS, SLEEPS_PER_SLOT = 64, 50

_SLEEP_SECONDS = 0.2
# Bare programs take the same time each, so a share of them stands for all.
_BARE_SHARE = 5
_HARNESS = """\
import sys
from human_eval.evaluation import evaluate_functional_correctness as evaluate
evaluate(sys.argv[1], k=[1], n_workers=int(sys.argv[2]))
"""
_SUM = "print(sum(map(int, input().split())))  # {}\n"
_TWICE = {"entry_point": "twice", "tests": [{"args": [2], "returns": 4}]}


def humaneval(bench: Bench) -> Iterator[Row]:
    """Seven of ten samples are right. They differ by a comment, so that all of them run."""
    with bench.scratch() as folder:
        samples = _written(
            folder / "samples.jsonl",
            (
                {"task_id": name, "completion": f"    # {number}\n{body}"}
                for name, problem in read_problems().items()
                for number in range(SAMPLES_EACH)
                for body in [problem["canonical_solution"] if number < 7 else "    return None\n"]
            ),
        )
        results = folder / "results.jsonl"
        [ours] = bench.in_turns(partial(_eval, bench, Path(HUMAN_EVAL), samples, out=results))
        theirs = bench.time([sys.executable, "-c", _HARNESS, samples, CORES])
        if _passes(results) != _passes(Path(f"{samples}_results.jsonl")):
            sys.exit("eval and human-eval do not agree")
    name = f"`eval` HumanEval, {SAMPLES_EACH} samples a problem, against `human-eval`"
    yield Row(name, ours, theirs, 5, charted=True)


def samples(bench: Bench) -> Iterator[Row]:
    with bench.scratch() as folder:
        tests = [{"input": f"{n} {7 * n}\n", "output": f"{8 * n}\n"} for n in range(10)]
        problems = _written(folder / "sums.jsonl", ({"id": n, "tests": tests} for n in range(200)))
        programs = ({"id": n % 200, "code": _SUM.format(n)} for n in range(PROGRAMS))
        given = _written(folder / "samples.jsonl", programs)
        bare = _bare(bench, folder, [test["input"] for test in tests])
        name = f"`eval` {PROGRAMS:,} samples of 10 input tests"
        ours = _eval(bench, problems, given, accepted=PROGRAMS)
        yield Row(f"{name}, against bare (a fifth, times five)", ours, bare, 4, charted=True)
        with fleet_on(bench, env=_allowing_code(folder)) as fleet:
            ours = _on_fleet(fleet, problems, given, PROGRAMS)
        yield Row(f"{name} on a fleet, against bare", ours, bare, 3)


def sample_sizes(bench: Bench) -> Iterator[Row | str]:
    with bench.scratch() as folder:
        problems = [{"id": n, **_TWICE} for n in range(100)]
        twice = _written(folder / "twice.jsonl", [*problems, {"id": "untested", "tests": []}])

        def right(count: int, distinct: int) -> Iterator[dict[str, Any]]:
            code = "twice = lambda x: 2 * x  # {}"
            return ({"id": n % 100, "code": code.format(n % distinct)} for n in range(count))

        def run(problems: Path, samples: Iterable[object], accepted: int) -> Run:
            given = _written(folder / "samples.jsonl", samples)
            return _eval(bench, problems, given, out=folder / "out", accepted=accepted)

        many, few = (run(twice, right(count, count), count) for count in (MANY, FEW))
        yield Row(f"`eval` {MANY:,} samples, against {FEW:,}", many, few, 1.1 * MANY / FEW, True)

        def most() -> Iterator[dict[str, Any]]:
            for number, repeated in enumerate(right(MOST // 2, 1000)):
                yield from (repeated, {"id": "untested", "code": f"# {number}"})

        yield _peak(
            f"{MOST:,} samples (half repeat 1,000 programs, and half differ but have no tests)",
            run(twice, most(), MOST // 2),
        )
        tests = [{"input": "1 " * 500_000, "output": "1000000"}] * 10
        large = _written(
            folder / "large.jsonl", ({"id": n, "tests": tests} for n in range(LARGE_PROBLEMS))
        )
        counting = ({"id": n, "code": "print(len(input()))"} for n in range(LARGE_PROBLEMS))
        yield _peak(
            f"{large.stat().st_size / 1e9:.1f} GB of problems, with a sample for each",
            run(large, counting, LARGE_PROBLEMS),
        )


def sample_slots(bench: Bench) -> Iterator[Row]:
    """From the job's submission to its end, against a fleet that never waits."""
    with (
        bench.scratch() as folder,
        fleet_on(bench, SLOTS_PER_WORKER, _allowing_code(folder)) as fleet,
    ):
        fleet.resize(SLOTS // SLOTS_PER_WORKER)
        problems = _written(folder / "twice.jsonl", [{"id": 1, **_TWICE}])
        code = f"import time\ntime.sleep({_SLEEP_SECONDS})\ntwice = lambda x: 4  # "
        # After the first job, every slot has its sandbox.
        for count in (4 * SLOTS, SLEEPS_PER_SLOT * SLOTS):
            sleeping = ({"id": 1, "code": f"{code}{n}"} for n in range(count))
            run = _on_fleet(fleet, problems, _written(folder / "samples.jsonl", sleeping), count)
        run = run._replace(seconds=next(fleet.scene.service.jobs())["seconds"])
    name = f"{count:,} samples that sleep {_SLEEP_SECONDS} s on {SLOTS} slots, against no waiting"
    yield Row(name, run, Run(count * _SLEEP_SECONDS / SLOTS, 0), 0.85)


def _eval(
    bench: Bench,
    problems: Path,
    samples: Path,
    *,
    out: Path | None = None,
    accepted: int | None = None,
    env: Mapping[str, str] | None = None,
) -> Run:
    """On a new database, unless `env` names one. Both sides start the same interpreter."""
    with bench.scratch() as home:
        own = {"CASEMILL_HOME": str(home), "PATH": f"{PYTHON.parent}:{os.environ['PATH']}"}
        words = [CASEMILL, "eval", problems, samples, "--json", *(["-o", out] if out else [])]
        run = bench.time(words, env={**(env or {}), **own})
    verdicts = json.loads((bench.folder / "output").read_bytes())["verdicts"]
    if accepted not in (None, verdicts.get("accepted")):
        sys.exit(f"{words} was to accept {accepted} samples, and gave {verdicts}")
    return run


def _on_fleet(fleet: Fleet, problems: Path, samples: Path, accepted: int) -> Run:
    run = _eval(fleet.bench, problems, samples, accepted=accepted, env=fleet.scene.cli.env)
    return Run(run.seconds, max(run.megabytes, fleet.peak_megabytes()))


def _bare(bench: Bench, folder: Path, inputs: list[str]) -> Run:
    for number, text in enumerate(inputs):
        (folder / f"{number}.in").write_text(text)
    with (folder / "list").open("w") as listing:
        for number in range(PROGRAMS // _BARE_SHARE):
            (program := folder / f"{number}.py").write_text(_SUM.format(number))
            listing.writelines(f"{program}\n{folder}/{test}.in\n" for test in range(len(inputs)))
    each = ("sh", "-c", f'exec {PYTHON} "$0" < "$1"')
    run = bench.time(["xargs", "-P", CORES, "-d", "\n", "-n", 2, *each], folder / "list")
    return run._replace(seconds=run.seconds * _BARE_SHARE)


def _allowing_code(folder: Path) -> dict[str, str]:
    (folder / "languages.toml").write_text(FEW_LANGUAGES)
    return {"CASEMILL_ALLOW_CODE": "1", "CASEMILL_LANGUAGES": str(folder / "languages.toml")}


def _peak(what: str, run: Run) -> str:
    figure = f"{run.megabytes:.0f} MB (target: 250 MB{', **missed**' * (run.megabytes > 250)})"
    return f"`eval` of {what} took {run.seconds:.0f} s, and its largest process had {figure}"


def _passes(results: Path) -> list[bool]:
    return [json.loads(line)["passed"] for line in results.read_bytes().splitlines()]


def _written(path: Path, records: Iterable[object]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path
