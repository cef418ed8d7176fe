"""Making and testing a sandbox, before a worker may run code in it."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from casemill.errors import BadProblemError, UsageError
from casemill.settings import Settings
from casemill_core.execution.languages import language_named, languages
from casemill_core.execution.launcher.native import landlock_abi
from casemill_core.execution.launcher.ulimits import raise_hard_limits
from casemill_core.execution.program import Command, Program, SandboxedProgram
from casemill_core.execution.sandboxes.bubblewrap import Bubblewrap, Ceilings
from casemill_core.execution.sandboxes.confined import NO_LANDLOCK, Confined
from casemill_core.execution.self_test import language_trouble, sandbox_trouble, self_test
from worker.logs import log
from worker.options import ReadySandbox


def worker_sandbox() -> ReadySandbox | None:
    """For a worker that was told to allow code. Without a sandbox it still serves other jobs."""
    with closing(Bubblewrap(Ceilings.from_env())) as sandbox:
        report = self_test(sandbox)
    if report.trouble:
        log.error("this worker takes no uploaded code: %s", report.trouble)
        return None
    if too_low := low_limits():
        log.warning("%s", too_low)
    for name, reason in report.unusable.items():
        if languages()[name].installed:
            log.warning("%s is installed, but does not work in the sandbox: %s", name, reason)
    log.info("uploaded code runs in the sandbox, in: %s", ", ".join(report.languages) or "nothing")
    return ReadySandbox(sandbox, report.languages)


def low_limits() -> str | None:
    if flags := ", ".join(f"`ulimit -H {flag}`" for flag in raise_hard_limits()):
        return f"a hard limit is too low ({flags}), so a right program may fail here"
    return None


def confine(code: Sequence[Program], settings: Settings, named: Iterable[str]) -> list[Program]:
    """The user's source code, to be run where it cannot read the paths that were `named`."""
    if all(isinstance(each, Command) for each in code):
        return list(code)
    sandbox = confined_sandbox(settings, named)
    return [SandboxedProgram(each, sandbox) for each in code]


def confined_sandbox(settings: Settings, named: Iterable[str]) -> Confined:
    if not landlock_abi():
        raise UsageError(f"{NO_LANDLOCK}. To give them your own rights instead, add --no-sandbox")
    database = settings.database_url.partition(":///")[2].partition("?")[0]
    paths = [*named, *(database + end for end in ("", "-wal", "-shm") if database)]
    return Confined(Path(path) for path in paths if os.path.exists(path))  # noqa: PTH110


def command_sandbox(settings: Settings, what: str, needed: Collection[str]) -> ReadySandbox:
    """For a command that is to run the stored code `what` itself. Tests only what that needs."""
    if not settings.allow_code:
        raise BadProblemError(
            f"{what} is uploaded code, which runs only in a sandbox and only if you ask for it. "
            "Set CASEMILL_ALLOW_CODE=1, or send the job to workers that allow code"
        )
    with closing(Bubblewrap(Ceilings.from_env())) as sandbox:
        if trouble := sandbox_trouble(sandbox):
            raise BadProblemError(f"{what} is uploaded code, and there is no sandbox: {trouble}")
        for language in map(language_named, needed):
            if trouble := language_trouble(language, sandbox):
                raise BadProblemError(f"{what} needs {language.title} in the sandbox: {trouble}")
    return ReadySandbox(sandbox, tuple(needed))
