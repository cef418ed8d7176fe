"""This machine's unpacked copies of bundles: fetched once, verified, and bounded in size.

Each bundle has a folder and a lock file, which holds its size. Users of the folder share the lock,
and whoever fetches or evicts has it alone, so any number of processes can use one cache.
"""

from __future__ import annotations

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from db import bundles
from db.database import Database
from db.errors import StoreError
from solvers.bundles import digest_of, write_file

DEFAULT_CACHE_BYTES = 4 << 30
# What a file or folder takes on disk at least, so that many tiny ones count too.
_BLOCK_BYTES = 4096


class BundleCache:
    """`max_bytes` is passed only while the bundles that are in use need more."""

    def __init__(
        self, database: Database, folder: Path, max_bytes: int = DEFAULT_CACHE_BYTES
    ) -> None:
        self._database = database
        self._folder = folder
        self._max_bytes = max_bytes

    @contextmanager
    def open(self, digest: str) -> Iterator[Path]:
        """The bundle's folder, which stays until the block ends and must not be written to.

        Raises BundleGoneError, or StoreError if what is stored does not match the digest.
        """
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise StoreError(f"{digest!r} is not the digest of a bundle")
        self._folder.mkdir(mode=0o711, parents=True, exist_ok=True)
        folder = self._folder / digest
        while True:
            with _locked(folder.with_suffix(".lock"), fcntl.LOCK_SH) as lock:
                if folder.is_dir():
                    os.utime(lock.fileno())
                    yield folder
                    return
            # A lock of its own, or a second fetcher would wait for the first to finish its use.
            with _locked(folder.with_suffix(".fetch"), fcntl.LOCK_EX):
                try:
                    with _locked(folder.with_suffix(".lock"), fcntl.LOCK_SH) as lock:
                        if not folder.is_dir():
                            self._fetch(folder, lock)
                finally:
                    folder.with_suffix(".fetch").unlink()

    def _fetch(self, folder: Path, lock: BinaryIO) -> None:
        digest, draft = folder.name, folder.with_suffix(".part")
        size = bundles.size_of(self._database, digest)
        _record_size(lock, size)
        self._evict()
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            files = []
            parts = bundles.read(self._database, digest)
            for (path, executable), group in groupby(parts, lambda p: (p.path, p.executable)):
                written = write_file(draft, path, executable, (part.data for part in group))
                files.append((path, executable, written))
            if digest_of(files) != digest:
                raise StoreError(f"the stored files {digest[:12]} are damaged; upload them again")
            _record_size(lock, size + _BLOCK_BYTES * (len(files) + 1))
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _evict(self) -> None:
        """Remove the bundles that were used longest ago, until the rest fit."""
        entries = []
        for path in self._folder.glob("*.lock"):
            with suppress(FileNotFoundError):
                entries.append((path.stat().st_mtime_ns, path, int.from_bytes(path.read_bytes())))
        excess = sum(size for _, _, size in entries) - self._max_bytes
        for _, path, size in sorted(entries):
            if excess <= 0:
                return
            with suppress(BlockingIOError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                # Renamed first, so that a crash cannot leave half a bundle under its digest.
                draft = path.with_suffix(".part")
                shutil.rmtree(draft, ignore_errors=True)
                with suppress(FileNotFoundError):
                    path.with_suffix("").rename(draft)
                shutil.rmtree(draft, ignore_errors=True)
                path.unlink()
                excess -= size


def _record_size(lock: BinaryIO, size: int) -> None:
    os.pwrite(lock.fileno(), size.to_bytes(8), 0)


@contextmanager
def _locked(path: Path, how: int) -> Iterator[BinaryIO]:
    while True:
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as lock:
            fcntl.flock(lock, how)
            # Its last holder may have removed the file, and a lock on that one guards nothing.
            if os.fstat(lock.fileno()).st_nlink:
                yield lock
                return
