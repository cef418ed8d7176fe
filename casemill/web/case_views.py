"""Cases as a page shows them: rows of a table, faults in a list, and the start of a file."""

from collections.abc import Iterator
from typing import NamedTuple

from casemill.records import CaseRecord
from casemill.service.jobs import Service
from casemill.web.contrasts import IN_A_SENTENCE, Contrast, Window, contrast
from casemill_core.diagnosis.outline import ListedCases
from casemill_core.grading.differences import stderr_lines
from casemill_core.grading.result import Verdict
from casemill_core.grading.rules import Rules

#: How much of each text a list of cases reads.
MOST_TEXT = 4000
# Decoding can shrink a text to a quarter, so only this much of one is sure to be uncut.
_SURELY_UNCUT = MOST_TEXT // 4 - 100
NOT_ACCEPTED = [each.value for each in Verdict if each not in (Verdict.ACCEPTED, Verdict.SKIPPED)]


class ShownFault(NamedTuple):
    """A case that failed or was refused, or neighbours up to `last` that share their reason."""

    case: CaseRecord
    last: int
    why: list[str | Contrast]
    stderr: list[str]


class Preview(NamedTuple):
    text: str
    whole: bool


class CaseReader(NamedTuple):
    """Compares the answers of one job's cases, whose texts were read up to `MOST_TEXT`."""

    service: Service
    job: str
    rules: Rules
    has_checker: bool

    def contrast(self, case: CaseRecord, window: Window) -> Contrast | None:
        """Reads the case again, whole, if its answers may differ only after the cut."""
        found = contrast_of(case, self.rules, window)
        longest = max(len(case["expected"] or ""), len(case["answer"] or ""))
        is_late = found is None or found.offset > _SURELY_UNCUT
        if is_refused(case) and is_late and longest > _SURELY_UNCUT:
            return contrast_of(self.service.case(self.job, case["case"]), self.rules, window)
        return found

    def fault(self, case: CaseRecord, listed: ListedCases | None = None) -> ShownFault:
        """`listed` is what a check's report says of it."""
        if listed is None:
            why = self.reason(case, case["error"] or "")
            return ShownFault(case, case["case"], why, stderr_lines(case["stderr"]))
        return ShownFault(case, listed["last"], self.reason(case, listed["why"]), listed["stderr"])

    def listed_fault(self, listed: ListedCases) -> ShownFault:
        before = str(listed["case"] - 1)
        [case] = self.service.cases_page(self.job, None, False, before, 1, MOST_TEXT)["items"]
        return self.fault(case, listed)

    def reason(self, case: CaseRecord, words: str) -> list[str | Contrast]:
        """The two texts with their difference marked, if comparing them is what refused it."""
        stored = case["feedback"].get("difference", {})
        is_compared = stored or not (self.has_checker or case["error"])
        if not (found := is_compared and self.contrast(case, IN_A_SENTENCE)):
            return [words]
        place = f"on line {found.line:,} of the {'output' if case['file'] else 'answer'}, "
        return [place * (found.line > 1), found, stored.get("remark", "")]


def is_refused(case: CaseRecord) -> bool:
    """Whether the case has an answer that is not the expected one."""
    has_both = case["expected"] is not None and case["answer"] is not None
    return has_both and case["verdict"] not in (None, "accepted", "unknown")


def contrast_of(case: CaseRecord, rules: Rules, window: Window) -> Contrast | None:
    if stored := case["feedback"].get("difference"):
        return Contrast.stored(stored)
    if not is_refused(case):
        return None
    got = case["feedback"].get("excerpt") or case["answer"] or ""
    return contrast(case["expected"] or "", got, rules, window)


def head(pieces: Iterator[bytes], most_bytes: int) -> bytes:
    """Reads no more of the pieces than that takes."""
    start = bytearray()
    while len(start) < most_bytes and (piece := next(pieces, None)) is not None:
        start += piece[: most_bytes - len(start)]
    return bytes(start)


def preview(pieces: Iterator[bytes], most_bytes: int) -> Preview:
    """Cut at the end of a line, if one is near."""
    start = head(pieces, most_bytes + 1)
    if len(start) <= most_bytes:
        return Preview(start.decode(errors="replace"), True)
    cut = start.rfind(b"\n", most_bytes // 2, most_bytes)
    return Preview(start[: max(cut, 0) or most_bytes].decode(errors="replace"), False)
