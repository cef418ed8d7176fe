"""The verdicts that a package promises for its submissions, by folder and in submissions.yaml."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from casemill_core.grading.result import Verdict
from casemill_core.problems.kattis.yaml_file import YamlMap

_ALL = frozenset({"AC", "WA", "TLE", "RTE"})
_CODES: Mapping[str, str] = {
    Verdict.ACCEPTED: "AC",
    Verdict.WRONG_ANSWER: "WA",
    Verdict.MISSING: "WA",
    Verdict.TIME_LIMIT: "TLE",
    Verdict.RUNTIME_ERROR: "RTE",
    Verdict.MEMORY_LIMIT: "RTE",
}
_WORDS = {
    "AC": Verdict.ACCEPTED,
    "WA": Verdict.WRONG_ANSWER,
    "TLE": Verdict.TIME_LIMIT,
    "RTE": Verdict.RUNTIME_ERROR,
}
# What each folder promises for the first test that is not accepted.
_FOLDERS = {
    "accepted": frozenset({"AC"}),
    "wrong_answer": frozenset({"WA"}),
    "time_limit_exceeded": frozenset({"TLE"}),
    "run_time_error": frozenset({"RTE"}),
    "rejected": frozenset({"WA", "TLE", "RTE"}),
    "brute_force": frozenset({"TLE", "RTE"}),
}


@dataclass(frozen=True, slots=True)
class Requirement:
    """Of the tests that `glob` matches, all must be `permitted`, and one must be `required`."""

    glob: str
    permitted: frozenset[str]
    required: frozenset[str]


@dataclass(frozen=True, slots=True)
class Promise:
    """`overall` has the codes that the submission's own verdict may have."""

    overall: frozenset[str]
    requirements: tuple[Requirement, ...] = ()

    @property
    def verdict(self) -> str:
        """In casemill's words; several are joined by `or`."""
        codes = self.overall
        for each in self.requirements:
            if each.glob == "*":
                codes &= each.permitted if "AC" in each.required else each.permitted - {"AC"}
        return " or ".join(word for code, word in _WORDS.items() if code in codes)

    @property
    def must_be_fast(self) -> bool:
        return Verdict.TIME_LIMIT not in self.verdict

    def broken_by(self, verdicts: Mapping[str, str]) -> str | None:
        """How each test's verdict, by the test's name, breaks the promise; None if it is kept."""
        ran = {name: verdict for name, verdict in verdicts.items() if verdict != Verdict.SKIPPED}
        first = next((each for each in ran.values() if each != Verdict.ACCEPTED), Verdict.ACCEPTED)
        if _CODES.get(first) not in self.overall:
            return f"promised {self.verdict}, but got {first}"
        for each in self.requirements:
            pattern = glob_pattern(each.glob)
            names = [name for name in verdicts if pattern.match(name)]
            for name in names:
                if name in ran and _CODES.get(ran[name]) not in each.permitted:
                    return f"submissions.yaml does not permit {ran[name]} on {name}"
            all_ran = names and all(name in ran for name in names)
            if all_ran and each.required.isdisjoint(_CODES[ran[name]] for name in names):
                wanted = " or ".join(_WORDS[code] for code in sorted(each.required))
                where = "" if each.glob == "*" else f" of {each.glob}"
                return f"submissions.yaml requires {wanted} on some test{where}"
        return None


def promise_for(path: str, settings: YamlMap) -> Promise | None:
    """`path` is relative to submissions/. None if nothing is promised."""
    folder = path.partition("/")[0]
    overall = _FOLDERS.get(folder)
    requirements = []
    for glob, entry in matching_entries(path, settings):
        if "permitted" in entry or "required" in entry:
            required = _ALL
            if glob == folder and overall:  # This replaces the folder's rule; others add to it.
                required = overall if folder != "accepted" else _ALL
                permitted, overall = overall | {"AC"}, _ALL
            else:
                permitted = _ALL
            requirements.append(_requirement("*", entry, permitted, required))
        for key, value in entry.values.items():
            if isinstance(value, dict) and str(key).startswith(("sample", "secret", "*", "{")):
                requirements.append(_requirement(str(key), entry.map(key), _ALL, _ALL))
    if overall is None and not requirements:
        return None
    return Promise(overall or _ALL, tuple(requirements))


def matching_entries(path: str, settings: YamlMap) -> Iterator[tuple[str, YamlMap]]:
    for glob in settings.values:
        if glob_pattern(str(glob)).match(path):
            yield str(glob), settings.map(glob)


def glob_pattern(glob: str) -> re.Pattern[str]:
    """Matches a path that the glob names, or one below it. It knows `*` and `{a,b}`."""
    balanced = re.fullmatch(r"[^{}]*(\{[^{}]*\}[^{}]*)*", glob)
    pattern, inside = "", False
    for piece in re.findall(r"\*+|.", glob, re.DOTALL):
        if balanced and piece in "{}":
            inside = piece == "{"
            pattern += "(?:" if inside else ")"
        elif piece == "," and inside:
            pattern += "|"
        else:
            pattern += "[^/]*" if piece[0] == "*" else re.escape(piece)
    return re.compile(rf"{pattern}(?:/|\Z)")


def _requirement(
    glob: str, entry: YamlMap, permitted: frozenset[str], required: frozenset[str]
) -> Requirement:
    def codes(key: str, default: frozenset[str]) -> frozenset[str]:
        given = frozenset(entry.words(key))
        if not given <= _ALL:
            raise entry.error(key, "may hold only AC, WA, TLE and RTE")
        return given or default

    return Requirement(glob, codes("permitted", permitted), codes("required", required))
