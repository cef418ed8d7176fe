"""`last`: the job most recently submitted from this CASEMILL_HOME, whoever shares the database."""

import os

from casemill.cli.text import note
from casemill.errors import NotFoundError
from casemill.settings import Settings

_FILE = "last-job"


def remember(job_id: str, settings: Settings) -> None:
    draft = settings.home / f".{_FILE}.{os.getpid()}"
    try:
        settings.home.mkdir(parents=True, exist_ok=True)
        draft.write_text(f"{job_id}\n")
        draft.replace(settings.home / _FILE)
    except OSError as error:
        note(
            f"`last` will not mean job {job_id}: cannot write in {settings.home}: {error.strerror}"
        )


def resolve(ref: str, settings: Settings) -> str:
    if ref != "last":
        return ref
    try:
        return (settings.home / _FILE).read_text(errors="replace").strip()
    except FileNotFoundError:
        raise NotFoundError("there is no last job: none was submitted from here yet") from None
