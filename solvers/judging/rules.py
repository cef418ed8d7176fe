"""When an answer counts as right."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from solvers.execution.text import as_text
from solvers.formats.style import Style
from solvers.judging.lines import trimmed
from solvers.judging.verdict import Verdict
from solvers.limits import Limits
from solvers.packs.pack import Pack
from solvers.problem import Problem

_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,2000}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
_CHECKER_LIMITS = Limits(seconds=60)
_SURPLUS_KEPT = 64 << 10


@dataclass(frozen=True, slots=True)
class Finding:
    """`expected` and `got` have no label, unless the label is what is wrong."""

    verdict: Verdict
    expected: str | None
    got: str | None
    remark: str | None = None


class Rules:
    """The problem's own rules. `tolerance` replaces a pack's, and `ignore_case` adds to it."""

    def __init__(
        self, problem: Problem, tolerance: float | None = None, ignore_case: bool = False
    ) -> None:
        pack = problem.manifest if isinstance(problem, Pack) else None
        if tolerance is None and pack:
            tolerance = pack.rules.get("tolerance")
        self.problem = problem
        self.style = pack.format.style if pack else Style()
        self.checker = pack.checker if pack else None
        self.ignore_case = ignore_case or bool(pack and pack.rules.get("ignore_case"))
        self._tolerance = None if tolerance is None else Decimal(str(tolerance))

    def judge(
        self, case: Callable[[], bytes], number: int, expected: str, printed: str | None
    ) -> Finding:
        """Judge what was printed for the `number`th case of a file. Only a checker needs `case`."""
        if printed is None:
            return Finding(Verdict.MISSING, expected, None)
        # Enough is kept of a wrong answer to show its first difference.
        kept = 2 * len(expected) + _SURPLUS_KEPT
        got = self.style.without_label(printed, number, self.ignore_case)
        if got is None:
            return Finding(
                Verdict.WRONG_ANSWER, self.style.labelled(expected, number), printed[:kept]
            )
        if self.checker:
            verdict, remark = self._ask_checker(case(), expected, got)
        elif got == expected or self.same(trimmed(expected), trimmed(got)):
            verdict, remark = Verdict.ACCEPTED, None
        else:
            verdict, remark = Verdict.WRONG_ANSWER, None
        return Finding(
            verdict, expected, got if verdict is Verdict.ACCEPTED else got[:kept], remark
        )

    def judge_alone(self, case: bytes, expected: str, output: bytes) -> Finding:
        """Judge all that a program printed for a one-case file."""
        printed = trimmed(as_text(output))
        if self.style.separator:
            printed = printed.removesuffix("\n" + trimmed(self.style.separator))
        absent = not printed and (self.style.label or trimmed(expected))
        return self.judge(lambda: case, 1, expected, None if absent else printed)

    def same(self, expected: str, got: str) -> bool:
        """Whether two trimmed answers, or two lines, are alike. No checker is asked."""
        if self.ignore_case:
            expected, got = expected.casefold(), got.casefold()
        if expected == got or self._tolerance is None:
            return expected == got
        wanted, given = (re.findall(r"\S+|\n", text) for text in (expected, got))
        return len(wanted) == len(given) and all(
            a == b or _close(a, b, self._tolerance) for a, b in zip(wanted, given, strict=True)
        )

    def _ask_checker(self, case: bytes, expected: str, got: str) -> tuple[Verdict, str | None]:
        assert self.checker
        with tempfile.TemporaryDirectory(prefix="casemill-") as folder:
            paths = [Path(folder, name) for name in ("input", "output", "answer")]
            paths[0].write_bytes(b"".join(self.problem.write([case], 1)))
            paths[1].write_bytes(self.problem.join([got]).encode())
            paths[2].write_bytes(self.problem.join([expected]).encode())
            run = self.checker.given(*paths).run(limits=_CHECKER_LIMITS)
        if run.exit_code is None:
            return Verdict.JUDGE_ERROR, f"the checker {run.detail.error}"
        if run.exit_code == 0:
            return Verdict.ACCEPTED, None
        said = (run.detail.stderr or as_text(run.output[-2000:])).strip()
        return Verdict.WRONG_ANSWER, f"checker: {said.splitlines()[-1]}" if said else None


def _close(expected: str, got: str, tolerance: Decimal) -> bool:
    """In decimal, so that an error of exactly the tolerance passes."""
    if not (_NUMBER.fullmatch(expected) and _NUMBER.fullmatch(got)):
        return False
    return abs(Decimal(got) - Decimal(expected)) <= tolerance * max(
        Decimal(1), abs(Decimal(expected))
    )
