"""The files and parameters of one submission, in the form that the server takes."""

from __future__ import annotations

import io
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, TYPE_CHECKING, BinaryIO, Self, cast

from casemill.client.replay import require_binary
from casemill_core.options import Options

if TYPE_CHECKING:
    from casemill_core.bundles import Bundle
    from casemill_core.execution.program import SourceCode


class JobForm(ExitStack):
    """It can be sent any number of times, until it is closed."""

    def __init__(self, options: Options, **parameters: str | None) -> None:
        super().__init__()
        self.options = options
        self.parameters: dict[str, str | float | None] = {**job_parameters(options), **parameters}
        self.files: dict[str, tuple[str, IO[bytes]]] = {}

    def __enter__(self) -> Self:
        return self

    def add(self, field: str, name: str, stream: IO[bytes]) -> None:
        """The stream must stay open. One that is not a plain file at its start is copied."""
        require_binary(stream)
        is_plain = isinstance(getattr(stream, "raw", stream), io.FileIO | io.BytesIO)
        if not (is_plain and stream.seekable() and stream.tell() == 0):
            copy = self.enter_context(_temporary_file())
            shutil.copyfileobj(stream, copy)
            stream = copy
        # A file's name need not be Unicode.
        self.files[field] = name.encode(errors="replace").decode(), stream

    def add_source(self, field: str, code: SourceCode) -> None:
        self.parameters[f"{field}_language"] = code.language
        if len(code.files) == 1:
            [(name, content)] = code.files.items()
            self.add(field, name, io.BytesIO(content))
            return
        from casemill_core.bundles import Bundle

        self.add_zip(field, f"{code.name}.zip", Bundle.from_mapping(code.files, name=code.name))

    def add_zip(self, field: str, name: str, bundle: Bundle) -> None:
        self.files[field] = (
            name.encode(errors="replace").decode(),
            self.enter_context(zipped(bundle)),
        )


def _temporary_file() -> IO[bytes]:
    return tempfile.TemporaryFile()


def zipped(bundle: Bundle) -> IO[bytes]:
    """A temporary file, at its start."""
    stream = _temporary_file()
    bundle.write_zip(cast("BinaryIO", stream))
    stream.seek(0)
    return stream


def job_parameters(options: Options) -> dict[str, str | float | None]:
    """The key goes in a header, and each program's language in a parameter of its own."""
    chosen = replace(options, idempotency_key=None, language=None).given()
    return {k: ",".join(map(str, v)) if isinstance(v, tuple) else v for k, v in chosen.items()}
