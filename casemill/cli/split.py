"""`split`: shows the format that a file is found to have, and can write each case as a file."""

from __future__ import annotations

import json
import sys
from array import array
from pathlib import Path

import click

from casemill.cli import flags
from casemill.cli.files import is_zip, open_source, single_input
from casemill.cli.text import note
from casemill.errors import BadInputError, UsageError
from casemill.settings import Settings
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.inference import Inference, infer
from casemill_core.formats.text_format import TextFormat, describe
from solvers.errors import InputError, printable
from solvers.plurals import counted

_BATCH_CASES = 1 << 16
_SHOWN_LINES = 8


@click.command()
@click.argument("file")
@click.option("--expect", metavar="ANS", help="The file's answers, as further evidence.")
@flags.as_json
@click.option("-o", "--output", "out", metavar="DIR", help="Write each case as a file in DIR.")
def split(file: str, expect: str | None, as_json: bool, out: str | None) -> None:
    """Show how FILE is cut into cases, as found from the file itself.

    With -o, each case becomes a valid input of its own, named by its number.
    """
    settings, name = Settings.from_env(), single_input(file).name
    if file == expect == "-":
        raise UsageError("FILE and --expect cannot both be standard input")
    if out is not None:
        _check_folder(Path(out))
    own, answers = _on_disk(file, settings), _on_disk(expect, settings) if expect else None
    inference = infer(own.path, None if answers is None else answers.path)
    format, found = _first_fitting(inference, own, name)
    lines = found.cases.lines
    if out is not None:
        _write_cases(found, Path(out))
    sure = inference.sure and format is inference.candidates[0]
    reason = inference.reason
    if inference.sure and not sure:
        reason = "the layout that fits the start of the file best does not fit all of it"
    if as_json:
        _print_record(format, lines, sure, reason)
    else:
        _print_summary(name, format, lines, sure, reason)
    if out is not None:
        note(f"Wrote {counted(len(lines), 'file')} to {out}")


def _on_disk(file: str, settings: Settings) -> FileBytes:
    """The file, or a copy if it is a pipe or packed, since it is read more than once."""
    if file != "-" and (Path(file).is_dir() or is_zip(Path(file))):
        raise UsageError(f"{file}: is a set of files; `split` takes one")
    with open_source(single_input(file), settings, raw=True) as source:
        source.peek(1)
        is_plain = file != "-" and Path(file).is_file() and not source.mended
        return FileBytes(Path(file)) if is_plain else FileBytes.of(source.chunks())


def _first_fitting(inference: Inference, own: FileBytes, name: str) -> tuple[TextFormat, CaseFile]:
    """The best format that fits the whole file."""
    reasons = []
    for format in inference.candidates:
        # Where the start of the file leaves no doubt, a misfit further on is the file's fault.
        if inference.sure and format.framing != inference.candidates[0].framing:
            continue
        try:
            return format, CaseFile.split(own, format)
        except InputError as error:
            reasons.append(f"read as {describe(format)}, line {error.line}: {error.reason}")
    reason = printable(reasons[0] if reasons else inference.reason)
    remedy = "`run` takes such a file as one case. To split it, mend it or write a pack."
    raise BadInputError(f"{printable(name)}: no format fits: {reason}\n  {remedy}")


def _check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: is a file; name a folder with -o")
    if next(folder.glob("[0-9]*.in"), None):
        raise UsageError(f"{folder}: holds numbered inputs already; name another folder with -o")


def _write_cases(file: CaseFile, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for index in file.all:
        with (folder / f"{index + 1:0{len(str(len(file)))}}.in").open("xb") as stream:
            stream.writelines(file.written([index]))


def _print_record(format: TextFormat, lines: array[int], sure: bool, reason: str) -> None:
    """The lines come last and in pieces, since there may be millions."""
    record = {
        "framing": str(format.framing),
        "preamble": format.preamble or None,
        "layout": format.layout,
        "cases": len(lines),
        "sure": sure,
        "reason": reason,
    }
    sys.stdout.write(json.dumps(record, indent=2).removesuffix("\n}") + ',\n  "lines": [')
    for start in range(0, len(lines), _BATCH_CASES):
        piece = json.dumps(lines[start : start + _BATCH_CASES].tolist())
        sys.stdout.write(", " * (start > 0) + piece[1:-1])
    sys.stdout.write("]\n}\n")


def _print_summary(
    name: str, format: TextFormat, lines: array[int], sure: bool, reason: str
) -> None:
    starts = ", ".join(map(str, lines[:_SHOWN_LINES])) + ", ..." * (len(lines) > _SHOWN_LINES)
    summary = [
        f"{name}: {counted(len(lines), 'case')}, from line{'s' * (len(lines) > 1)} {starts}",
        f"{'Sure' if sure else 'Not sure'}: {reason}.",
        "",
        *format.to_toml().splitlines(),
    ]
    click.echo("\n".join(map(printable, summary)))
