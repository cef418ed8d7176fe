"""`last`: the job most recently submitted from this CASEMILL_HOME, whoever shares the database."""

from casemill.cli.text import note
from casemill.errors import NotFoundError
from casemill.settings import Settings
from solvers.atomic_files import replacing

_FILE = "last-job"


def remember(job_id: str, settings: Settings) -> None:
    try:
        settings.home.mkdir(parents=True, exist_ok=True)
        with replacing(settings.home / _FILE, durable=False) as stream:
            stream.write(f"{job_id}\n".encode())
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
