"""Tests the sandbox on this machine, and finds the languages that work in it."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from casemill_core.execution.bubblewrap import Bubblewrap
from casemill_core.execution.cache import cached_folder, key_of
from casemill_core.execution.executable import Executable
from casemill_core.execution.languages import Language, languages
from casemill_core.execution.launcher_pool import LauncherError
from casemill_core.execution.program import SourceCode
from casemill_core.execution.toolchains import find_tool, identity
from solvers.errors import BuildError, SolversError, printable
from solvers.limits import Limits

_LIMITS = Limits(seconds=60)
# Prints each guard that does not hold. Its argument is a file of the worker's that anyone may read.
_PROBE = """
test -e "$1" && echo "code can see the worker's files"
test -w /usr -o -w / && echo "code can write outside its scratch folder"
test "$(grep -c : /proc/self/net/dev)" = 1 || echo "code has a network"
test -e /proc/1/cmdline && echo "code can see the process that measures it"
grep -q '^CapEff:.0*$' /proc/self/status || echo "code has privileges"
grep -q '^Seccomp:.2' /proc/self/status || echo "no system call filter is in place"
grep -q '^Max processes *[0-9]' /proc/self/limits || echo "processes are not limited"
test -e "$HOME/left" && echo "a run can see what the last one left"
: > "$HOME/left"
"""
_NAMESPACE_ADVICE = (
    "This user must be allowed to make user namespaces and to mount /proc in them; see the "
    "sysctl user.max_user_namespaces, AppArmor, and a container's profiles"
)


@dataclass(frozen=True, slots=True)
class SandboxReport:
    """`trouble` says why no code may run here. `unusable` says why not, for the other languages."""

    trouble: str | None
    languages: tuple[str, ...] = ()
    unusable: dict[str, str] = field(default_factory=dict)


def self_test(sandbox: Bubblewrap) -> SandboxReport:
    """Probe the guards every time, and each language once for each toolchain."""
    if trouble := sandbox_trouble(sandbox):
        return SandboxReport(trouble)
    reasons = {name: language_trouble(each, sandbox) for name, each in languages().items()}
    working = tuple(name for name, reason in reasons.items() if reason is None)
    return SandboxReport(None, working, {name: why for name, why in reasons.items() if why})


def sandbox_trouble(sandbox: Bubblewrap) -> str | None:
    """What is missing for code to run safely here, and what to do about it."""
    try:
        with tempfile.TemporaryDirectory(prefix="casemill-") as folder:
            probe = Executable(("sh", "-c", _PROBE, "sh", folder), Path(folder), sandbox)
            for _ in range(2):
                run = probe.run(limits=_LIMITS)
                if run.detail.error:
                    return f"a test program in the sandbox {run.failure()}"
                if run.output:
                    return f"the sandbox does not hold: {run.output.decode().splitlines()[0]}"
    except LauncherError as error:
        return _with_advice(str(error))
    return None


def language_trouble(language: Language, sandbox: Bubblewrap) -> str | None:
    """Why the language's test program fails in the sandbox. Only a success is remembered."""

    def try_it(_folder: Path) -> None:
        name = f"sum{language.endings[0]}"
        program = SourceCode(name, language.name, {name: language.test.encode()}).build(sandbox)
        run = program.run([b"20 22\n"], _LIMITS)
        if run.detail.error:
            raise BuildError(f"its test program {run.failure()}")
        if run.output.split() != [b"42"]:
            printed = printable(run.output.decode(errors="replace"), 40)
            raise BuildError(f"its test program must add 20 and 22, but printed `{printed}`")

    if not language.test:
        return "it has no `test` program"
    try:
        tools = [identity(find_tool(language, tool, sandbox)) for tool in language.tools]
        surroundings = (vars(sandbox.config()), sandbox.ceilings, os.uname().release)
        cached_folder(key_of("works", language, tools, surroundings), try_it)
    except SolversError as error:
        return str(error)
    return None


def _with_advice(trouble: str) -> str:
    if "Unknown option" in trouble:
        return f"bubblewrap 0.8 or later is needed: {trouble}"
    if any(word in trouble.lower() for word in ("namespace", "not permitted", "permission")):
        return f"{trouble.rstrip('.')}. {_NAMESPACE_ADVICE}"
    return trouble
