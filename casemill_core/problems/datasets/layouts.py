"""The layouts in which data sets are published. Each is told by its fields.

docs/eval.md has their rules, which follow each data set's own harness.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from casemill_core.grading.grader import Test
from casemill_core.grading.values import dumps
from casemill_core.options import CHECKER_STYLES
from casemill_core.problems.datasets.fields import (
    embedded,
    function_name,
    number,
    optional,
    required,
    strings,
)
from casemill_core.problems.datasets.json_text import (
    BrokenRecordError,
    LongString,
    chunks_of,
    parsed,
)
from casemill_core.problems.datasets.pickles import pickled_items
from casemill_core.problems.datasets.problem import Problem
from casemill_core.problems.datasets.records import Record

#: Makes the problem, whose id and layout it knows, from its other fields.
Make = Callable[..., Problem]

# The rest of CodeContests' solutions are in Python 2, or in a language that it does not name.
_CONTEST_LANGUAGES = {2: "cpp", 3: "python", 4: "java"}
# Lines of Python that run no test. A test runner would look for its tests elsewhere.
_DEFINITION = re.compile(r"(?:def|async|class|import|from|if __name__|(?:unit|py)test\.main)\b")


class Reading(NamedTuple):
    """What a record holds. Each solution is a sample.

    The tests are decoded only as they are taken, since that may be most of the work.
    """

    problem: Problem
    tests: Iterable[Test]
    solutions: Iterable[Record] = ()


class Layout(NamedTuple):
    """A record is in this layout if it has `id_field`, or needs none, and one of the `marks`."""

    name: str
    id_field: str
    marks: tuple[str, ...]
    read: Callable[[Record, Make], Reading]


def layout_of(record: Record) -> Layout:
    """Raises BrokenRecordError."""
    for layout in LAYOUTS:
        has_id = layout.id_field in record or layout.name == "apps"
        if has_id and any(map(record.__contains__, layout.marks)):
            return layout
    raise BrokenRecordError(
        f"no layout of problems has the fields {ascii(list(record))[:200]}. The simplest has "
        "`id` and `tests`. The problems come first, then the samples"
    )


def read_problem(layout: Layout, record: Record, id: str) -> Reading:
    """Raises BrokenRecordError, and so may taking the tests or the solutions."""
    if not any(map(record.__contains__, layout.marks)):
        raise BrokenRecordError(f"`{layout.marks[0]}` is missing")
    return layout.read(record, partial(Problem, id=id, layout=layout.name))


def _own(record: Record, make: Make) -> Reading:
    entry_point, given = function_name(record, "entry_point"), optional(record, "tests", list)
    style = optional(record, "checker_style", str)
    if style and style not in CHECKER_STYLES:
        raise BrokenRecordError(f"`checker_style` must be one of {', '.join(CHECKER_STYLES)}")
    first = next(iter(given), None)
    calls = isinstance(first, dict) and first.get("args") is not None
    if calls and not entry_point:
        raise BrokenRecordError("its tests have `args`, so it needs an `entry_point`")
    problem = make(
        kind="call" if calls else "input" if given else "code",
        entry_point=entry_point,
        prompt=optional(record, "prompt", str),
        language=optional(record, "language", str) or None,
        seconds=number(record, "time_limit"),
        memory_mb=number(record, "memory_limit"),
        rules={
            "tolerance": number(record, "tolerance"),
            "ignore_case": optional(record, "ignore_case", bool),
            "checker_style": style,
        },
        checker=optional(record, "checker", str) or None,
    )

    def test_of(test: Any) -> Test:
        if not calls:
            output = (optional if problem.checker else required)(test, "output", str)
            return _texts(required(test, "input", str), output)
        arguments = required(test, "args", list)
        if "returns" not in test and not problem.checker:
            raise BrokenRecordError("`returns` is missing")
        return _call(arguments, test.get("returns"))

    code = "" if given else optional(record, "test", str)
    if _only_defines(code):
        raise BrokenRecordError(
            "`test` only defines tests, so every sample would pass. Call them at its end, with no "
            "test runner and no `if __name__`"
        )
    tests = map(test_of, given) if given else _code(code)
    return Reading(problem, tests, _solution(record, "solution", "code"))


def _humaneval(record: Record, make: Make) -> Reading:
    required(record, "entry_point", str)
    name, test = function_name(record, "entry_point"), optional(record, "test", str)
    problem = make(kind="code", entry_point=name, prompt=required(record, "prompt", str), seconds=3)
    tests = _code(test.strip() and f"{test}\ncheck({name})\n")
    return Reading(problem, tests, _solution(record, "canonical_solution", "completion"))


def _mbpp(record: Record, make: Make) -> Reading:
    set_up = [*strings(record, "test_imports"), optional(record, "test_setup_code", str)]
    asserts = strings(record, "test_list")
    tests = _code("\n".join([*filter(None, set_up), *asserts, ""]) if asserts else "")
    return Reading(make(kind="code"), tests, _solution(record, "code", "code"))


def _multipl_e(record: Record, make: Make) -> Reading:
    prompt, language = required(record, "prompt", str), required(record, "language", str)
    tests = _code(optional(record, "tests", str) or optional(record, "test", str))
    return Reading(make(kind="code", prompt=prompt, language=language, seconds=15), tests)


def _apps(record: Record, make: Make) -> Reading:
    given = embedded(record, "input_output", dict)
    name = function_name(given, "fn_name")

    def test_of(input: Any, output: Any) -> Test:
        if not name:
            return _texts(_joined(input), _joined(output))
        arguments = input if isinstance(input, list) else [input]
        is_wrapped = isinstance(output, list) and len(output) == 1
        return _call(arguments, *(output if is_wrapped else ()), output)

    def tests() -> Iterator[Test]:
        yield from map(test_of, *_paired(given, "inputs", "outputs"))

    def solutions() -> Iterator[Record]:
        yield from ({"code": code} for code in embedded(record, "solutions", list))

    problem = make(kind="call" if name else "input", entry_point=name, seconds=4)
    return Reading(problem, tests(), solutions())


def _livecodebench(record: Record, make: Make) -> Reading:
    name = function_name(embedded(record, "metadata", dict), "func_name")
    public = embedded(record, "public_test_cases", list)
    packed = record.get("private_test_cases")
    private: Iterable[Any]
    if isinstance(packed, str | LongString) and next(chunks_of(packed), b"")[:1].isalnum():
        private = pickled_items(chunks_of(packed), "`private_test_cases`")
    else:
        private = embedded(record, "private_test_cases", list)

    def test_of(test: Any) -> Test:
        input, output = required(test, "input", str), required(test, "output", str)
        if not name:
            return _texts(input, output)
        arguments = [parsed(line, "an argument") for line in input.split("\n") if line.strip()]
        return _call(arguments, parsed(output, "a call's `output`"))

    kind = "call" if name else "input"
    problem = make(kind=kind, entry_point=name, seconds=6, public=len(public))
    return Reading(problem, map(test_of, chain(public, private)))


def _codecontests(record: Record, make: Make) -> Reading:
    groups = [
        _paired(optional(record, key, dict), "input", "output")
        for key in ("public_tests", "private_tests", "generated_tests")
    ]
    time = optional(record, "time_limit", dict)
    problem = make(
        kind="input",
        seconds=(number(time, "seconds") or 0) + (number(time, "nanos") or 0) / 1e9,
        memory_mb=(number(record, "memory_limit_bytes") or 0) / 2**20,
        public=len(groups[0][0]),
    )
    tests = (
        _texts(_joined(input), _joined(output))
        for group in groups
        for input, output in zip(*group, strict=True)
    )
    given = zip(*_paired(optional(record, "solutions", dict), "language", "solution"), strict=True)
    solutions = (
        {"language": _CONTEST_LANGUAGES[language], "code": code}
        for language, code in given
        if isinstance(language, int) and language in _CONTEST_LANGUAGES
    )
    return Reading(problem, tests, solutions)


def _texts(input: str, output: str) -> Test:
    try:
        return Test(input=input.encode(), answer=output.encode())
    except UnicodeError:
        raise BrokenRecordError("a test holds half a surrogate pair, which is no text") from None


def _call(arguments: list[Any], *right: object) -> Test:
    return _texts(dumps(arguments), "\n".join(map(dumps, right)))


def _code(code: str) -> list[Test]:
    return [_texts(code, "")] if code.strip() else []


def _only_defines(code: str) -> bool:
    outermost = re.findall(r"(?m)^[^\s#@)].*", code)
    return bool(outermost) and all(map(_DEFINITION.match, outermost))


def _solution(record: Record, key: str, field: str) -> list[Record]:
    return [{field: code}] if (code := optional(record, key, str)) else []


def _joined(text: object) -> str:
    """A text may be given as a list of its lines, and a line as a number."""
    lines = text if isinstance(text, list) else [text]
    if not all(isinstance(line, str | int | float | Decimal) for line in lines):
        raise BrokenRecordError("a test's input and output must be strings, or lists of lines")
    return "\n".join(map(str, lines))


def _paired(record: Record, one: str, other: str) -> tuple[list[Any], list[Any]]:
    first, second = optional(record, one, list), optional(record, other, list)
    if len(first) != len(second):
        raise BrokenRecordError(f"`{one}` has {len(first)} items, but `{other}` has {len(second)}")
    return first, second


#: The first that fits is taken.
LAYOUTS = (
    Layout("livecodebench", "question_id", ("public_test_cases",), _livecodebench),
    Layout("apps", "problem_id", ("input_output",), _apps),
    Layout("codecontests", "name", ("public_tests", "private_tests"), _codecontests),
    Layout("mbpp", "task_id", ("test_list",), _mbpp),
    Layout("humaneval", "task_id", ("test",), _humaneval),
    Layout("casemill", "id", ("tests", "test"), _own),
    Layout("multipl-e", "name", ("tests", "test"), _multipl_e),
)
