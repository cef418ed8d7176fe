"""Builds Python programs for a sandbox, where they run as forks of a warm interpreter."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from casemill_core.execution.building.toolchains import find_tool
from casemill_core.execution.executable import Executable
from casemill_core.execution.languages import Language
from casemill_core.execution.outcome import Outcome
from casemill_core.execution.sandbox import Sandbox, Warm
from solvers.limits import Limits

_COMPILE = """import marshal, sys
sys.tracebacklimit = 0
with open(sys.argv[1], "rb") as file: code = compile(file.read(), sys.argv[1], "exec")
sys.stdout.buffer.write(marshal.dumps(code))"""
_NO_FOLDER = Path(os.devnull)
_MESSAGE_BYTES = 64 << 10
_MOST_BYTECODE_BYTES = 1 << 30


def may_run_warm(language: Language, sandbox: Sandbox, files: Iterable[bytes]) -> bool:
    """Not if it could get by with `import collections` alone just because `typing` is loaded."""
    is_offered = language.warm and sandbox.isolates
    return is_offered and not any(b"collections.abc." in content for content in files)


def script(language: Language, sandbox: Sandbox, name: str, source: bytes) -> Executable:
    """A program of one file. It lives in memory, and has no folder."""
    words = _interpreter(language, sandbox), f"./{name}" if name.startswith("-") else name
    return Executable(words, _NO_FOLDER, sandbox, warm=Warm(sources=((name, source),)))


def compiled(script: Executable, limits: Limits) -> tuple[Executable, Outcome]:
    """The script with its bytecode, and the run that checked its syntax."""
    assert script.warm
    python, name = script.words
    check = replace(script, words=(python, "-c", _COMPILE, name))
    run = check.run(limits=limits, max_output=_MOST_BYTECODE_BYTES, max_stderr=_MESSAGE_BYTES)
    return replace(script, warm=Warm(script.warm.sources, run.output)), run


@lru_cache(maxsize=4)
def _interpreter(language: Language, sandbox: Sandbox) -> str:
    return str(find_tool(language, language.run[0], sandbox))
