"""Builds Python programs for a sandbox, where they run as forks of a warm interpreter."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.execution.languages import Language
from casemill_core.execution.outcome import Outcome
from casemill_core.execution.sandbox import Sandbox, Warm
from casemill_core.execution.sandboxes.toolchains import find_tool
from solvers.limits import Limits

# With a file object left, the interpreter would be taken apart at its end, which takes 15 ms.
_COMPILE = """import marshal, sys
sys.tracebacklimit = 0
with open(sys.argv[1], "rb") as file: code = compile(file.read(), sys.argv[1], "exec")
del file
sys.stdout.buffer.write(marshal.dumps(code))"""
_NO_FOLDER = Path(os.devnull)
_MESSAGE_BYTES = 64 << 10
_MOST_BYTECODE_BYTES = 1 << 30


def may_run_warm(language: Language, sandbox: Sandbox, files: Iterable[bytes]) -> bool:
    """Not if it could get by with `import collections` alone just because `typing` is loaded."""
    is_offered = language.warm and sandbox.isolates
    return is_offered and not any(b"collections.abc." in content for content in files)


def build_script(
    script: tuple[str, bytes], language: Language, sandbox: Sandbox, limits: Limits | None
) -> tuple[Executable, Outcome | None]:
    """A program of one file, which lives in memory. With `limits`, a run compiles it first."""
    python, name = _interpreter(language, sandbox), script[0]
    name = f"./{name}" if name.startswith("-") else name
    program = Executable((python, name), _NO_FOLDER, sandbox, warm=Warm((script,)))
    if limits is None:
        return program, None
    check = replace(program, words=(python, "-c", _COMPILE, name))
    run = check.run(limits=limits, max_output=_MOST_BYTECODE_BYTES, max_stderr=_MESSAGE_BYTES)
    return replace(program, warm=Warm((script,), run.output)), run


@lru_cache(maxsize=4)
def _interpreter(language: Language, sandbox: Sandbox) -> str:
    return str(find_tool(language, language.run[0], sandbox))
