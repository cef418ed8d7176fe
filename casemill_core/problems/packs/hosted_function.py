"""An uploaded pack's Python function, which runs in a process of its own inside the sandbox."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from pathlib import Path

from casemill_core.diagnosis.program_solver import ProgramSolver
from casemill_core.execution.executable import Executable
from casemill_core.execution.languages import language_named
from casemill_core.execution.sandboxes.toolchains import find_tool
from casemill_core.formats.style import Style, shown
from casemill_core.formats.text_format import TextFormat
from casemill_core.problems.packs.function import answer_of, head_for_function
from casemill_core.problems.packs.manifest import Manifest
from solvers.batch import Batch, Detail, Results
from solvers.errors import BuildError, printable
from solvers.limits import NO_LIMITS, Limits

_LINE_FOR_LINE = TextFormat.parse("eof", "line", style=Style("Reply {case}: "), raw=True)
_IMPORT_LIMITS = Limits(seconds=60)


class HostedFunction:
    """A solver. `built` is any program in the pack's built copy, for its folder and sandbox."""

    keeps_own_limits = True

    def __init__(self, manifest: Manifest, built: Executable, module: str, name: str) -> None:
        """Try the import. Raises BuildError."""
        python = language_named("python")
        interpreter = find_tool(python, python.run[0], built.sandbox)
        script = Path(__file__).with_name("function_host.py").read_text()
        host = replace(built, words=(str(interpreter), "-B", "-c", script, module, name))
        if (run := host.run((), _IMPORT_LIMITS)).detail.error:
            raise BuildError(f"{manifest.name}: cannot load {module}:{name}: {run.failure()}")
        self._format = manifest.format
        self._solver = ProgramSolver(host, _LINE_FOR_LINE, share=True)

    @property
    def start_up_seconds(self) -> float:
        return self._solver.start_up_seconds

    def prepare(self) -> None:
        self._solver.prepare()

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        head = head_for_function(self._format, batch)
        texts = ((head + case).decode(errors="replace") for case in batch)
        lines = (json.dumps(text).encode() + b"\n" for text in texts)
        requests = Batch.of(batch.first, zip(batch.lines, lines, strict=True))
        results = self._solver.solve_batch(requests, limits, budget)
        for index, reply in enumerate(results.answers):
            if reply is None:
                continue
            results.answers[index], error = self._answer(shown(reply) or "")
            if error:
                detail = results.details.get(index, Detail())
                results.details[index] = replace(detail, error=error, verdict="runtime-error")
        return results

    def _answer(self, reply: str) -> tuple[str | None, str | None]:
        """The answer or else the error. The function can write anything in the reply's place."""
        try:
            match json.loads(reply):
                case {"error": str(error)}:
                    return None, printable(error, 500)
                case {"result": str() | None as result}:
                    return answer_of(self._format, result), None
        except (json.JSONDecodeError, RecursionError):
            pass
        except (TypeError, ValueError) as error:
            return None, f"{type(error).__name__}: {error}"
        return None, "the function's process gave no answer"
