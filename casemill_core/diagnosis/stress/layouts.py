"""Smaller cases and files by a layout, with values in the range that the generator made."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence

from casemill_core.diagnosis.stress.shrinking import Smaller, fewer
from casemill_core.formats.batching import joined
from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.inference import Inference, infer
from casemill_core.formats.shrinking import Bounds, smaller
from casemill_core.formats.text_format import TextFormat, describe
from solvers.batch import Batch
from solvers.errors import InputError
from solvers.source import Source

_FILES_INFERRED_FROM = 3
_ANY_LINE = ("", "line", "a[*]")


def smaller_cases(format: TextFormat, preamble: bytes, samples: Sequence[Batch]) -> Smaller:
    bounds = Bounds.of(format, samples)
    return lambda case: smaller(format, case, preamble, bounds)


class FileLayout:
    """The format of a generator's files. Its cases may depend on each other, so only files run."""

    def __init__(self, format: TextFormat, samples: Sequence[Batch]) -> None:
        self.format = format
        self._bounds = Bounds.of(format, samples)

    @classmethod
    def infer(cls, files: Sequence[bytes]) -> FileLayout | None:
        """The best format that fits all these files."""
        for format in sorted([*_layouts_in_common(files), *_formats_of_each(files)], key=_rigidity):
            samples = [batch for file in files if (batch := _read(format, file))]
            if len(samples) == len(files):
                return cls(format, samples)
        return None

    def describe(self) -> str:
        if self.format.framing.kind != "one":
            return describe(self.format)
        rows = map(str.strip, self.format.layout.splitlines())
        return f"`{'; '.join(rows).replace(':; ', ': ')}`"

    def fewer(self, file: bytes) -> Iterator[bytes]:
        if batch := _read(self.format, file):
            yield from (self._file(some, batch) for some in fewer(list(batch)))

    def smaller(self, file: bytes) -> Iterator[bytes]:
        if not (batch := _read(self.format, file)):
            return
        yield from self.fewer(file)
        cases = list(batch)
        for index, case in enumerate(cases):
            for other in smaller(self.format, case, batch.preamble, self._bounds):
                yield self._file([*cases[:index], other, *cases[index + 1 :]], batch)

    def _file(self, cases: Sequence[bytes], batch: Batch) -> bytes:
        return b"".join(self.format.write(cases, len(cases), batch.preamble))


def cases_apart(file: bytes, others: Sequence[bytes]) -> list[bytes]:
    """Each case of a file as a file of its own, going by the format of others like it."""
    for format in _formats_of_each(others):
        if batch := _read(format, file):
            return [b"".join(format.write([case], 1, batch.preamble)) for case in batch]
    return []


def _layouts_in_common(files: Sequence[bytes]) -> Iterator[TextFormat]:
    """One file shows little of its layout. So take the files as the cases of a larger one."""
    ended = [file if file.endswith(b"\n") else file + b"\n" for file in files]
    together = b"".join([b"%d\n" % len(ended), *ended])
    for format in _inferred(together).candidates:
        if format.framing.kind == "count" and format.layout and not format.preamble:
            yield TextFormat.parse("one", format.layout, raw=True)


def _formats_of_each(files: Sequence[bytes]) -> Iterator[TextFormat]:
    """Of the largest files. Any text is a list of lines, so that is no format to shrink by."""
    for file in sorted(files, key=len, reverse=True)[:_FILES_INFERRED_FROM]:
        for format in _inferred(file).candidates:
            if format.framing.kind != "eof" or format.layout not in _ANY_LINE:
                yield format


def _rigidity(format: TextFormat) -> tuple[int, int]:
    """Only what is counted can shrink. A size that never varies also fits a constant."""
    lengths = re.findall(r"(?:\[|repeat )([^]:]+)", format.layout)
    counts = (format.framing.kind == "count") + any(length != "*" for length in lengths)
    return sum(map(str.isdigit, lengths)), -counts


def _inferred(file: bytes) -> Inference:
    spool = FileBytes.of([file])
    return infer(spool.path)


def _read(format: TextFormat, file: bytes) -> Batch | None:
    try:
        return joined(format.read(Source(io.BytesIO(file), raw=True)))
    except InputError:
        return None
