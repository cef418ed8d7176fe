"""What the client's methods take for files, code, tests and records, and how each is sent."""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

from casemill.client.forms import JobForm
from casemill.errors import BadInputError, UsageError
from casemill.publishable import bundle_at, is_published_name
from casemill_core.bundles import Bundle
from casemill_core.errors import CoreError, FileError
from casemill_core.options import Kind, Options, names_for

#: A path, the bytes themselves, or a binary stream.
File: TypeAlias = "str | os.PathLike[str] | bytes | IO[bytes]"
#: The path of a source file or of a folder of them; or a file name and its text.
SourceFile: TypeAlias = "str | os.PathLike[str] | tuple[str, str | bytes]"
#: A test's input and its answer.
Pair: TypeAlias = tuple[str | bytes, str | bytes]
#: A file of records, or the records themselves.
Records: TypeAlias = "File | Iterable[Mapping[str, Any]]"


def options_for(kind: Kind, given: Mapping[str, Any]) -> Options:
    """Raises TypeError for a keyword that this kind of job does not take."""
    if unknown := given.keys() - names_for(kind, "http"):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    with _public_errors():
        return Options(**given)


def _is_file(given: object) -> bool:
    return isinstance(given, str | os.PathLike | bytes | bytearray) or hasattr(given, "read")


def add_file(form: JobForm, field: str, file: File) -> None:
    if isinstance(file, str | os.PathLike):
        file = form.enter_context(Path(file).open("rb"))  # noqa: SIM115 (closed with the form)
    elif isinstance(file, bytes | bytearray):
        file = io.BytesIO(file)
    name = getattr(file, "name", None)
    form.add(field, name if isinstance(name, str) else None, file)


def add_source(
    form: JobForm,
    field: str,
    source: SourceFile,
    language: str | None,
    files: Iterable[object] = (),
) -> None:
    """A file on the disk goes with the local files that it includes, but none of `files`."""
    if isinstance(source, tuple):
        name, text = source
        form.add(field, name, io.BytesIO(text.encode() if isinstance(text, str) else text))
        form.parameters[f"{field}_language"] = language
        return
    from casemill_core.execution.sources import SourceFiles

    tests = [each for each in files if isinstance(each, str | os.PathLike)]
    with _public_errors():
        form.add_source(field, SourceFiles.open(Path(source), language, tests=tests))


def add_tests(form: JobForm, tests: File | Iterable[Pair]) -> None:
    """A word that is no path here is a published name."""
    if isinstance(tests, str) and os.sep not in tests and not os.path.exists(tests):  # noqa: PTH110
        form.parameters["problem"] = tests
    elif isinstance(tests, str | os.PathLike) and Path(tests).is_dir():
        form.add_zip("tests", Path(tests).resolve().name, folder_bundle(tests))
    elif _is_file(tests):
        add_file(form, "tests", cast("File", tests))
    else:
        form.add("tests", "tests", _zip_of(cast("Iterable[Pair]", tests)))


def _zip_of(pairs: Iterable[Pair]) -> IO[bytes]:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for number, pair in enumerate(pairs, 1):
            match pair:
                case (str() | bytes() as given, str() | bytes() as answer):
                    # ZipInfo has a fixed date, so that the same tests are the same bytes.
                    archive.writestr(zipfile.ZipInfo(f"{number}.in"), given)
                    archive.writestr(zipfile.ZipInfo(f"{number}.ans"), answer)
                case _:
                    raise UsageError(f"test {number} is not an input and its answer, as text")
    stream.seek(0)
    return stream


def add_records(form: JobForm, field: str, records: Records) -> None:
    if field == "problems" and isinstance(records, str) and is_published_name(records):
        form.parameters["problem"] = records
    elif _is_file(records):
        add_file(form, field, cast("File", records))
    else:
        spool = form.temporary_file()
        for number, record in enumerate(cast("Iterable[object]", records), 1):
            if not isinstance(record, Mapping):
                raise UsageError(f"{field}: item {number} is not a dictionary")
            spool.write(json.dumps(dict(record), default=_plain).encode() + b"\n")
        spool.seek(0)
        form.add(field, field, spool)


def _plain(value: Any) -> object:
    """The rows of a data frame hold NumPy's arrays and numbers, and dates."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def folder_bundle(folder: str | os.PathLike[str]) -> Bundle:
    with _public_errors():
        return bundle_at(Path(folder))


@contextmanager
def _public_errors() -> Iterator[None]:
    """As casemill.error_mapping does, which would load the server's side."""
    try:
        yield
    except FileError as error:
        raise BadInputError(str(error)) from error
    except CoreError as error:
        raise UsageError(str(error)) from error
