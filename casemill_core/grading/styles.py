"""How a checker or an interactor tells its verdict: in testlib's, Kattis's or CMS's way."""

import math
import re
from dataclasses import replace

from casemill_core.execution.outcome import Outcome
from casemill_core.execution.text import as_text
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import NUMBER
from solvers.limits import Limits

#: For each run of a checker or an interactor.
JUDGE_SECONDS = 60
JUDGE_LIMITS = Limits(seconds=JUDGE_SECONDS)
KATTIS_ACCEPTED, KATTIS_WRONG = 42, 43
KATTIS_HINT = 'for a Kattis validator, give --checker-style kattis or set checker_style = "kattis"'

_TESTLIB_FAIL, _TESTLIB_POINTS = 3, 7
# What a shell or `env` exits with when its command is missing, or is killed by a signal.
_SHELL_FAILURES = range(126, 160)
_POINTS = re.compile(rf"^points (?:points_info=\S* )?({NUMBER.pattern})", re.MULTILINE)
# testlib's `_pc(n)` exits with n, which may be 0 or look like any other verdict.
_PARTIAL = re.compile(r"^partially correct \((\d+)\)", re.MULTILINE)
_SCORE = re.compile(rf"\s*(?:(?:score|points)[\s:=]*)?({NUMBER.pattern})(?:[\s/%]|$)", re.I)
_REASON_CHARACTERS = 500
_MESSAGE_CHARACTERS = 2000


class _BrokenError(Exception):
    """The judge's program gave no verdict. The message says what it did instead."""


def read_verdict(style: str, outcome: Outcome, role: str = "checker") -> Result:
    """A testlib result with points is accepted if there are any."""
    said = last_words(outcome)
    try:
        if outcome.exit_code is None:
            raise _BrokenError(outcome.detail.error)
        result = {"testlib": _testlib, "kattis": _kattis, "cms": _cms}[style](outcome)
    except _BrokenError as error:
        reason = f"the {role} {error}" + (f" ({said})" if said else "")
        return Result(Verdict.JUDGE_ERROR, reason=reason)
    return result if result.accepted or not said else replace(result, reason=f"{role}: {said}")


def _testlib(outcome: Outcome) -> Result:
    code = outcome.exit_code
    if code == 0 and _SCORE.match(as_text(outcome.output[:_REASON_CHARACTERS])):
        raise _BrokenError(
            "prints a score, but in testlib's style only its exit code counts; give "
            "--checker-style cms, or have it print its messages on standard error"
        )
    said = outcome.detail.stderr or ""
    if found := (code == _TESTLIB_POINTS and _POINTS.search(said)) or _PARTIAL.search(said):
        points = _number(found[1], "points")
        return Result(_verdict(points > 0), score=points)
    if code == KATTIS_ACCEPTED:
        raise _BrokenError(f"exited with code 42; {KATTIS_HINT}")
    if code == _TESTLIB_FAIL:
        raise _BrokenError("exited with code 3, which is testlib's FAIL")
    if code in _SHELL_FAILURES:
        raise _BrokenError(f"exited with code {code}, so it could not start or it crashed")
    return Result(_verdict(code == 0))


def _kattis(outcome: Outcome) -> Result:
    code, files = outcome.exit_code, outcome.written
    if code not in (KATTIS_ACCEPTED, KATTIS_WRONG):
        raise _BrokenError(f"exited with code {code}, where a Kattis validator gives 42 or 43")
    if code == KATTIS_WRONG and "nextpass.in" in files:
        raise _BrokenError("refused the output, and yet wrote nextpass.in")
    if "score.txt" in files and "score_multiplier.txt" in files:
        raise _BrokenError("wrote both score.txt and score_multiplier.txt")
    score, feedback = None, dict[str, object]()
    for reader in ("judge", "team"):
        if message := as_text(files.get(f"{reader}message.txt", b"")).strip():
            feedback[f"{reader}_message"] = message[:_MESSAGE_CHARACTERS]
    if code == KATTIS_ACCEPTED and "score.txt" in files:
        score = _number(as_text(files["score.txt"]), "score.txt")
    if code == KATTIS_ACCEPTED and "score_multiplier.txt" in files:
        text = as_text(files["score_multiplier.txt"])
        feedback["score_multiplier"] = _share(text, "score_multiplier.txt")
    verdict = _verdict(code == KATTIS_ACCEPTED)
    return Result(verdict, score=score, feedback=feedback or None, validator_files=files)


def _cms(outcome: Outcome) -> Result:
    if outcome.exit_code:
        raise _BrokenError(f"exited with code {outcome.exit_code}, where a CMS checker gives 0")
    score = _share(as_text(outcome.output[:_REASON_CHARACTERS]), "its output")
    reason = f"the checker gives a score of {score:g}" if score < 1 else None
    return Result(
        _verdict(score == 1), reason=reason, score=score, feedback={"score_multiplier": score}
    )


def _verdict(is_accepted: bool) -> Verdict:
    return Verdict.ACCEPTED if is_accepted else Verdict.WRONG_ANSWER


def _number(text: str, place: str) -> float:
    word = "".join(text.split()[:1])
    if not (NUMBER.fullmatch(word) and math.isfinite(float(word))):
        raise _BrokenError(f"has {word[:40]!r} in {place}, where a score belongs")
    return float(word)


def _share(text: str, place: str) -> float:
    if not 0 <= (share := _number(text, place)) <= 1:
        raise _BrokenError(f"has {share:g} in {place}, where a score from 0 to 1 belongs")
    return share


def last_words(outcome: Outcome) -> str:
    """The line in which one of the judge's programs most likely says why."""
    if said := as_text(outcome.written.get("judgemessage.txt", b"")).strip():
        return said.splitlines()[0][:_REASON_CHARACTERS]
    said = (outcome.detail.stderr or as_text(outcome.output[-2000:])).strip()
    return said.splitlines()[-1][:_REASON_CHARACTERS] if said else ""
