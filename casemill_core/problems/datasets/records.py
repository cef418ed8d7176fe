"""The records of a file, one at a time: JSON Lines or a JSON array, gzipped or not, or Parquet."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from casemill_core.problems.datasets.json_text import BrokenRecordError, JsonText
from solvers.errors import InputError, InputTooLargeError
from solvers.source import Source

Record = dict[str, Any]

_PARQUET_MAGIC = b"PAR1"
_PARQUET_BATCH_BYTES = 4 << 20


@dataclass(frozen=True)
class RecordFile:
    """`max_bytes` bounds the file once unpacked. Parquet needs a stream that can seek."""

    stream: BinaryIO
    name: str
    max_bytes: int = sys.maxsize

    def read(self, take: Callable[[int, Record], None], *, whole: bool = False) -> None:
        """Give each record to `take`, with its line or row, and keep none.

        Unless they are wanted `whole`, a record's long values are a LongString or a LongList.
        Raises InputError, also in place of a BrokenRecordError from `take`.
        """
        line = 0
        try:
            for line, record in self._values(whole):
                if not isinstance(record, dict):
                    raise BrokenRecordError("a record must be a JSON object, in { }")
                take(line, record)
                del record  # Or two large ones would be held at once.
        except BrokenRecordError as error:
            raise InputError(str(error), file=self.name, line=error.line or line) from None

    def require_room(self, size: int) -> None:
        """For what is made of the records, which packed tests and lists of samples multiply."""
        if size > self.max_bytes:
            raise InputTooLargeError(
                f"it unpacks to more than the limit of {self.max_bytes:,} bytes",
                file=self.name,
                hint="Split the file, or raise the limit (CASEMILL_MAX_BYTES).",
            )

    def _values(self, whole: bool) -> Iterator[tuple[int, Any]]:
        if self.stream.seekable():
            magic = self.stream.read(len(_PARQUET_MAGIC))
            self.stream.seek(-len(magic), 1)
            if magic == _PARQUET_MAGIC:
                yield from enumerate(self._parquet_rows(), 1)
                return
        text = JsonText(Source(self.stream, self.name, max_bytes=self.max_bytes).chunks())
        for _ in text.members("[]") if text.peek() == "[" else iter(text.peek, ""):
            yield text.line, text.whole() if whole else text.value()
        text.end()

    def _parquet_rows(self) -> Iterator[Record]:
        try:
            import pyarrow  # type: ignore[import-untyped]
            from pyarrow.parquet import ParquetFile  # type: ignore[import-untyped]
        except ImportError:
            hint = "Install it with: pip install 'casemill[parquet]'"
            raise InputError("reading Parquet needs pyarrow", file=self.name, hint=hint) from None
        try:
            file = ParquetFile(self.stream, buffer_size=1 << 20, pre_buffer=False)
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                rows = _PARQUET_BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
                for batch in file.iter_batches(min(rows, 64) or 1, [index], use_threads=False):
                    yield from batch.to_pylist()
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise InputError(f"the Parquet data is damaged: {error}", file=self.name) from None
