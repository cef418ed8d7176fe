"""Reads back the files that a program leaves. No link is followed, and no process may be left."""

import os
import stat
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from casemill_core.execution.launcher.messages import Stop
from casemill_core.execution.sandbox import Response
from casemill_core.execution.sandboxes.archives import walk

_MAX_STRAY_FILES = 16
_MAX_STRAY_BYTES = 64 << 10


def read_back(response: Response, scratch: Path) -> Response:
    """The response, with what the run left in `scratch`/work and in its folders of `files`.

    All of that counts as output, so more than `max_output` of it fails the run.
    """
    request, reply = response.request, response.reply
    if request.builds or not (request.fetch or request.files):
        return response
    room = request.max_output

    def read(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
        nonlocal room
        found = {}
        with suppress(OSError):
            for name in names:
                with suppress(OSError), _plain(scratch, folder / name).open("rb") as file:
                    size = os.fstat(file.fileno()).st_size
                    found[name] = file.read(max(0, min(size, room)))
                    room -= size
        return found

    written: dict[str, bytes] = {}
    for name in request.given_folders:
        folder = Path("files", name)
        if not any((scratch / each).is_symlink() for each in (folder.parent, folder)):
            written |= read(folder, (entry.name for entry in walk(scratch / folder)))
    fetched = read(Path("work"), request.fetch)
    if room < 0:
        reply.stop = reply.stop or Stop.OUTPUT
    return Response(request, reply, response.output, dict(sorted(written.items())), fetched)


def stray_files(folder: Path, since_ns: int, ignored: Container[str] = ()) -> dict[str, bytes]:
    """The start of a few plain files in `folder` that changed since then."""
    found: dict[str, bytes] = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in ignored:
                continue
            with suppress(OSError):
                if entry.is_file(follow_symlinks=False) and entry.stat().st_mtime_ns >= since_ns:
                    with Path(entry).open("rb") as file:
                        found[entry.name] = file.read(_MAX_STRAY_BYTES)
            if len(found) == _MAX_STRAY_FILES:
                break
    return dict(sorted(found.items()))


def _plain(top: Path, name: Path) -> Path:
    """Raises OSError unless only folders lead from `top` to a plain file."""
    folders = all(stat.S_ISDIR((top / each).lstat().st_mode) for each in name.parents[:-1])
    if not (folders and stat.S_ISREG((top / name).lstat().st_mode)):
        raise FileNotFoundError
    return top / name
