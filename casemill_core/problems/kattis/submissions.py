"""What a package promises of its submissions, by their folders and in submissions.yaml."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from casemill_core.problems.promises import (
    AC,
    ANY,
    CODES,
    RTE,
    TLE,
    WA,
    Promise,
    Requirement,
    Verdicts,
    glob_pattern,
)
from casemill_core.problems.yaml_file import YamlMap

_FOLDERS = {
    "accepted": Requirement(AC),
    "wrong_answer": Requirement(AC | WA, WA),
    "time_limit_exceeded": Requirement(AC | TLE, TLE),
    "run_time_error": Requirement(AC | RTE, RTE),
    "rejected": Requirement(ANY, ANY - AC),
    "brute_force": Requirement(AC | TLE | RTE, TLE | RTE),
    "partially_accepted": Requirement(partial_score=True),
}
_LEGACY_FOLDERS = _FOLDERS | {
    "wrong_answer": Requirement(AC | WA, WA, bounds_time_limit=False),
    "time_limit_exceeded": Requirement(AC | WA | TLE, TLE),
    "run_time_error": Requirement(ANY, RTE),
}
_TEST_KEYS = ("permitted", "required", "score", "message", "use_for_time_limit")
_KEYS = (*_TEST_KEYS, "language", "entrypoint", "authors", "model_solution")


def promise_for(name: str, settings: YamlMap, tests: Sequence[str], *, legacy: bool) -> Promise:
    """`name` is a path under submissions/, and `tests` has the tests' names. Raises InputError."""
    folder = name.partition("/")[0]
    usual = (_LEGACY_FOLDERS if legacy else _FOLDERS).get(folder, Requirement())
    added, is_timed = [], True
    for glob, entry in matching_entries(name, settings):
        groups = [k for k, v in entry.values.items() if isinstance(v, dict) and k not in _KEYS]
        entry.require_known((*_KEYS, *map(str, groups)))
        if glob == folder:  # This replaces the folder's rule; any other glob adds to it.
            usual = _requirement(entry, usual)
        else:
            added.append(_requirement(entry, Requirement()))
        if entry.values.get("use_for_time_limit") is False:
            is_timed &= "permitted" in entry or "required" in entry
        for key in groups:
            entry.map(key).require_known(_TEST_KEYS)
            if key != "sample" and not any(map(glob_pattern(str(key)).match, tests)):
                raise entry.error(key, f"under `{glob}` names no test or group")
            added.append(_requirement(entry.map(key), Requirement(glob=str(key))))
    found = (usual, *added)
    return Promise(found if is_timed else tuple(replace(r, bounds_time_limit=False) for r in found))


def matching_entries(name: str, settings: YamlMap) -> Iterator[tuple[str, YamlMap]]:
    for glob in settings.values:
        if glob_pattern(str(glob)).match(name):
            yield str(glob), settings.map(glob)


def _requirement(entry: YamlMap, usual: Requirement) -> Requirement:
    def verdicts(key: str) -> Verdicts:
        if not CODES.keys() >= set(codes := entry.words(key)):
            raise entry.error(key, "may hold only AC, WA, TLE and RTE")
        return frozenset().union(*(CODES[code] for code in codes))

    use = entry.choice("use_for_time_limit", "True", "False", "lower", "upper")
    permitted, score = verdicts("permitted") or usual.permitted, entry.numbers("score", 1, 2)
    message = entry.values.get("message")
    return replace(
        usual,
        permitted=permitted - TLE if use == "lower" else permitted,
        required=TLE if use == "upper" else verdicts("required") or usual.required,
        score=(score[0], score[-1]) if score else None,
        partial_score=usual.partial_score and not score,
        message=message if isinstance(message, str) else " ".join(entry.words("message")),
        bounds_time_limit=use != "False" and (usual.bounds_time_limit or use == "lower"),
    )
