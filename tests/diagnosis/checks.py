"""Checks in this process, with no queue: the stages are called as a job would call them."""

import io
import sys
from dataclasses import replace

from casemill_core.diagnosis.check import Check
from casemill_core.diagnosis.program_solver import ProgramSolver
from casemill_core.diagnosis.reference import Reference
from casemill_core.execution.executable import Executable
from casemill_core.formats.batching import joined
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.style import Style
from casemill_core.formats.text_format import TextFormat
from casemill_core.grading.rules import Rules
from solvers.limits import Limits
from solvers.source import Source

STYLE_KEYS = ("label", "separator", "header", "footer")


def format_of(cases="count", layout="n", raw=False, **keys):
    style = Style(**{key: keys[key] for key in STYLE_KEYS if key in keys})
    return TextFormat.parse(cases, layout, keys.get("preamble", ""), style, raw)


def python(folder, code):
    return Executable((sys.executable, "-S", "-E", "-c", code), folder)


def shell(folder, code):
    return Executable(("sh", "-c", code, "sh"), folder)


def reference_of(program, seconds=60, **keys):
    solver = ProgramSolver(program, format_of(**keys))
    return Reference(solver=solver, program=program, limits=Limits(seconds))


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def checked(text, pack=None, inferred=False, **setting):
    """The scoresheet of a check. `output` and `expected` are given as the files' contents.

    With `inferred`, the format is the pack's but is treated as a guess.
    """
    format, data = format_of(raw=inferred, **pack or {}), as_bytes(text)
    if inferred:
        file = CaseFile.split(FileBytes.of([data]), format)
    else:
        file = CaseFile(format, joined(format.read(Source(io.BytesIO(data)))))
    for key in {"output", "expected"} & setting.keys():
        setting[key] = FileBytes.of(Source(io.BytesIO(as_bytes(setting[key]))).chunks())
    check = Check(rules=Rules.from_data(pack or {}), limits=Limits(30), expected_name="ans")
    return replace(check, **setting).judge(file)


def bad_cases(sheet):
    """Also holds the report and the results to each other."""
    report, details = sheet.report(), sheet.results.details
    found = {case["case"]: case["verdict"] for case in report["bad"]}
    assert found == {index + 1: d.verdict for index, d in details.items() if d.verdict}
    assert len(sheet.results) == len(sheet.results.nanoseconds) == report["total"]
    for index, answer in enumerate(sheet.results.answers):
        assert (answer is None) == bool(index in details and details[index].error)
    return found
