"""A sample: some code for a problem, in a record that may hold anything else beside it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from casemill_core.execution.languages import language_of, languages
from casemill_core.grading.values import loads
from casemill_core.problems.datasets.fields import id_in, optional
from casemill_core.problems.datasets.json_text import BrokenRecordError
from casemill_core.problems.datasets.layouts import Layout
from casemill_core.problems.datasets.records import Record

#: The fields that hold several samples, each with the field for one of them.
_LISTS = {"code_list": "code", "completions": "completion"}
_CODE_FIELDS = ("code", "solution", "completion", "response")
_ID_FIELDS = ("problem_id", "question_id", "task_id", "id", "name")
#: The fields of a problem's tests, each with the field of that problem's own solution.
_OWN_SOLUTIONS = {"test_list": "code", "tests": "solution", "test": "solution"}
_OTHER_NAMES = {"python3": "python", "pypy3": "pypy", "nodejs": "javascript", "golang": "go"}
_FENCE = re.compile(r"^([ \t]*)(`{3,}|~{3,})([^`\n]*)$|```[\w+#-]*[ \t\r]*$", re.MULTILINE)


class Code(NamedTuple):
    """A sample's code, which is None if it has none. A completion follows its problem's prompt."""

    text: str | None
    is_completion: bool
    #: A reply's fenced blocks before its last, which is `text`.
    earlier: tuple[str, ...] = ()


class StoredSample(NamedTuple):
    """A job's case. `problem` is an offset among the stored problems.

    `same_as` is the number of an earlier sample with the same problem and code, or else 0.
    """

    problem: int
    same_as: int
    language: str
    #: The sample's own record, as JSON.
    data: bytes

    @classmethod
    def from_bytes(cls, case: bytes) -> StoredSample:
        problem, same_as, language, data = case.split(b" ", 3)
        return cls(int(problem), int(same_as), language.decode(), data)

    def to_bytes(self) -> bytes:
        return b"%d %d %s %s" % (self.problem, self.same_as, self.language.encode(), self.data)

    def record(self) -> Record:
        record: Record = loads(self.data)
        return record


def problem_id(record: Record, layout: Layout) -> str:
    """By the layout's own field first, since a sample may also have an `id` for itself."""
    for key in (layout.id_field, *_ID_FIELDS):
        if record.get(key) is not None:
            return id_in(record, key)
    raise BrokenRecordError(f"the sample has no `{layout.id_field}` to name its problem")


def each_sample(record: Record) -> Iterator[Record]:
    """The record itself, or one for each sample in its list. Raises BrokenRecordError."""
    _require_own_code(record)
    for key, single in _LISTS.items():
        if record.get(key) is not None:
            rest = {name: value for name, value in record.items() if name != key}
            yield from (rest | {single: code} for code in optional(record, key, list))
            return
    if not any(map(record.__contains__, _CODE_FIELDS)):
        fields = ", ".join(f"`{key}`" for key in (*_CODE_FIELDS, "code_list"))
        raise BrokenRecordError(f"the sample has none of {fields}")
    yield record


def _require_own_code(record: Record) -> None:
    """A copy of the problem, with a model's words added, would get its reference solution run."""
    for tests, key in _OWN_SOLUTIONS.items():
        if tests in record and record.get(key):
            for other in filter(record.get, ("completion", "completions", "response")):
                raise BrokenRecordError(
                    f"the sample has `{other}`, but also a problem's `{tests}` and `{key}`, which "
                    f"would be run in its place. Remove `{key}` or `{other}`"
                )


def code_of(record: Record) -> Code:
    key = next((key for key in _CODE_FIELDS if record.get(key) is not None), "code")
    if not isinstance(text := record.get(key), str):
        return Code(None, False)
    if key != "response":
        return Code(text, key == "completion")
    blocks = list(_blocks(text))
    return Code(blocks[-1] if blocks else None, False, tuple(blocks[:-1]))


@lru_cache(maxsize=64)
def language_called(word: str) -> str:
    """Data sets give a name, a title or an ending. Raises BrokenRecordError."""
    name = _OTHER_NAMES.get(word.lower(), word.lower())
    if name in languages():
        return name
    if found := language_of(f"sample.{name}"):
        return found.name
    raise BrokenRecordError(
        f"no language is called {word[:40]!a}; there are {', '.join(languages())}"
    )


def _blocks(reply: str) -> Iterator[str]:
    """The fenced blocks that are closed, each less the indent of its fence."""
    opening = None
    for fence in _FENCE.finditer(reply):
        if opening is None:
            opening = fence
        elif (fence[2] or fence[0]).startswith(opening[2] or "```"):
            text = reply[opening.end() + 1 : fence.start()]
            indent = len(opening[1] or "")
            yield re.sub(rf"(?m)^[ \t]{{1,{indent}}}", "", text) if indent else text
            opening = None
