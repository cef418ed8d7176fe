"""Tests the sandbox on this machine, and finds the languages that work in it."""

import os
import socket
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from casemill_core.execution.cache import cached_folder, key_of
from casemill_core.execution.executable import Executable
from casemill_core.execution.languages import Language, languages
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandboxes.launcher_pool import LauncherError
from casemill_core.execution.sandboxes.scratch_sandbox import ScratchSandbox
from casemill_core.execution.sandboxes.toolchains import find_tool, identity
from solvers.errors import BuildError, SolversError, printable
from solvers.limits import Limits

_LIMITS = Limits(seconds=60)
# Prints each guard that does not hold. It is given a file that anyone may read, and a listener.
_PROBE = """
test -n "$(cat "$1")" && echo "code can read this user's files"
test -e "$1" && (: >> "$1") && echo "code can write outside its scratch folder"
(: < "/dev/tcp/127.0.0.1/$2") && echo "code has a network"
(: < "/proc/$PPID/cmdline") && echo "code can see the process that measures it"
while read -r name value; do status+="$name$value "; done < /proc/$$/status
[[ $status == *CapEff:0000000000000000* ]] || echo "code has privileges"
[[ $status == *Seccomp:2* ]] || echo "no system call filter is in place"
test -e "$HOME/left" && echo "a run can see what the last one left"
: > "$HOME/left"
"""
_OLD_BUBBLEWRAP = (
    "bubblewrap 0.8 or later is needed, and Ubuntu 22.04 has 0.6. Install it from a later release, "
    "from conda-forge or from its source, ahead of the system's on PATH"
)
_APPARMOR = (
    "AppArmor keeps this user from using namespaces, as it does on Ubuntu 24.04. Run "
    "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, and keep that in /etc/sysctl.d"
)
_NO_NAMESPACES = (
    "This user must be allowed to make user namespaces and to mount /proc in them; see the "
    "sysctl user.max_user_namespaces, and a container's profiles"
)
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


@dataclass(frozen=True, slots=True)
class SandboxReport:
    """`trouble` says why no code may run here. `unusable` says why not, for the other languages."""

    trouble: str | None
    languages: tuple[str, ...] = ()
    unusable: dict[str, str] = field(default_factory=dict)


def self_test(sandbox: ScratchSandbox) -> SandboxReport:
    """Probe the guards every time, and each language once for each toolchain."""
    if trouble := sandbox_trouble(sandbox):
        return SandboxReport(trouble)
    reasons = {name: language_trouble(each, sandbox) for name, each in languages().items()}
    working = tuple(name for name, reason in reasons.items() if reason is None)
    return SandboxReport(None, working, {name: why for name, why in reasons.items() if why})


def sandbox_trouble(sandbox: ScratchSandbox) -> str | None:
    """What is missing for code to run safely here, and what to do about it."""
    try:
        _ = sandbox.config
    except LauncherError as error:
        return str(error)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="casemill-") as folder,
            tempfile.NamedTemporaryFile(prefix="casemill-", buffering=0) as file,
            socket.create_server(("127.0.0.1", 0)) as listener,
        ):
            file.write(b"secret")
            os.fchmod(file.fileno(), 0o666)
            probe = Executable(("bash", "-c", _PROBE, "bash"), Path(folder), sandbox)
            probe = probe.given(file.name, listener.getsockname()[1])
            for _ in range(2):
                run = probe.run(limits=_LIMITS)
                if run.detail.error:
                    return f"a test program in the sandbox {run.failure()}"
                if run.output:
                    faults = "; ".join(run.output.decode().splitlines())
                    return f"the sandbox does not hold: {faults}"
    except LauncherError as error:
        return str(error) if sandbox.local else _with_advice(str(error).rstrip("."))
    return None


def language_trouble(language: Language, sandbox: ScratchSandbox) -> str | None:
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
        surroundings = (
            vars(sandbox.config),
            getattr(sandbox, "ceilings", None),
            os.uname().release,
        )
        cached_folder(key_of("works", language, tools, surroundings), try_it)
    except SolversError as error:
        return str(error)
    return None


def _with_advice(trouble: str) -> str:
    """Asks the machine for the cause, since bubblewrap's words differ from version to version."""
    if b"--disable-userns" not in Executable(("bwrap", "--help"), Path("/")).run().output:
        return f"{trouble}. {_OLD_BUBBLEWRAP}"
    with suppress(OSError):
        if _APPARMOR_SWITCH.read_text().strip() == "1":
            return f"{trouble}. {_APPARMOR}"
    return f"{trouble}. {_NO_NAMESPACES}"
