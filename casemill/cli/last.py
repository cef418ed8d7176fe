"""`last`: the job most recently submitted from this CASEMILL_HOME, whoever shares the database."""

from collections.abc import Sequence

from casemill.cli.text import note
from casemill.errors import NotFoundError
from casemill.settings import Settings
from casemill_core.atomic_files import replacing

_FILE = "last-job"
_LOCAL_FILE = "local-jobs"
# A shorter prefix could as well mean one of the server's jobs.
_TELLING_PREFIX = 4


def remember(job_ids: Sequence[str], settings: Settings, *, local: bool) -> None:
    """`local` says that the jobs went to the database, whether or not a server is set."""
    try:
        settings.home.mkdir(parents=True, exist_ok=True)
        if local and settings.server_url:
            with (settings.home / _LOCAL_FILE).open("a") as listing:
                listing.writelines(f"{job_id}\n" for job_id in job_ids)
        with replacing(settings.home / _FILE, durable=False) as stream:
            stream.write(f"{job_ids[-1]}\n".encode())
    except OSError as error:
        place = f"cannot write in {settings.home}: {error.strerror}"
        note(f"`last` will not mean job {job_ids[-1]}: {place}")


def is_local(ref: str, settings: Settings) -> bool:
    """Whether the job was made on this machine while a server was set, which does not know it."""
    try:
        listed = (settings.home / _LOCAL_FILE).read_text(errors="replace")
    except OSError:
        return False
    prefix = ref.lower()
    return len(prefix) >= _TELLING_PREFIX and f"\n{prefix}" in f"\n{listed}"


def resolve(ref: str) -> str:
    if ref != "last":
        return ref
    try:
        return (Settings.from_env().home / _FILE).read_text(errors="replace").strip()
    except FileNotFoundError:
        raise NotFoundError("there is no last job: none was submitted from here yet") from None
