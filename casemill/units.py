"""Durations and rates as text for people."""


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
