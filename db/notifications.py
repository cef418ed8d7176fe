"""Telling other processes to look at the database now. One that is lost only delays them.

PostgreSQL has LISTEN and NOTIFY for this. Beside an SQLite file, each listener has a named pipe.
"""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path


class Channel(StrEnum):
    JOB_QUEUED = "casemill_job_queued"
    JOB_ENDED = "casemill_job_ended"


def notify_pipes(folder: Path, channel: Channel) -> None:
    with suppress(OSError):
        for name in os.listdir(folder):  # noqa: PTH208 (much quicker)
            if name.startswith(channel):
                _write_to(folder / name)


def listen_on_pipe(folder: Path, channel: Channel) -> Iterator[None]:
    """Ends at once where no pipe can be made."""
    draft = folder / secrets.token_hex(8)
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        os.mkfifo(draft)
        # Also for writing, so that it never reads as ended.
        with draft.open("r+b", buffering=0) as pipe:
            draft.rename(folder / f"{channel}.{draft.name}")
            while pipe.read(4096):
                yield


def _write_to(path: Path) -> None:
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:  # Its listener has ended.
            path.unlink(missing_ok=True)
        return
    with suppress(OSError):
        os.write(pipe, b".")
    os.close(pipe)
