"""The files and parameters of one submission, in the form that the server takes."""

from __future__ import annotations

import io
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, TYPE_CHECKING, BinaryIO, cast

from casemill.client.connection import Content
from casemill.client.replay import Replay
from casemill.errors import UsageError
from casemill_core.bundles import Bundle
from casemill_core.options import Options

if TYPE_CHECKING:
    from casemill_core.execution.sources import SourceFiles


class JobForm(ExitStack):
    """It can be sent any number of times, until it is closed."""

    def __init__(self, options: Options, **parameters: str | None) -> None:
        super().__init__()
        self.key = options.idempotency_key
        self._language = options.language
        # The key goes in a header, and each program's language in a parameter of its own.
        chosen = replace(options, idempotency_key=None, language=None).given()
        self.parameters: dict[str, str | float | None] = {
            name: ",".join(map(str, value)) if isinstance(value, tuple) else value
            for name, value in {**chosen, **parameters}.items()
        }
        self._files: dict[str, tuple[str, IO[bytes]]] = {}

    def body(self) -> Content:
        """A lone input is the body itself, so that a pipe is sent while it is still written."""
        if self._files.keys() == {"file"}:
            return Replay(self._files["file"][1], self)
        # The input comes last, so that the server knows by then what kind of job it is for.
        ordered = sorted(self._files.items(), key=lambda each: each[0] == "file")
        return {field: (name, self._rewindable(stream)) for field, (name, stream) in ordered}

    def add(self, field: str, name: str | None, stream: IO[bytes]) -> None:
        """The stream must stay open."""
        if isinstance(stream, io.TextIOBase):
            raise UsageError("the file is open as text; open it with mode 'rb'")
        if field in ("file", "tests"):
            self.parameters["filename"] = name
        if field in ("problems", "samples"):
            self.parameters["language"] = self._language
        # A file's name need not be Unicode.
        self._files[field] = (name or field).encode(errors="replace").decode(), stream

    def add_source(self, field: str, code: SourceFiles) -> None:
        self.parameters[f"{field}_language"] = code.language
        if len(code.files) == 1:
            [(name, content)] = code.files.items()
            self.add(field, name, io.BytesIO(content))
            return
        self.add_zip(field, f"{code.name}.zip", Bundle.from_mapping(code.files, name=code.name))

    def add_zip(self, field: str, name: str, bundle: Bundle) -> None:
        stream = self.temporary_file()
        bundle.write_zip(cast("BinaryIO", stream))
        stream.seek(0)
        self.add(field, name, stream)

    def temporary_file(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile())

    def _rewindable(self, stream: IO[bytes]) -> IO[bytes]:
        """One that is not a plain file at its start is copied."""
        is_plain = isinstance(getattr(stream, "raw", stream), io.FileIO | io.BytesIO)
        if is_plain and stream.seekable() and stream.tell() == 0:
            return stream
        copy = self.temporary_file()
        shutil.copyfileobj(stream, copy)
        return copy
