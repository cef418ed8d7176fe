"""Cases as a page shows them: rows of a table, faults in a list, and the start of a file."""

from collections.abc import Iterator
from typing import NamedTuple

from casemill.records import CaseRecord
from casemill.service.jobs import Service
from casemill.web.contrasts import IN_A_SENTENCE, Contrast, Window, contrast
from casemill_core.diagnosis.outline import ListedCases
from casemill_core.grading.differences import stderr_lines
from casemill_core.grading.rules import Rules

#: How much of each text a list of cases reads.
MOST_TEXT = 4000
# Decoding can shrink a text to a quarter, so only this much of one is sure to be uncut.
_SURELY_UNCUT = MOST_TEXT // 4 - 100


class ShownFault(NamedTuple):
    """A case that failed or was refused, or neighbours up to `last` that share their reason."""

    case: int
    last: int
    line: int
    file: str | None
    verdict: str | None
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

    def fault(self, case: CaseRecord) -> ShownFault:
        number, stderr = case["case"], stderr_lines(case["stderr"])
        why = self._why(case, case["error"] or "")
        return ShownFault(number, number, case["line"], case["file"], case["verdict"], why, stderr)

    def listed_fault(self, each: ListedCases) -> ShownFault:
        before = str(each["case"] - 1)
        [case] = self.service.cases_page(self.job, None, False, before, 1, MOST_TEXT)["items"]
        why = self._why(case, each["why"])
        return ShownFault(
            each["case"], each["last"], each["line"], None, each["verdict"], why, each["stderr"]
        )

    def _why(self, case: CaseRecord, reason: str) -> list[str | Contrast]:
        """The two answers with their difference marked, if comparing them is what refused it."""
        found = None if self.has_checker or case["error"] else self.contrast(case, IN_A_SENTENCE)
        if found is None:
            return [reason]
        return [f"on line {found.line:,} of the answer, " * (found.line > 1), found]


def is_refused(case: CaseRecord) -> bool:
    """Whether the case has an answer that is not the expected one."""
    has_both = case["expected"] is not None and case["answer"] is not None
    return has_both and case["verdict"] not in (None, "accepted", "unknown")


def contrast_of(case: CaseRecord, rules: Rules, window: Window) -> Contrast | None:
    if not is_refused(case):
        return None
    return contrast(case["expected"] or "", case["answer"] or "", rules, window)


def preview(pieces: Iterator[bytes], most_bytes: int) -> Preview:
    """Cut at the end of a line, if one is near."""
    head = bytearray()
    for piece in pieces:
        head += piece[: most_bytes + 1]
        if len(head) > most_bytes:
            cut = head.rfind(b"\n", most_bytes // 2, most_bytes)
            return Preview(head[: max(cut, 0) or most_bytes].decode(errors="replace"), False)
    return Preview(head.decode(errors="replace"), True)
