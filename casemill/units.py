"""Durations and rates as people write them."""

import re

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds_in(age: str) -> float | None:
    """None unless `age` is a number and a unit, such as `30d`."""
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhdw])", age)
    return match and float(match[1]) * _SECONDS_IN[match[2]]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds >= 3600:
        return f"{int(seconds // 3600)} h {int(seconds % 3600 // 60)} min"
    if seconds >= 100:
        return f"{int(seconds // 60)} min {int(seconds % 60)} s"
    for unit, size in ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def rate(cases_per_second: float | None) -> str:
    if cases_per_second is None:
        return "-"
    digits = ",.0f" if cases_per_second >= 100 else ".3g"
    return f"{cases_per_second:{digits}} cases/s"
