"""Smaller cases and files by a layout, with values in the range that the generator made."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from solvers.batch import Batch
from solvers.errors import InputError
from solvers.formats.inference import infer
from solvers.formats.text_format import TextFormat
from solvers.judging.stress.shrinking import Smaller, fewer
from solvers.judging.stress.supply import joined
from solvers.source import Source

_FILES_INFERRED_FROM = 3


def smaller_cases(format: TextFormat, preamble: bytes, samples: Sequence[Batch]) -> Smaller:
    return lambda case: iter(())


class FileLayout:
    """The format of a generator's files. Its cases may depend on each other, so only files run."""

    def __init__(self, format: TextFormat, samples: Sequence[Batch]) -> None:
        self.format = format

    @classmethod
    def infer(cls, files: Sequence[bytes]) -> FileLayout | None:
        """The best format that fits all these files. The largest say most about it."""
        for file in sorted(files, key=len, reverse=True)[:_FILES_INFERRED_FROM]:
            with tempfile.NamedTemporaryFile(prefix="casemill-") as spool:
                spool.write(file)
                spool.flush()
                candidates = infer(Path(spool.name)).candidates
            for format in candidates:
                samples = [batch for each in files if (batch := _read(format, each))]
                if format.layout and len(samples) == len(files):
                    return cls(format, samples)
        return None

    def smaller(self, file: bytes) -> Iterator[bytes]:
        if not (batch := _read(self.format, file)):
            return
        cases = list(batch)
        for some in fewer(cases):
            yield self._file(some, batch)

    def apart(self, file: bytes) -> list[bytes]:
        """Each case as a file of its own."""
        batch = _read(self.format, file)
        return [self._file([case], batch) for case in batch] if batch else []

    def _file(self, cases: Sequence[bytes], batch: Batch) -> bytes:
        return b"".join(self.format.write(cases, len(cases), batch.preamble))


def _read(format: TextFormat, file: bytes) -> Batch | None:
    try:
        return joined(format.read(Source(io.BytesIO(file), raw=True)))
    except InputError:
        return None
