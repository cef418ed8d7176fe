"""What is found of all the samples together: pass@k above all."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from casemill_core.grading.result import Verdict

_MOST_NAMED = 1000


class Count(NamedTuple):
    """How many samples of a problem have a verdict, which is None for `accepted`."""

    problem: str
    verdict: str | None
    missing_module: str | None
    samples: int


def pass_at(k: int, samples: int, passed: int) -> float:
    """The chance that k of the samples, drawn without putting back, hold one that has passed."""
    if samples - passed < k:
        return 1.0
    return 1 - math.prod(1 - k / n for n in range(samples - passed + 1, samples + 1))


def summary_of(counts: Iterable[Count], ks: Sequence[int]) -> dict[str, Any]:
    """The counts of a problem must be neighbours. `remarks` say what a pass@k lacks.

    `refusals` has the verdicts but `accepted`.
    """
    refusals: Counter[str] = Counter()
    modules: Counter[str] = Counter()
    problems: Counter[tuple[int, int]] = Counter()
    no_tests: list[str] = []
    fewest, scarcest = math.inf, ""
    for problem, rows in groupby(counts, lambda count: count.problem):
        own: Counter[str | None] = Counter()
        for _, verdict, module, samples in rows:
            own[verdict] += samples
            refusals.update({verdict: samples} if verdict else {})
            modules.update({module: samples} if module else {})
        if own[Verdict.SKIPPED]:
            no_tests.append(problem)
        else:
            problems[own.total(), own[None]] += 1
            fewest, scarcest = min((fewest, scarcest), (own.total(), problem))

    remarks = [
        f"pass@{k} needs {k:,} samples of each problem, and {scarcest} has {fewest:,}"
        for k in ks
        if k > fewest
    ]
    if no_tests:
        named = ", ".join(no_tests[:10]) + (
            f" and {len(no_tests) - 10:,} more" * (len(no_tests) > 10)
        )
        remarks.append(f"these problems have no tests, and are left out of pass@k: {named}")
    return {
        "refusals": refusals,
        "missing_modules": dict(modules.most_common(_MOST_NAMED)),
        **{f"pass@{k}": _mean(k, problems) if problems and k <= fewest else None for k in ks},
        "no_tests": no_tests[:_MOST_NAMED],
        "remarks": remarks,
    }


def _mean(k: int, problems: Counter[tuple[int, int]]) -> float:
    total = math.fsum(pass_at(k, *pair) * count for pair, count in problems.items())
    return round(total / problems.total(), 12)
