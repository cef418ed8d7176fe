"""Runs casemill and its baselines in turns, checks outputs, and prints a table. Linux only."""

import argparse
import sys
from pathlib import Path

from benchmarks import alone, execution, fleet, formats, own, remote, scaling, testsets
from benchmarks.bench import HERE, Bench
from benchmarks.report import HEADER, Row, chart
from tests.support.servers import MissingServerError

PARTS = {
    part.__name__: part
    for part in (
        *(alone.solve, alone.embedded, fleet.distributed, alone.start, fleet.obvious),
        *(fleet.scaling, scaling.slots, alone.size, fleet.fairness, fleet.costs),
        *(own.own, own.own_slow),
        *(testsets.judge, testsets.files),
        execution.execution,
        remote.remote,
        formats.split,
    )
}


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each, for the median")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    parser.add_argument("--folder", type=Path, default=HERE.parent / "build" / "bench")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part named {min(unknown)}")

    bench = Bench(options.folder.absolute(), options.rounds)
    rows: list[Row] = []
    print(HEADER)
    for name in options.parts or PARTS:
        try:
            for found in PARTS[name](bench):
                print(found if isinstance(found, Row) else f"\n{found}", flush=True)
                rows += [found] if isinstance(found, Row) else []
        except MissingServerError as error:
            print(f"{name} was not measured: {error}", file=sys.stderr)
    if options.chart and any(row.charted for row in rows):
        options.chart.write_text(chart(rows))
    return all(row.met for row in rows)


sys.exit(0 if main() else 1)
