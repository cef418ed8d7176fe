"""pass@k, from how many of each problem's samples have passed."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_MOST_NAMED = 1000


class Tally(NamedTuple):
    """Of one problem's samples. They are `skipped` if it has no tests."""

    problem: str
    samples: int
    passed: int
    skipped: int


class Scores(NamedTuple):
    """`remarks` say why a pass@k is None, and what is left out of them."""

    by_k: dict[int, float | None]
    no_tests: list[str]
    remarks: list[str]


def pass_at(k: int, samples: int, passed: int) -> float:
    """The chance that k of the samples, drawn without putting back, hold one that has passed."""
    if samples - passed < k:
        return 1.0
    return 1 - math.prod(1 - k / n for n in range(samples - passed + 1, samples + 1))


def scores(tallies: Iterable[Tally], ks: Sequence[int]) -> Scores:
    counts: Counter[tuple[int, int]] = Counter()
    no_tests: list[str] = []
    fewest = None
    for tally in tallies:
        if tally.skipped:
            no_tests.append(tally.problem)
            continue
        counts[tally.samples, tally.passed] += 1
        fewest = tally if fewest is None or tally.samples < fewest.samples else fewest
    found = Scores(dict.fromkeys(ks), no_tests[:_MOST_NAMED], [])
    if no_tests:
        more = f" and {len(no_tests) - 10:,} more" if no_tests[10:] else ""
        named = ", ".join(no_tests[:10]) + more
        found.remarks.append(f"these problems have no tests, and are left out of pass@k: {named}")
    for k in ks if fewest else ():
        assert fewest
        if k > fewest.samples:
            lack = (
                f"needs {k:,} samples of each problem, and {fewest.problem} has {fewest.samples:,}"
            )
            found.remarks.append(f"pass@{k} {lack}")
        else:
            total = math.fsum(pass_at(k, *pair) * problems for pair, problems in counts.items())
            found.by_k[k] = round(total / counts.total(), 12)
    return found
