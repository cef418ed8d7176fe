"""What the client's methods take for files, code and tests, and how each goes into a form."""

from __future__ import annotations

import io
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias, cast

from casemill.client.forms import JobForm
from casemill.errors import BadInputError, UsageError
from casemill_core.errors import CoreError, FileError
from casemill_core.options import Kind, Options, names_for

if TYPE_CHECKING:
    from casemill_core.bundles import Bundle

#: A path, the bytes themselves, or a binary stream.
File: TypeAlias = "str | os.PathLike[str] | bytes | IO[bytes]"
#: The path of a source file or of a folder of them; or a file name and its text.
SourceFile: TypeAlias = "str | os.PathLike[str] | tuple[str, str | bytes]"
#: A test's input and its answer.
Pair: TypeAlias = tuple[str | bytes, str | bytes]


def options_for(kind: Kind, given: Mapping[str, Any]) -> Options:
    """Raises TypeError for a keyword that this kind of job does not take."""
    if unknown := given.keys() - names_for(kind, "http"):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    with _public_errors():
        return Options(**given)


def _opened(file: File) -> AbstractContextManager[IO[bytes]]:
    if isinstance(file, str | os.PathLike):
        return Path(file).open("rb")
    return io.BytesIO(file) if isinstance(file, bytes | bytearray) else nullcontext(file)


def _name_of(stream: IO[bytes]) -> str | None:
    path = getattr(stream, "name", None)
    return path if isinstance(path, str) else None


def add_file(form: JobForm, field: str, file: File) -> None:
    stream = form.enter_context(_opened(file))
    form.add(field, _name_of(stream), stream)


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
    elif isinstance(tests, str | os.PathLike | bytes | bytearray) or hasattr(tests, "read"):
        add_file(form, "tests", cast("File", tests))
    else:
        form.add("tests", "tests", _zip_of(tests))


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


def folder_bundle(folder: str | os.PathLike[str]) -> Bundle:
    from casemill.publishable import bundle_at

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
