"""Compares a pack's answers with what its solver prints for several cases in one file.

A solver that is run once for each case repeats any label, header or footer that the pack does not
declare. The output would be wrong, and no case would fail.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import product

from casemill_core.diagnosis.answers import answer_alone, silence
from casemill_core.diagnosis.runner import Runner
from casemill_core.execution.executable import Executable
from casemill_core.execution.text import as_text
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.style import Style, shown, toml_string
from casemill_core.formats.style_inference import fitting_styles
from casemill_core.problems.packs.manifest import Manifest
from solvers.batch import Batch, Results, Timing
from solvers.errors import ProblemError
from solvers.limits import Limits

#: The cases that are run again may take this long in all, unless their answers look suspicious.
_SECONDS = 0.3
_MOST_CASES = 6
#: `share` is suggested if it would save this long.
_WORTH_SHARING_SECONDS = 2


def audit_pack(
    manifest: Manifest, program: Executable, cases: Batch, results: Results, total: int
) -> list[str]:
    """Remarks on some done cases of a job of `total`. Raises ProblemError."""
    format = manifest.format
    done = [index for index, answer in enumerate(results.answers) if answer is not None]
    answers = [shown(results.answers[index] or "") for index in done]
    silent = bool(done) and all(answer == "" for answer in answers)
    if not done or (format.framing.kind == "one" and not silent):
        return []
    chosen = _quickest(done, results)
    seconds = sum(results.nanoseconds[index] for index in chosen) / 1e9
    if seconds > _SECONDS and not manifest.share and not _look_alike(answers):
        return []

    runner = Runner(program, CaseFile(format, cases), Limits(seconds=10 + 5 * seconds))
    if silent and not (run := runner.alone(chosen[0])).output:
        return [f"note: the solver {silence(run)}"]
    if format.framing.kind == "one":
        return []
    together = runner.run(chosen)
    printed = as_text(together.output)
    stored = [results.answers[index] or "" for index in chosen]
    if not manifest.share and not together.detail.error and _agree(format.style, stored, printed):
        return _share_hint(seconds, together.nanoseconds / 1e9, len(chosen), total)
    if together.detail.error:
        return [_different(f"it {together.detail.error}")]
    apart = [as_text(runner.alone(index).output) for index in chosen]
    alone = [answer_alone(format, text.encode()) for text in apart]
    if _agree(format.style, alone, printed):
        return []
    found = fitting_styles([text.encode() for text in apart], printed.encode())
    if not found:
        pairs = zip(map(shown, stored), alone, strict=True)
        if manifest.share and any(a is None or a.split() != b.split() for a, b in pairs):
            raise ProblemError(
                f"the solver of {manifest.name} answers differently after other cases than alone. "
                "Reset its state for each case, or remove `share = true` from its problem.toml"
            )
        return [_different("it prints other answers")]
    return _undeclared(manifest, found[0], apart)


def _quickest(done: Sequence[int], results: Results) -> list[int]:
    """At least two cases, in their order. A job's only case is taken twice."""
    chosen: list[int] = []
    spent = 0.0
    for index in sorted(done, key=results.nanoseconds.__getitem__)[:_MOST_CASES]:
        is_bound = results.timing_of(index) is Timing.AT_MOST
        spent += _SECONDS if is_bound else results.nanoseconds[index] / 1e9
        if len(chosen) < 2 or spent <= _SECONDS:
            chosen.append(index)
    return sorted(chosen) if len(chosen) > 1 else chosen * 2


def _look_alike(answers: Sequence[str | None]) -> bool:
    """False if the answers cannot all hold the same label, header or footer."""
    texts = [answer or "" for answer in answers]
    if not any(texts):
        return True
    starts = [re.match(r"([^0-9]*0*1)(?![0-9])[^0-9]|.*\n|.*?[:?>]", text) for text in texts]
    ends = {text.rpartition("\n")[2] if "\n" in text else None for text in texts}
    common_starts = {found and (found[1] or found[0]) for found in starts}
    return any(len(each) == 1 and None not in each for each in (common_starts, ends))


def _agree(style: Style, answers: Sequence[str], printed: str) -> bool:
    """A pack may add a label, separator, header or footer that its solver leaves out."""

    def lines(text: str) -> list[str]:
        rows = [row.split() for row in text.rstrip().split("\n")]
        return [" ".join(row) for row in rows if row or not style.separator]

    variants = product(
        {style.label, ""}, {style.separator, ""}, {style.header, ""}, {style.footer, ""}
    )
    outputs = (Style(*each).output(answers, 1, len(answers)).decode() for each in variants)
    wanted = lines(printed)
    return any(lines(output) == wanted for output in outputs)


def _undeclared(manifest: Manifest, found: Style, apart: Sequence[str]) -> list[str]:
    """Refuse what would be repeated. A separator that is missing only gets a remark."""
    declared = manifest.format.style
    wrong = [key for key in ("header", "footer") if _is_wrong(key, declared, found)]
    first = apart[0].removeprefix(found.header)
    if found.label and (not declared.label or declared.without_label(first, 1) is None):
        wrong.insert(0, "label")
    keys = [*wrong, *["separator"] * (found.between not in ("", declared.between))]
    lines = "".join(f"\n  {key} = {toml_string(getattr(found, key))}" for key in keys)
    if not keys:
        return [_different("it sets its answers out in another way")]
    text = (
        f"the solver of {manifest.name} prints a {' and a '.join(keys)} that the pack does not "
        f"declare. Put this into its problem.toml:{lines}"
    )
    if wrong:
        raise ProblemError(text)
    return [f"note: {text}"]


def _is_wrong(key: str, declared: Style, found: Style) -> bool:
    text: str = getattr(found, key)
    if key == "footer":
        return bool(text.strip()) and not declared.footer.rstrip().endswith(text.rstrip())
    return bool(text) and not declared.header.startswith(text)


def _different(what: str) -> str:
    return (
        f"note: when the solver is given several cases in one file, {what}. "
        "The output here has what each case prints alone"
    )


def _share_hint(apart: float, together: float, count: int, total: int) -> list[str]:
    start_up = (apart - together) / (count - 1)
    if start_up * total < _WORTH_SHARING_SECONDS or start_up * count < apart / 2:
        return []
    return [
        f"note: about {start_up * total:,.0f} s went into starting the solver for each case. "
        "With `share = true` in problem.toml, one process solves many"
    ]
