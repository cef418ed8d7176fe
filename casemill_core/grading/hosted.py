"""Running a Python module under `host.py`, which is built once for all the modules that it runs."""

import os
from dataclasses import replace
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.execution.program import SourceCode
from casemill_core.execution.text import as_text
from casemill_core.grading import host
from casemill_core.grading.result import Result, Usage, Verdict
from solvers.limits import Limits

_VERDICTS = {
    host.ENDED.encode(): Verdict.ACCEPTED,
    host.REFUSED.encode(): Verdict.WRONG_ANSWER,
    host.NOT_COMPILED.encode(): Verdict.COMPILE_ERROR,
}


def host_code(language: str) -> SourceCode:
    return SourceCode("host.py", language, {"host.py": Path(host.__file__).read_bytes()})


def run_hosted(
    program: Executable, task: list[str], module: bytes, given: bytes, limits: Limits
) -> tuple[Result, bytes]:
    """How the run went, and if it is accepted so far, what the host has to add."""
    receipt = os.urandom(host.RECEIPT_BYTES)
    header = " ".join([task[0], str(len(module)), *task[1:]])
    outcome = program.run([receipt, f"{header}\n".encode(), module, given], limits)
    if outcome.detail.error:
        return Result.of_failed(outcome), b""
    result = Result(Verdict.RUNTIME_ERROR, usage=Usage.of(outcome), stderr=outcome.detail.stderr)
    finding = outcome.output.partition(receipt)[2]
    verdict, text = _VERDICTS.get(finding[:1]), finding[1:]
    if verdict is None:
        return replace(result, reason="exited before the test had ended"), b""
    if verdict is Verdict.COMPILE_ERROR and given:
        # These words are shown even where the test is secret, so they must come of a run without.
        alone, _ = run_hosted(program, task, module, b"", limits)
        return alone if alone.verdict is verdict else result, b""
    if verdict is Verdict.ACCEPTED:
        return replace(result, verdict=verdict), text
    return replace(result, verdict=verdict, reason=as_text(text[:500])), b""
