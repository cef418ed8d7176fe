"""A bounded cache of built folders, which any number of processes may share.

A folder appears by one rename, so it is whole or absent. Whoever uses one holds a shared lock on
it, and only a folder that nobody has locked is evicted. The kernel drops a dead process's locks.

A folder that is made for a job is listed under that job's id, so that it can go when the job does.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from solvers.errors import ProblemError

DEFAULT_CACHE_MB = 1024

_LISTS = "cached-for"
_current_job: str | None = None


class HeldFolder:
    """A locked folder. It stays in the cache until this object is dropped or released."""

    def __init__(self, path: Path, fd: int) -> None:
        self.path = path
        self.release = weakref.finalize(self, os.close, fd)


def home() -> Path:
    """CASEMILL_HOME, or its default."""
    if chosen := os.environ.get("CASEMILL_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("casemill", appauthor=False)


def key_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


@contextmanager
def working_for(job: str) -> Iterator[None]:
    """The folders that this process makes meanwhile, in any thread, are this job's."""
    global _current_job
    _current_job = Path(job).name  # It comes from the database, which must not choose a path.
    try:
        yield
    finally:
        _current_job = None


def jobs_with_folders() -> set[str]:
    return {path.name for path in (home() / _LISTS).glob("*")}


def remove_folders_of(job: str) -> None:
    """If one is in use, it stays, and so does the job in `jobs_with_folders`."""
    listing = home() / _LISTS / job
    with suppress(OSError):
        if not [path for path in _listed_in(listing) if not _remove(path) and path.exists()]:
            listing.unlink()


def existing_folder(key: str, room: str) -> HeldFolder | None:
    """The folder for `key`, if it has been filled."""
    if held := _hold(home() / room / key, fcntl.LOCK_SH):
        with suppress(OSError):
            os.utime(held.path)
    return held


def cached_folder(
    key: str, fill: Callable[[Path], None], room: str = "builds", *, shared: bool = False
) -> HeldFolder:
    """The folder for `key`. If there is none, one caller fills a new one while the others wait.

    Each `room` is bounded on its own. A `shared` folder holds nothing of a job, and outlives it.
    """
    root = home() / room
    path, draft = root / key, root / f"{key}.draft"
    while (held := existing_folder(key, room)) is None:
        allowed = _allowed_bytes()
        root.mkdir(parents=True, exist_ok=True)
        draft.mkdir(exist_ok=True)
        if (turn := _hold(draft, fcntl.LOCK_EX)) is None:
            continue
        try:
            if not path.exists():
                if _current_job and not shared:
                    _list_under(_current_job, f"{room}/{key}")
                # A new name each time, in case a killed builder's compiler is still writing.
                work = Path(tempfile.mkdtemp(dir=draft))
                fill(work)
                held = _hold(work, fcntl.LOCK_SH)
                work.rename(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            turn.release()
        if held:
            held.path = path
            _evict(root, allowed)
            return held
    return held


def _list_under(job: str, name: str) -> None:
    (home() / _LISTS).mkdir(exist_ok=True)
    with (home() / _LISTS / job).open("a") as listing:
        listing.write(f"{name}\n")


def _listed_in(listing: Path) -> list[Path]:
    """With their drafts, which a builder that was killed leaves."""
    return [home() / (name + end) for name in listing.read_text().split() for end in ("", ".draft")]


def _forget_evicted() -> None:
    """Otherwise every job that is ever kept would have a list, which workers look up."""
    for listing in (home() / _LISTS).glob("*"):
        with suppress(OSError):
            # A draft goes only after its folder has come, so it is looked for first.
            if (paths := _listed_in(listing)) and not any(map(Path.exists, reversed(paths))):
                listing.unlink()


def _hold(path: Path, mode: int) -> HeldFolder | None:
    """None if the folder is not there, or was removed during the wait for its lock."""
    try:
        fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError):
        return None
    held = HeldFolder(path, fd)
    with suppress(FileNotFoundError, BlockingIOError):
        fcntl.flock(fd, mode)
        if os.path.samestat(os.fstat(fd), path.stat()):
            return held
    held.release()
    return None


def _allowed_bytes() -> int:
    text = os.environ.get("CASEMILL_CACHE_MB") or str(DEFAULT_CACHE_MB)
    if not text.isdecimal():
        raise ProblemError(f"CASEMILL_CACHE_MB must be a whole number, not {text!r}")
    return int(text) << 20


def _evict(root: Path, allowed: int) -> None:
    """Remove the folders that were used longest ago, until the rest fit.

    That looks at every entry, so it is done once per 25 entries' worth of builds.
    """
    names = [name for name in os.listdir(root) if not name.endswith(".size")]  # noqa: PTH208 (slow)
    if int.from_bytes(os.urandom(4)) % (1 + len(names) // 25):
        return
    used = {}
    for path in map(root.joinpath, names):
        with suppress(OSError):
            used[path] = (path.stat().st_mtime_ns, _size(path))
    total = sum(size for _, size in used.values())
    if total <= allowed:
        return
    for path in sorted(used, key=used.__getitem__):
        if total <= allowed:
            break
        with suppress(OSError):
            if _remove(path):
                total -= used[path][1]
    _forget_evicted()


def _remove(path: Path) -> bool:
    """False if the folder is in use, or is not there."""
    if (held := _hold(path, fcntl.LOCK_EX | fcntl.LOCK_NB)) is None:
        return False
    path.with_name(f"{path.name}.size").unlink(missing_ok=True)
    shutil.rmtree(path.rename(path.with_name(f"{os.urandom(8).hex()}.evicted")))
    held.release()
    return True


def _size(folder: Path) -> int:
    """A finished folder is measured once, since it may hold thousands of tests."""
    record = folder.with_name(f"{folder.name}.size")
    with suppress(FileNotFoundError, ValueError):
        return int(record.read_text())
    size = sum(
        os.lstat(f"{parent}/{name}").st_blocks * 512
        for parent, _, names in os.walk(folder)
        for name in (".", *names)
    )
    if not folder.suffix:
        record.write_text(str(size))
    return size
