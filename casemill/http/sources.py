"""The source code in a form: a file, or a zip of one with those it includes. It is only read."""

import re
from collections.abc import Mapping

from casemill.errors import TooLargeError, UsageError
from casemill.http.bodies import SentFile
from casemill_core.bundles import Bundle, BundleLimits
from casemill_core.errors import FileTooLargeError, SourceError, UnknownEndingError
from casemill_core.execution.languages import language_named, language_of
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sources import MAX_SOURCE_BYTES, MAX_SOURCE_FILES, SOURCE_LIMIT
from casemill_core.file_names import is_litter
from casemill_core.file_tree import unwrapped
from solvers.errors import printable

_ZIP_LIMITS = BundleLimits(MAX_SOURCE_BYTES, MAX_SOURCE_FILES)


def read_sources(
    files: Mapping[str, SentFile], language: str | None, own: Mapping[str, str | None]
) -> dict[str, SourceCode]:
    """By field, for each field of `own`, which may name that one's language.

    `language` is for the sources whose ending does not tell or is one of its own. If there is no
    such source, it is for the first.
    """
    names = {field: _name_of(files[field], field) for field in own if field in files}
    meant = [field for field, name in names.items() if language and _may_be(name, language)]
    meant = meant or list(names)[:1]
    return {
        field: _read(files[field], name, own[field] or (language if field in meant else None))
        for field, name in names.items()
    }


def _name_of(file: SentFile, field: str) -> str:
    """Without its folder, and `sol.cpp` for sol.cpp.zip."""
    return re.split(r"[/\\]", file.name or "")[-1].removesuffix(".zip") or field


def _may_be(name: str, language: str) -> bool:
    return language_of(name) is None or name.endswith(language_named(language).endings)


def _read(file: SentFile, name: str, language: str | None) -> SourceCode:
    content = file.stream.read(MAX_SOURCE_BYTES + 1)
    if len(content) > MAX_SOURCE_BYTES:
        raise TooLargeError(f"{printable(name, 200)}: {SOURCE_LIMIT}")
    is_zip = content.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    if content.startswith(b"\x7fELF"):
        raise UsageError(f"{printable(name, 200)} is a compiled program; send its source file")
    files = _unzipped(file, name) if is_zip else {name: content}
    try:
        return SourceCode.from_files(name, files, language)
    except UnknownEndingError as error:
        advice = "Give the file a name with its ending, or the parameter `language`"
        raise UsageError(f"{error.reason}. {advice}") from None
    except SourceError as error:
        raise UsageError(str(error)) from None


def _unzipped(file: SentFile, name: str) -> dict[str, bytes]:
    label = file.name or name
    try:
        bundle = Bundle.from_zip(file.stream, label, _ZIP_LIMITS)
    except FileTooLargeError:
        raise TooLargeError(f"{printable(label, 200)}: {SOURCE_LIMIT}") from None
    files = {}
    for path, member in unwrapped(bundle.tree(label)).members.items():
        if not is_litter(path):
            with member.open() as stream:
                files[path] = stream.read()
    if not files:
        raise UsageError(f"{printable(label, 200)}: the zip holds no source file")
    return files
