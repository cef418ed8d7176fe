"""`init`: writes a pack from a solution and one of its input files."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

import click

from casemill.cli import flags
from casemill.cli.files import open_source, single_input
from casemill.cli.text import note
from casemill.errors import UsageError
from casemill.settings import Settings
from casemill_core.diagnosis.splitting import try_split
from casemill_core.execution.program import program_from
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.finding import Finder
from casemill_core.formats.text_format import TextFormat
from casemill_core.problems.packs.drafts import draft_pack, pack_name
from casemill_core.problems.packs.manifest_file import FILE_NAME
from solvers.limits import NO_LIMITS


@click.command()
@click.argument("solution")
@click.argument("file")
@click.option(
    "-o", "--output", "out", metavar="DIR", help="The pack's folder; by default named as SOLUTION."
)
@flags.language
def init(solution: str, file: str, out: str | None, language: str | None) -> None:
    """Write a pack from SOLUTION and the format that FILE is found to have.

    The solution is copied into the pack. Nothing that is already there is overwritten.
    """
    if not os.path.isfile(solution):  # noqa: PTH113 (also false for an overlong name)
        raise UsageError(f"{solution}: there is no such file; give a source file or an executable")
    path = Path(solution).absolute()
    folder = Path(out) if out else _default_folder(path)
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: is a file; name a folder with -o")
    if os.path.lexists(folder / FILE_NAME):
        raise UsageError(f"{folder / FILE_NAME}: exists already; name another folder with -o")
    code = program_from(str(path), language)
    program = code.build()
    with open_source(single_input(file), Settings.from_env(), raw=True) as source:
        finder = Finder(FileBytes.of(source.chunks()), source.name)
    split = try_split(program, finder, NO_LIMITS, os.cpu_count() or 1)
    found = split[0] if split else CaseFile.whole(finder.own)
    assert isinstance(found.format, TextFormat)
    remarks = finder.remarks(found)
    _write(
        folder, draft_pack(pack_name(folder.resolve().name), code, path, found.format, remarks[0])
    )
    for remark in remarks:
        note(remark)
    shown = str(folder) if "/" in str(folder) or str(folder) == "." else f"./{folder}"
    note(f"Wrote {folder / FILE_NAME}. To use it: casemill run {shlex.join([shown, file])}")


def _default_folder(solution: Path) -> Path:
    """`sol` for sol.cpp, unless that is taken by a file, such as the compiled program."""
    folder = Path(solution.stem)
    return Path(f"{solution.stem}-pack") if folder.is_file() else folder


def _write(folder: Path, files: dict[str, tuple[bytes, int]]) -> None:
    for name, (content, _) in files.items():
        path = folder / name
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content):
            raise UsageError(f"{path}: exists already; name another folder with -o")
    for name, (content, mode) in files.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode, exist_ok=False)
            path.write_bytes(content)
