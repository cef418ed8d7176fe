"""Finds the output and the expected answers that go with each input file."""

import io
from collections.abc import Sequence
from pathlib import Path

from casemill.cli.files import Input, inputs, member, single_input
from casemill.cli.text import note
from casemill.errors import UsageError
from casemill_core.file_names import stem
from casemill_core.file_tree import FileTree
from casemill_core.problems.testsets.pairs import find_elsewhere

#: The files of one check, by the names of a request's fields.
Pairing = dict[str, Input]


def pair(path: str, output: str | None, expect: str | None, has_program: bool) -> list[Pairing]:
    """With no `output` a program is run, and with no `expect` the problem's solver."""
    if output is not None and has_program:
        raise UsageError("give --output or --program, not both")
    if [path, output, expect].count("-") > 1:
        raise UsageError("only one of FILE, --output and --expect can be standard input")
    files = inputs(path, tell_unanswered=has_program and expect is None)
    if files[0].relative is None:
        if output is None and not has_program:
            raise UsageError("give --output OUT to check a file, or --program CMD to run one")
        return [_pairing(files[0], _given(output), _given(expect))]

    if (
        output is not None
        and Path(output).resolve() == Path(path).resolve()
        and Path(path).is_file()
    ):
        output = None
    for flag, folder in ("--output", output), ("--expect", expect):
        if folder is not None and not Path(folder).is_dir():
            raise UsageError(f"{folder}: for a test set, {flag} must be a folder")
    answers = _partners(files, expect, (".ans", ".out"))
    if expect is not None and None in answers:
        raise UsageError(f"{expect}: has no .ans or .out for {files[answers.index(None)].relative}")
    if has_program:
        return [_pairing(file, None, answer) for file, answer in zip(files, answers, strict=True)]
    return list(map(_with_output, files, _partners(files, output, (".out", ".ans")), answers))


def _pairing(file: Input, output: Input | None, expect: Input | None) -> Pairing:
    given = {"expect": expect, "output": output, "file": file}
    return {field: each for field, each in given.items() if each}


def _given(path: str | None) -> Input | None:
    return None if path is None else single_input(path)


def _with_output(file: Input, output: Input | None, expect: Input | None) -> Pairing:
    if output is None:
        note(f"{file.name}: has no .out or .ans, so all its answers are missing")
        return _pairing(file, Input(file.name, io.BytesIO), expect)
    # A file compared with itself could never be wrong.
    itself = expect is not None and Path(expect.name).resolve() == Path(output.name).resolve()
    return _pairing(file, output, None if itself else expect)


def _partners(
    files: Sequence[Input], folder: str | None, endings: Sequence[str]
) -> list[Input | None]:
    """Each file's partner in `folder` or, with none, in its own test set."""
    if folder is None:
        return [file.partner for file in files]
    paths = [str(file.relative) for file in files]
    same_names = [_same_name(path, folder, endings) for path in paths]
    # The folder may hold much else, so it is listed only if it has to be.
    if all(same_names):
        return same_names
    tree = FileTree.of_folder(Path(folder), folder)
    found = find_elsewhere(paths, tree, endings)
    return [member(tree, found[path]) if path in found else None for path in paths]


def _same_name(path: str, folder: str, endings: Sequence[str]) -> Input | None:
    candidates = (Path(folder, stem(path) + ending) for ending in endings)
    return next((single_input(str(each)) for each in candidates if each.is_file()), None)
