"""This machine's unpacked copies of bundles: fetched once, verified, and bounded in size."""

import re
from functools import partial
from itertools import groupby
from pathlib import Path

from casemill_core.bundles import digest_of, write_file
from casemill_core.errors import FileError
from casemill_core.execution.cache import HeldFolder, cached_folder
from db import bundles
from db.database import Database
from solvers.errors import BuildError


def bundle_folder(database: Database, digest: str) -> HeldFolder:
    """The bundle's files, which must not be written to. They stay while the result is kept.

    Raises BundleGoneError, or BuildError if what is stored does not match the digest.
    """
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise BuildError(f"{digest!r} is not the digest of a bundle")
    return cached_folder(digest, partial(_fetch, database, digest), room="bundles")


def _fetch(database: Database, digest: str, folder: Path) -> None:
    damaged = BuildError(f"the stored files {digest[:12]} are damaged; upload them again")
    files = []
    parts = bundles.read(database, digest)
    for (path, executable), group in groupby(parts, lambda part: (part.path, part.executable)):
        try:
            written = write_file(folder, path, executable, (part.data for part in group))
        except FileError:
            raise damaged from None
        files.append((path, executable, written))
    if digest_of(files) != digest:
        raise damaged
