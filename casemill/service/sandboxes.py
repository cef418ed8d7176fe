"""Making and testing the sandbox, before a worker may take uploaded code."""

from collections.abc import Collection
from contextlib import closing

from casemill.errors import BadProblemError
from casemill.settings import Settings
from casemill_core.execution.bubblewrap import Bubblewrap, Ceilings
from casemill_core.execution.languages import language_named, languages
from casemill_core.execution.sandbox_test import language_trouble, sandbox_trouble, self_test
from worker.logs import log
from worker.options import ReadySandbox


def worker_sandbox() -> ReadySandbox | None:
    """For a worker that was told to allow code. Without a sandbox it still serves other jobs."""
    with closing(Bubblewrap(Ceilings.from_env())) as sandbox:
        report = self_test(sandbox)
    if report.trouble:
        log.error("this worker takes no uploaded code: %s", report.trouble)
        return None
    for name, reason in report.unusable.items():
        if languages()[name].installed:
            log.warning("%s is installed, but does not work in the sandbox: %s", name, reason)
    log.info("uploaded code runs in the sandbox, in: %s", ", ".join(report.languages) or "nothing")
    return ReadySandbox(sandbox, report.languages)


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
