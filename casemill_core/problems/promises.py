"""What a package promises of its submissions, and whether a judging bears that out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from casemill_core.file_names import stem
from casemill_core.grading.result import Verdict
from casemill_core.grading.scores import SLACK

if TYPE_CHECKING:
    from casemill_core.grading.report import JudgedTest, Report

Verdicts = frozenset[Verdict]

AC = frozenset({Verdict.ACCEPTED})
WA = frozenset({Verdict.WRONG_ANSWER, Verdict.MISSING})
TLE = frozenset({Verdict.TIME_LIMIT})
MLE = frozenset({Verdict.MEMORY_LIMIT})
RTE = frozenset({Verdict.RUNTIME_ERROR}) | MLE
ANY = AC | WA | TLE | RTE
#: What Kattis's format calls them.
CODES = {"AC": AC, "WA": WA, "TLE": TLE, "RTE": RTE}
#: The glob that stands for all tests, and for the total score.
ALL_TESTS = "*"


@dataclass(frozen=True, slots=True)
class Requirement:
    """Of the tests that `glob` names, all must be `permitted`, and one must be `required`."""

    permitted: Verdicts = ANY
    required: Verdicts = ANY
    glob: str = ALL_TESTS
    #: The least and the most that the group called `glob` may score.
    score: tuple[float, float] | None = None
    #: The total must be neither nothing nor everything.
    partial_score: bool = False
    #: What the validator must say on some test.
    message: str = ""
    bounds_time_limit: bool = True

    def tests_of(self, record: Report) -> list[JudgedTest]:
        pattern = glob_pattern(self.glob)
        return [test for test in record["tests"] if pattern.match(case_name(test["file"]))]

    def breaches(self, record: Report) -> Iterator[str]:
        """Tests that were skipped leave open what they could have decided."""
        tests = self.tests_of(record)
        ran = [test for test in tests if test["verdict"] != Verdict.SKIPPED]
        where = "" if self.glob == ALL_TESTS else f" in {self.glob}"
        for test in ran:
            if test["verdict"] not in self.permitted:
                allowed, name = _in_words(self.permitted), case_name(test["file"])
                yield f"got {test['verdict']} on {name}, but may get only {allowed}{where}"
        if len(ran) < len(tests):
            return
        if not self.required >= ANY and self.required.isdisjoint(t["verdict"] for t in ran):
            yield f"promised {_in_words(self.required)} on some test{where}, but got it on none"
        said = (test["judge_message"] or test["why"] or "" for test in ran)
        if self.message and not any(self.message in each for each in said):
            yield f"promised the message {self.message!r} on some test{where}, but got it on none"
        if self.partial_score and record["score"] in (None, 0, record["max_score"]):
            yield f"promised part of the score, but got {record['score'] or 0:g}"
        if self.score:
            yield from self._score_breaches(record, *self.score)

    def _score_breaches(self, record: Report, low: float, high: float) -> Iterator[str]:
        scores = {group["name"]: group["score"] for group in record["groups"] or ()}
        if self.glob in (ALL_TESTS, "secret"):
            found: Mapping[str, float | None] = {"": record["score"]}
        else:
            pattern = glob_pattern(self.glob)
            found = {f" in {name}": each for name, each in scores.items() if pattern.match(name)}
        wanted = f"{low:g}" if low == high else f"{low:g} to {high:g}"
        for where, score in (found or {f" in {self.glob}": None}).items():
            if score is None or not low - SLACK <= score <= high + SLACK:
                got = "none" if score is None else f"{score:g}"
                yield f"promised a score of {wanted}{where}, but got {got}"


@dataclass(frozen=True, slots=True)
class Promise:
    requirements: tuple[Requirement, ...]

    @property
    def verdict(self) -> str:
        """In casemill's words; several are joined by `or`."""
        whole = [each for each in self.requirements if each.glob == ALL_TESTS]
        permitted = frozenset(Verdict).intersection(*(each.permitted for each in whole))
        return _in_words(permitted.intersection(*(each.required for each in whole)) or permitted)

    @property
    def must_be_fast(self) -> list[Requirement]:
        """Those whose tests bound the time limit from below."""
        return [r for r in self.requirements if r.bounds_time_limit and not r.permitted >= TLE]

    @property
    def must_be_slow(self) -> list[Requirement]:
        """Those whose slowest test bounds the time limit from above."""
        return [r for r in self.requirements if r.bounds_time_limit and r.required == TLE]

    def broken_by(self, record: Report) -> str | None:
        """None if it is kept."""
        if not any(record["verdict"] in ANY | each.permitted for each in self.requirements):
            return f"promised {self.verdict}, but got {record['verdict']}"
        return next((why for each in self.requirements for why in each.breaches(record)), None)


def case_name(file: str) -> str:
    """What a promise calls a test."""
    return stem(file).removeprefix("data/")


def glob_pattern(glob: str) -> re.Pattern[str]:
    """Matches a path that the glob names, or one below it. It knows `*` and `{a,b}`."""
    balanced = re.fullmatch(r"[^{}]*(\{[^{}]*\}[^{}]*)*", glob)
    pattern, inside = "", False
    for piece in re.findall(r"\*+|\S", glob.rstrip("/")):
        if balanced and piece in "{}":
            inside = piece == "{"
            pattern += "(?:" if inside else ")"
        elif piece == "," and inside:
            pattern += "|"
        else:
            pattern += "[^/]*" if piece[0] == "*" else re.escape(piece)
    return re.compile(rf"{pattern}(?:/|\Z)")


def _in_words(verdicts: Verdicts) -> str:
    implied = {Verdict.MISSING, *(MLE if verdicts >= RTE else ())}
    return " or ".join(each for each in Verdict if each in verdicts - implied) or "nothing"
