"""Makes a sample's whole program: what its harness puts first, the prompt, its code, the tests."""

import re
from typing import NamedTuple

from casemill_core.problems.datasets.problem import Problem
from casemill_core.problems.datasets.samples import Code

PYTHONS = ("python", "pypy")

_STARRED = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random"),
    *("statistics", "itertools", "functools", "operator", "io", "sys", "json"),
)
_LONG_INTEGERS = "getattr(sys, 'set_int_max_str_digits', int)(0)"
#: What a harness puts before its samples, in its order.
_PRELUDES = {
    "livecodebench": [
        *(f"from {module} import *" for module in (*_STARRED, "builtins", "typing")),
        f"import {', '.join(_STARRED)}",
        "sys.setrecursionlimit(50000)",
        _LONG_INTEGERS,
    ],
    "apps": [
        "import sys, time, itertools, collections, math, fractions, random, heapq",
        "from itertools import accumulate, product, permutations, combinations",
        "from collections import Counter, OrderedDict, deque, defaultdict, ChainMap",
        "from functools import lru_cache",
        "from math import sqrt, sin, cos, tan, ceil, fabs, floor, gcd, exp, log, log2",
        "from typing import List, Tuple",
        "from heapq import *",
        "from sys import stdin, stdout",
        _LONG_INTEGERS,
    ],
}
_FUTURE = re.compile(r"^from __future__ import [\w, ]+(?:#.*)?\r?$", re.MULTILINE)
_OUTERMOST = re.compile(r"^(?:from __future__|(?:from|import) .*import *\*).*", re.MULTILINE)
_DEFINED = re.compile(r"^(?:(?:async +)?def +|class +|(?=\w+ *= *lambda\b))(\w+)", re.MULTILINE)
_JAVA_IMPORT = re.compile(r"^import .*;", re.MULTILINE)
_GO_PACKAGE = re.compile(r"^package \w+", re.MULTILINE)
_ENTRY_POINT = re.compile(r"\bmain(?= *\()|(?<=^func )Test", re.MULTILINE)
_NO_CODE = re.compile(r""" "(?:\\.|[^"\\\n])*+"? | '\\?.' | //.* | /\*(?s:.*?)(?:\*/|\Z) """, re.X)
_GO_MAIN = """
func main() {{
    all := func(pattern, name string) (bool, error) {{ return true, nil }}
    testing.Main(all, []testing.InternalTest{{{}}}, nil, nil)
}}
"""


class WholeProgram(NamedTuple):
    """`tests` is empty unless they are code."""

    code: str
    tests: str

    def __str__(self) -> str:
        return f"{self.code}\n{self.tests}" if self.tests else self.code


def whole_program(problem: Problem, code: Code, language: str, tests: str = "") -> WholeProgram:
    text, prompt = code.text or "", problem.prompt
    is_completion = code.is_completion and bool(prompt)
    if is_completion:
        text, prompt = prompt + text, ""
    if language in PYTHONS:
        text = _tested_block([*code.earlier, text], tests) if code.earlier else text
        # The prompt's function may lack a body. The code defines it again.
        first = prompt.rstrip() + " pass" * prompt.rstrip().endswith(":")
        return WholeProgram(_after(first or _prelude(text, problem.layout), text), tests)
    if tests and not is_completion:
        text, tests = _fitted(text, prompt, tests, language)
    if language == "java" and not re.search(r"\b(Pair|Triplet|Quartet)\b", text + tests):
        # MultiPL-E imports this library everywhere, and few of its problems need it.
        text = text.replace("import org.javatuples.*;", "")
    if language == "go" and (names := re.findall(r"(?m)^func (Test\w*)\(", tests)):
        # They are written for `go test`, which would make this `main`.
        text = _GO_PACKAGE.sub("package main", text, count=1)
        tests += _GO_MAIN.format(", ".join(f'{{Name: "{name}", F: {name}}}' for name in names))
    return WholeProgram(text, tests)


def as_function(problem: Problem, whole: WholeProgram, language: str) -> list[str]:
    """The program as a function's body, as two harnesses run it, if it may compile only so.

    Many of APPS's own solutions have `return` for `exit()`, and `nonlocal` for `global`.
    """
    is_wrapped = language in PYTHONS and problem.layout in _PRELUDES
    if not (is_wrapped and re.search(r"\b(return|nonlocal)\b", whole.code)):
        return []
    body = "\t" + _OUTERMOST.sub("", whole.code).replace("\n", "\n\t")
    return ["\n".join([*_OUTERMOST.findall(whole.code), "def _main():", body, "_main()"])]


def _tested_block(blocks: list[str], tests: str) -> str:
    """The last that defines what the tests use, or else the last. Replies often end with a demo."""
    used = set(re.findall(r"\w+", tests)).difference(_DEFINED.findall(tests))
    defining = (block for block in reversed(blocks) if used.intersection(_DEFINED.findall(block)))
    return next(defining, blocks[-1])


def _after(first: str, code: str) -> str:
    """Python code with `first` before it, but for its imports from the future."""
    code = code.removeprefix("\ufeff")
    return "\n".join([*_FUTURE.findall(code), first, _FUTURE.sub("", code)]) if first else code


def _prelude(code: str, layout: str) -> str:
    # NumPy takes longer to load than most tests take.
    has_numpy = layout == "apps" and re.search(r"\bnp\.", code)
    return "; ".join(_PRELUDES.get(layout, []) + ["import numpy as np"] * bool(has_numpy))


def _fitted(code: str, prompt: str, tests: str, language: str) -> tuple[str, str]:
    """Whole code and tests that were written to follow a completion, made to fit each other.

    Most replies bring a `main` or tests of their own. Those are renamed, and never run.
    """
    if _ENTRY_POINT.search(tests):
        code = _ENTRY_POINT.sub(r"unused_\g<0>", code)
    if language == "go":
        lacking = (name for name in ("fmt", "testing") if f'"{name}"' not in code + tests)
        imports = "".join(f'import "{name}"\n' for name in lacking if f"{name}." in tests)
        return f"package main\n{imports}{_GO_PACKAGE.sub('', code)}", tests
    code = _after_prompt(prompt, code)
    if language == "javascript":
        return code, f";{{\n{tests}\n}}"  # Both may declare `assert`.
    if language == "java":
        code = "\n".join([*_JAVA_IMPORT.findall(code), _JAVA_IMPORT.sub("", code)])
    # The tests may close the prompt's function, and then the class around it.
    if tests.lstrip().startswith("}") and (closed := _depth(prompt) - _depth(code)) > 0:
        tests = tests.lstrip()[1:]
        code = code[: _masked(code).rfind("}")] if closed > 1 else code
    return code, tests


def _after_prompt(prompt: str, code: str) -> str:
    """After what it does not repeat of the prompt, whose last line opens the function."""
    *lines, _ = prompt.rstrip().split("\n")
    has_class = re.search(r"(?m)^(public )?class ", code)
    kept = []
    for line in lines:
        is_repeated = line.strip() in code or (has_class and line == "class Problem {")
        if is_repeated and line.endswith("{"):
            break
        if not (is_repeated and line.startswith("use ")):
            kept.append(line)
    return "\n".join([*kept, code])


def _depth(code: str) -> int:
    return (masked := _masked(code)).count("{") - masked.count("}")


def _masked(code: str) -> str:
    """With blanks for its strings and comments."""
    return _NO_CODE.sub(lambda match: " " * len(match[0]), code)
