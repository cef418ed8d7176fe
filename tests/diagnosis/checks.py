"""Checks in this process, with no queue: the stages are called as a job would call them."""

import io
import sys

from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.check import Check
from casemill_core.execution.executable import Executable
from casemill_core.formats.style import Style
from casemill_core.formats.text_format import TextFormat
from casemill_core.grading.files import NamedFile
from casemill_core.grading.rules import Rules
from solvers.batch import Batch, Results
from solvers.limits import Limits
from solvers.source import Source

STYLE_KEYS = ("label", "separator", "header", "footer")


def format_of(cases="count", layout="n", raw=False, **keys):
    style = Style(**{key: keys[key] for key in STYLE_KEYS if key in keys})
    return TextFormat.parse(cases, layout, keys.get("preamble", ""), style, raw)


def grader_of(folder, files=None, checker=None, **keys):
    """From the keys that a pack would have."""
    for name, text in (files or {}).items():
        (folder / name).write_text(text)
    program = checker and Executable.parse(checker, folder)
    return CaseComparer(format_of(**keys), Rules.from_data(keys), program)


def python(folder, code):
    return Executable((sys.executable, "-S", "-E", "-c", code), folder)


def shell(folder, code):
    return Executable(("sh", "-c", code, "sh"), folder)


def named(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return NamedFile(name, folder / name)


def checked(folder, text, pack=None, inferred=False, **setting):
    """The conclusion of a check. `output` and `expected` are given as the files' contents."""
    file = named(folder, "in", text)
    format = format_of(raw=inferred, **pack or {})
    batches = list(format.read(Source(io.BytesIO(file.path.read_bytes()), raw=inferred)))
    pairs = [pair for batch in batches for pair in zip(batch.lines, batch, strict=True)]
    cases = Batch.of(1, pairs, batches[0].preamble if batches else b"")
    for key, name in (("output", "out"), ("expected", "ans")):
        if key in setting:
            setting[key] = named(folder, name, setting[key])
    defaults = {"limits": Limits(30), "whole_first": inferred, "file": file if inferred else None}
    rules = Rules.from_data(pack or {})
    check = Check(format=format, rules=rules, total=len(cases), **defaults | setting)
    check.prepare()
    check.screen(len(cases))
    return check.conclude(cases, None if check.whole_first else _solved(check, cases))


def bad_cases(conclusion):
    """Also holds the report and the results to each other."""
    found = {case["case"]: case["verdict"] for case in conclusion.report["bad"]}
    details = conclusion.results.details
    assert found == {index + 1: d.verdict for index, d in details.items() if d.verdict}
    assert len(conclusion.results) == conclusion.report["total"]
    for index, answer in enumerate(conclusion.results.answers):
        assert (answer is None) == bool(index in details and details[index].error)
    return found


def _solved(check, cases):
    results = Results()
    while len(results) < len(cases):
        some = check.solve_batch(cases.part(len(results), len(cases)))
        for index, answer in enumerate(some.answers):
            results.add(answer, some.nanoseconds[index], some.details.get(index))
    return results
