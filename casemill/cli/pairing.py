"""Finds the output and the expected answers that go with each input file."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path

from casemill.cli.files import Input, inputs, single_input
from casemill.cli.text import note
from casemill.errors import UsageError


@dataclass(frozen=True, slots=True)
class Pairing:
    """With no `output` a program is run, and with no `expect` the problem's solver."""

    file: Input
    output: Input | None
    expect: Input | None


def pair(path: str, output: str | None, expect: str | None, has_program: bool) -> list[Pairing]:
    if output is not None and has_program:
        raise UsageError("give --output or --program, not both")
    if [path, output, expect].count("-") > 1:
        raise UsageError("only one of FILE, --output and --expect can be standard input")
    files = inputs(path)
    if files[0].relative is None:
        if output is None and not has_program:
            raise UsageError("give --output OUT to check a file, or --program CMD to run one")
        return [Pairing(files[0], _given(output), _given(expect))]

    if (
        output is not None
        and Path(output).resolve() == Path(path).resolve()
        and Path(path).is_file()
    ):
        output = None
    for flag, folder in ("--output", output), ("--expect", expect):
        if folder is not None and not Path(folder).is_dir():
            raise UsageError(f"{folder}: for a test set, {flag} must be a folder")
    return [_in_test_set(file, output, expect, has_program) for file in files]


def _given(path: str | None) -> Input | None:
    return None if path is None else single_input(path)


def _in_test_set(
    file: Input, outputs: str | None, answers: str | None, has_program: bool
) -> Pairing:
    expect = file.answers()
    if answers is not None and not (expect := _beside(file, answers, ".ans", ".out")):
        raise UsageError(f"{answers}: has no .ans or .out for {file.relative}")
    if has_program:
        return Pairing(file, None, expect)
    output = file.answers() if outputs is None else _beside(file, outputs, ".out", ".ans")
    if output is None:
        note(f"{file.name}: has no .out or .ans, so all its answers are missing")
        return Pairing(file, Input(file.name, io.BytesIO), expect)
    # A file compared with itself could never be wrong.
    itself = expect is not None and Path(expect.name).resolve() == Path(output.name).resolve()
    return Pairing(file, output, None if itself else expect)


def _beside(file: Input, folder: str, *endings: str) -> Input | None:
    paths = (Path(folder, file.relative or "").with_suffix(ending) for ending in endings)
    return next((single_input(str(path)) for path in paths if path.is_file()), None)
