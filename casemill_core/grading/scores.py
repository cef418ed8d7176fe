"""Scores: what a test is worth, and how tests add up to groups and groups to a total."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import Any, Literal, NamedTuple

from casemill_core.grading.result import Result, Verdict

#: The name of the group that holds all others.
ROOT = ""
AGGREGATIONS: Mapping[str, Callable[[Sequence[float]], float]] = {
    "sum": math.fsum,
    "min": min,
    "max": max,
    "avg": fmean,
}
# Scores are rounded to this many places, so that three thirds of 100 are 100.
_PLACES = 6
SLACK = 10**-_PLACES
_WORST_FIRST = (Verdict.RUNTIME_ERROR, Verdict.MEMORY_LIMIT, Verdict.TIME_LIMIT)


class ScoreError(Exception):
    """A score breaks the problem's own rules, which is no fault of the program."""


class Grade(NamedTuple):
    """Of a test or a group."""

    verdict: str
    score: float | None


#: Of a group that does not count, since another failed.
NOT_COUNTED = Grade(Verdict.SKIPPED, 0)
#: Runs a legacy package's own grader with a group's flags. Raises ScoreError.
CustomGrader = Callable[[Sequence[str], Sequence[Grade]], Grade]


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    """Tests and other groups. A score that is None has no bound."""

    name: str
    parent: str = ROOT
    #: One of AGGREGATIONS; `pass-fail` for all of `max_score` or nothing; or `custom`.
    aggregation: str = "sum"
    max_score: float | None = None
    #: What each of its tests is worth. None leaves that to the checker.
    points: float | None = None
    #: The groups whose tests must all be accepted for this one to score.
    requires: Sequence[str] = ()

    # The rest is for Kattis's legacy format.
    min_score: float | None = None
    reject_score: float = 0
    stops_at_failure: bool = False
    grader_flags: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Scoring:
    """A problem's groups by name, under the rules of Kattis's two formats or of testlib."""

    groups: Mapping[str, Group]
    rules: Literal["kattis", "legacy", "testlib"] = "testlib"
    #: A checker's points are a percentage of the test's.
    in_percent: bool = False
    lower_is_better: bool = False

    @classmethod
    def of_equal_tests(cls, max_score: float | None) -> Scoring:
        """For tests that have no groups: each is worth 1, unless a checker gives it points."""
        return cls({ROOT: Group(name=ROOT, max_score=max_score, points=1)})

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Scoring:
        return cls(**{**data, "groups": {name: Group(**g) for name, g in data["groups"].items()}})

    def score_test(self, result: Result, group: str, points: float | None = None) -> Result:
        """With the test's final score. `points` are its own worth, which Polygon states."""
        if result.verdict is Verdict.JUDGE_ERROR:
            return replace(result, score=None)
        own = self.groups[group]
        full = 100 if self.in_percent else points
        if full and result.score is not None and "score_multiplier" not in (result.feedback or {}):
            verdict = Verdict.WRONG_ANSWER if result.score < full - SLACK else Verdict.ACCEPTED
            reason = f"gets {result.score:g} of {full:g} points"
            score = result.score * (points or 0) / 100 if self.in_percent else result.score
            result = replace(result, verdict=verdict, score=score, reason=reason)
        try:
            return replace(result, score=self._worth(result, own, points or own.points))
        except ScoreError as error:
            return replace(result, verdict=Verdict.JUDGE_ERROR, reason=str(error), score=None)

    def _worth(self, result: Result, group: Group, points: float | None) -> float | None:
        multiplier = (result.feedback or {}).get("score_multiplier")
        is_strict = self.rules == "kattis" and result.accepted
        if group.aggregation == "pass-fail":
            if is_strict and group.max_score and gives_points(result):
                raise ScoreError(f"the validator gave a score, but {group.name} is pass-fail")
            return None
        if is_strict and points is None and result.score is None:
            raise ScoreError(f"the validator wrote no score.txt, and {group.name} has no max_score")
        if isinstance(multiplier, int | float):
            return multiplier * (1 if points is None else points)
        if result.score is not None:
            most = math.inf if points is None else points
            if is_strict and not 0 <= result.score <= most + SLACK:
                raise ScoreError(f"the validator gave {result.score:g}, outside 0 to {most:g}")
            return result.score
        return points or 0 if result.accepted else group.reject_score

    def grade_groups(
        self, tests: Sequence[tuple[str, Grade]], custom: CustomGrader | None = None
    ) -> dict[str, Grade]:
        """From each test's group and grade, in the tests' order. Raises ScoreError."""
        members: dict[str, list[Grade | str]] = defaultdict(list)
        failed = set()
        for name, grade in tests:
            path = self._path(name)
            members[name].append(grade)
            for inner, outer in pairwise(path):
                if inner not in members[outer]:
                    members[outer].append(inner)
            if grade.verdict != Verdict.ACCEPTED:
                failed.update(path)
        grades = dict.fromkeys(self.groups, NOT_COUNTED)

        def grade_of(name: str) -> Grade:
            if not failed.isdisjoint(self._required_by(name)):
                return NOT_COUNTED
            group, parts = self.groups[name], []
            for member in members[name]:
                parts.append(grade_of(member) if isinstance(member, str) else member)
                if group.stops_at_failure and parts[-1].verdict != Verdict.ACCEPTED:
                    break
            grades[name] = self._combined(group, parts, custom)
            return grades[name]

        grade_of(ROOT)
        if self.lower_is_better and grades[ROOT].verdict != Verdict.ACCEPTED:
            grades[ROOT] = grades[ROOT]._replace(score=None)
        return grades

    def _path(self, name: str) -> list[str]:
        """The group and those around it, from the inside."""
        return [name] if name == ROOT else [name, *self._path(self.groups[name].parent)]

    def _required_by(self, name: str) -> list[str]:
        """Directly or not."""
        names = list(self.groups[name].requires)
        for each in names:
            names += [need for need in self.groups[each].requires if need not in names]
        return names

    def _combined(self, group: Group, parts: list[Grade], custom: CustomGrader | None) -> Grade:
        if any(part.verdict == Verdict.JUDGE_ERROR for part in parts):
            return Grade(Verdict.JUDGE_ERROR, None)
        if self.rules == "legacy":
            verdict, score = _legacy_grade(group, parts, custom)
            if verdict != Verdict.ACCEPTED:
                return Grade(verdict, group.reject_score)
        else:
            verdict = _first_failure(parts)
            if group.aggregation == "pass-fail":
                return Grade(verdict, group.max_score if verdict == Verdict.ACCEPTED else 0)
            score = AGGREGATIONS[group.aggregation]([part.score or 0 for part in parts])
        score = round(score or 0, _PLACES)
        low, high = group.min_score, None if self.rules == "testlib" else group.max_score
        if (low is not None and score < low) or (high is not None and score > high + SLACK):
            raise ScoreError(f"the score {score:g} is outside the range of {group.name or 'data'}")
        return Grade(verdict, score)


def gives_points(result: Result) -> bool:
    return result.score is not None or "score_multiplier" in (result.feedback or {})


def _first_failure(parts: Sequence[Grade]) -> str:
    return next((p.verdict for p in parts if p.verdict != Verdict.ACCEPTED), Verdict.ACCEPTED)


def _legacy_grade(group: Group, parts: list[Grade], custom: CustomGrader | None) -> Grade:
    flags = group.grader_flags
    if group.aggregation == "custom":
        assert custom
        return custom(flags, parts)
    if "ignore_sample" in flags and group.name == ROOT:
        parts = parts[-1:]
    verdicts = [part.verdict for part in parts]
    modes = [flag for flag in flags if flag in ("worst_error", "first_error", "always_accept")]
    mode = modes[-1] if modes else "worst_error"
    verdict = _first_failure(parts)
    if mode == "always_accept" or ("accept_if_any_accepted" in flags and "accepted" in verdicts):
        verdict = Verdict.ACCEPTED
    elif mode == "worst_error":
        verdict = next((each for each in _WORST_FIRST if each in verdicts), verdict)
    return Grade(verdict, AGGREGATIONS[group.aggregation]([part.score or 0 for part in parts]))
