"""Runs casemill and its baselines in turns, checks outputs, and writes the figures in the docs."""

import argparse
import sys
from pathlib import Path

from benchmarks import (
    alone,
    evals,
    execution,
    fleet,
    formats,
    own,
    packages,
    page,
    programs,
    remote,
    run_code,
    scaling,
    service,
    testsets,
)
from benchmarks.bench import HERE, Bench
from benchmarks.report import HEADER, Row
from tests.support.servers import MissingServerError

PARTS = {
    part.__name__: part
    for part in (
        *(programs.python, programs.cpp),
        *(evals.humaneval, evals.samples, evals.sample_sizes, evals.sample_slots),
        run_code.run_code,
        *(alone.solve, alone.embedded, fleet.distributed, alone.start, fleet.obvious),
        *(fleet.scaling, scaling.slots, alone.size, fleet.fairness, fleet.costs),
        *(own.own, own.own_slow, own.large),
        *(packages.packages, testsets.judge, testsets.files),
        execution.execution,
        remote.remote,
        formats.split,
        service.server,
    )
}


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each, for the median")
    parser.add_argument("--no-write", action="store_true", help="leave the docs as they are")
    parser.add_argument("--folder", type=Path, default=HERE.parent / "build" / "bench")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part named {min(unknown)}")

    bench = Bench(options.folder.absolute(), options.rounds)
    is_met = True
    print(HEADER)
    for name in options.parts or PARTS:
        measured: list[Row | str] = []
        try:
            for found in PARTS[name](bench):
                print(found if isinstance(found, Row) else f"\n{found}", flush=True)
                measured.append(found)
        except MissingServerError as error:
            print(f"{name} was not measured: {error}", file=sys.stderr)
            continue
        is_met &= all(each.met for each in measured if isinstance(each, Row))
        if measured and not options.no_write:
            results = page.load() | {name: measured}
            page.save({part: results[part] for part in PARTS if part in results})
    return is_met


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
