"""Durations counted in buckets that are a quarter of a doubling wide.

Bucket b holds durations up to 2 ** (b / 4) nanoseconds. Jobs store these numbers, so the scale is
fixed. Keys are strings because the counts are stored as JSON.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import TypeVar

Histogram = dict[str, int]
Count = TypeVar("Count", int, float)

_PER_DOUBLING = 4


def bucket_of(nanoseconds: float) -> int:
    return math.ceil(_PER_DOUBLING * math.log2(max(nanoseconds, 1)))


def upper_seconds(bucket: int) -> float:
    return 2 ** (bucket / _PER_DOUBLING) / 1e9


def count(ascending: Sequence[int]) -> Histogram:
    """Count sorted nanoseconds with one search per bucket instead of one step per case."""
    histogram: Histogram = {}
    start = 0
    while start < len(ascending):
        bucket = bucket_of(ascending[start])
        stop = bisect_right(ascending, bucket, start, key=bucket_of)
        histogram[str(bucket)] = stop - start
        start = stop
    return histogram


def add(counts: dict[str, Count], more: Mapping[str, Count]) -> None:
    for key, value in more.items():
        counts[key] = counts.get(key, 0) + value


def percentile(histogram: Histogram, share: float) -> float | None:
    """In seconds: the middle of the bucket that holds it, so within a tenth of the truth."""
    rank = share * sum(histogram.values())
    for bucket in sorted(map(int, histogram)):
        rank -= histogram[str(bucket)]
        if rank <= 0:
            return math.sqrt(upper_seconds(bucket - 1) * upper_seconds(bucket))
    return None
