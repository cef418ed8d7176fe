"""Makes a sample's whole program: what its harness puts first, the prompt, its code, the tests."""

import re
from functools import cache
from typing import NamedTuple

from casemill_core.problems.datasets.problem import Problem
from casemill_core.problems.datasets.samples import Code

PYTHONS = ("python", "pypy")

_STARRED = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random"),
    *("statistics", "itertools", "functools", "operator", "io", "sys", "json"),
)
#: What a harness imports for its samples, in its order.
_IMPORTS = {
    "livecodebench": [
        *(f"from {module} import *" for module in (*_STARRED, "builtins", "typing")),
        *(f"import {module}" for module in _STARRED),
    ],
    "apps": [
        *(f"import {module}" for module in ("time", "itertools", "collections", "math")),
        *(f"import {module}" for module in ("fractions", "random", "heapq")),
        "from itertools import accumulate, product, permutations, combinations",
        "from collections import Counter, OrderedDict, deque, defaultdict, ChainMap",
        "from functools import lru_cache",
        "from math import sqrt, sin, cos, tan, ceil, fabs, floor, gcd, exp, log, log2",
        "from typing import List, Tuple",
        "import numpy as np",
        "from heapq import *",
        "from sys import stdin, stdout",
    ],
}
_LONG_INTEGERS = "import sys; getattr(sys, 'set_int_max_str_digits', int)(0)"
_SETTINGS = {
    "livecodebench": f"{_LONG_INTEGERS}; sys.setrecursionlimit(50000)",
    "apps": _LONG_INTEGERS,
}
_FUTURE = re.compile(r"^from __future__ import [\w, ]+(?:#.*)?\r?$", re.MULTILINE)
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
    if code.is_completion:
        text, prompt = prompt + text, ""
    if language in PYTHONS:
        # The prompt's function may lack a body. The code defines it again.
        first = prompt.rstrip() + " pass" * prompt.rstrip().endswith(":")
        return WholeProgram(_after(first or _imports_for(text, problem.layout), text), tests)
    if prompt:
        text = _in_place_of_prompt(prompt, text, tests)
    if language == "java" and not re.search(r"\b(Pair|Triplet|Quartet)\b", text + tests):
        # MultiPL-E imports this library everywhere, and few of its problems need it.
        text = text.replace("import org.javatuples.*;", "")
    if language == "go" and (names := re.findall(r"(?m)^func (Test\w*)\(", tests)):
        # They are written for `go test`, which would make this `main`.
        text = re.sub(r"(?m)^package \w+", "package main", text, count=1)
        tests += _GO_MAIN.format(", ".join(f'{{Name: "{name}", F: {name}}}' for name in names))
    return WholeProgram(text, tests)


def _after(first: str, code: str) -> str:
    """Python code with `first` before it, but for its imports from the future."""
    return "\n".join([*_FUTURE.findall(code), first, _FUTURE.sub("", code)]) if first else code


def _imports_for(code: str, layout: str) -> str:
    """Those of which the code names nothing are left out, since they would slow every test."""
    if layout not in _IMPORTS:
        return ""
    words = set(re.findall(r"\w+", code))
    used = (line for line in _IMPORTS[layout] if not words.isdisjoint(_names_from(line)))
    return "; ".join([*used, _SETTINGS[layout]])


@cache
def _names_from(statement: str) -> frozenset[str]:
    if statement.startswith("import "):
        return frozenset(statement.split()[-1:])
    names: dict[str, object] = {}
    exec(statement, names)
    return frozenset(names)


def _in_place_of_prompt(prompt: str, code: str, tests: str) -> str:
    """Whole code, in a language with braces, after what it does not repeat of the prompt.

    The prompt's last line opens the function. Tests that begin with a brace close it, and any
    class around it, so the code must not.
    """
    lines = prompt.rstrip().split("\n")
    repeated = (i for i, line in enumerate(lines) if line.endswith("{") and line.strip() in code)
    cut = next(repeated, len(lines) - 1)
    if tests.lstrip().startswith("}") and code.count("{") <= code.count("}"):
        for _ in range(sum(line.endswith("{") for line in lines[cut:])):
            code = code.rstrip().removesuffix("}")
    if re.search(r"(?m)^package \w+$", code):
        return code
    kept = (line for line in lines[:cut] if not (line.startswith("use ") and line in code))
    return "\n".join([*kept, code])
