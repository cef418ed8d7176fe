"""A data set's problems as a bundle, for one job or for publishing."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from casemill_core.bundles import Bundle, BundleFile, BundleLimits
from casemill_core.problems.datasets.records import RecordFile
from casemill_core.problems.datasets.staging import INDEX_FILE, PROBLEMS_FILE, stage


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="casemill-") as folder:
        yield Path(folder)


def bundle_in(folder: Path) -> Bundle:
    """Of what `stage` has written there."""
    files = {name: folder / name for name in (PROBLEMS_FILE, INDEX_FILE)}
    return Bundle.from_mapping(files, BundleLimits(sys.maxsize))


@contextmanager
def described(file: BundleFile, max_bytes: int) -> Iterator[tuple[Bundle, dict[str, Any]]]:
    """A file of problems as it is stored, and what a server may know without reading that."""
    with scratch() as folder, tempfile.TemporaryFile() as copy:
        # Parquet is read out of order, which a zip's member is too slow for.
        copy.writelines(file.chunks())
        copy.seek(0)
        contents = stage(RecordFile(copy, file.path, max_bytes), folder)
        bundle = bundle_in(folder)
        yield (
            bundle,
            {
                "kind": "dataset",
                "title": "",
                "can_solve": False,
                "has_code": contents.has_code,
                "tests": contents.tests,
                "edition": bundle.digest,
                "layout": contents.layout.name,
                "problems": contents.problems,
                "lowest_limits": {
                    "time_limit": contents.seconds,
                    "memory_limit": contents.memory_mb,
                },
            },
        )
