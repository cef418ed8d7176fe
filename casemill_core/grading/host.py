"""Runs in the sandbox: loads a Python module that is under test, then calls it or runs its tests.

Standard input holds a receipt, the module, and a call's arguments or the test code. Standard
output gets the receipt and the finding, and nothing that the module prints. So a module that exits
early, or prints what a pass looks like, has not passed.

It imports nothing of casemill's, and must work on any Python 3 that samples may use.
"""

from __future__ import annotations

import os
import sys

RECEIPT_BYTES = 16
#: A finding is one of these letters, and then its text.
ENDED, REFUSED, NOT_COMPILED = "E", "R", "C"
TESTS_FILE = "tests.py"

TYPE_CHECKING = False  # Importing `typing` would take longer than most tests.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PLAIN = {int, float, str, bool, bytes, type(None)}


def main() -> None:
    channel, leave = os.dup(1), os._exit
    try:
        # The receipt is never in a variable, where the module could look it up.
        with open(channel, "wb", closefd=False) as output:
            output.write(os.read(0, RECEIPT_BYTES) + _finding().encode("utf-8", "backslashreplace"))
    except SystemExit as error:
        os.write(2, f"SystemExit: {error}\n".encode("utf-8", "replace"))
        leave(1)
    except BaseException:
        sys.__excepthook__(*sys.exc_info())
        sys.stderr.flush()
        leave(1)
    leave(0)


def _finding() -> str:
    with open(0, "rb", closefd=False) as given:
        kind, size, *words = given.readline().decode().split()
        code, rest = given.read(int(size)), given.read()
    # One for each, since the sandbox looks into every file that is opened for both.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    try:
        compiled = compile(
            code.decode("utf-8").lstrip("\ufeff"), "sample.py", "exec", dont_inherit=True
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"{NOT_COMPILED}{type(error).__name__}: {error}"
    module = sys.modules["sample"] = type(sys)("sample")
    if kind == "call":
        return _call(compiled, vars(module), rest, *words)
    return _test(compiled, vars(module), rest)


def _call(compiled: Any, names: dict[str, Any], given: bytes, name: str, keys: str) -> str:
    import json

    getattr(sys, "set_int_max_str_digits", int)(0)
    arguments = json.loads(given)
    first = arguments[0] if keys == "int" and arguments else None
    if isinstance(first, dict) and all(key.removeprefix("-").isdecimal() for key in first):
        arguments[0] = {int(key): value for key, value in first.items()}
    exec(compiled, names)
    if hasattr(names.get("Solution"), name):
        returned = getattr(names["Solution"](), name)(*arguments)
    elif name in names:
        returned = names[name](*arguments)
    else:
        raise NameError(f"there is no function {name}, nor a class Solution that has it")
    try:
        return ENDED + json.dumps(returned, default=_from_numpy)
    except (TypeError, ValueError) as error:
        return f"{REFUSED}what it returned is not plain data: {error}"


def _from_numpy(value: Any) -> Any:
    if type(value).__module__ != "numpy":
        raise TypeError(f"it holds a {type(value).__name__}")
    return value.tolist()


def _test(compiled: Any, names: dict[str, Any], given: bytes, run: Any = exec) -> str:
    tests = compile(given, TESTS_FILE, "exec", dont_inherit=True)
    try:
        run(compiled, names)
        _watch(names, given.decode())
        run(tests, names)
    except AssertionError as error:
        line, trace = 0, error.__traceback__
        while trace:
            line = trace.tb_lineno if trace.tb_frame.f_code.co_filename == TESTS_FILE else line
            trace = trace.tb_next
        return f"{REFUSED}{line} {str(error)[:200]}"
    return ENDED


def _watch(names: dict[str, Any], tests: str) -> None:
    """Make the functions that the tests use refuse to return an object which equals everything.

    Within such a call the module sees its own functions, so recursion is no deeper or slower.
    """

    def watched(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            hidden = {name: each for name, each in watchers.items() if names.get(name) is each}
            names.update((name, functions[name]) for name in hidden)
            try:
                returned = function(*arguments, **keywords)
            finally:
                names.update(hidden)
            if _equals_everything(returned):
                raise AssertionError("it returned an object that equals everything")
            return returned

        call.__name__, call.__doc__ = function.__name__, function.__doc__
        call.__dict__ = function.__dict__
        call.__wrapped__ = function  # type: ignore[attr-defined]
        return call

    functions = {k: v for k, v in names.items() if type(v) is type(_watch) and k in tests}
    watchers = {name: watched(function) for name, function in functions.items()}
    names.update(watchers)


def _equals_everything(value: Any, depth: int = 3) -> bool:
    if type(value) in _PLAIN:
        return False
    if type(value) in (list, tuple, dict):
        items = value.values() if type(value) is dict else value
        if depth == 0 or _PLAIN.issuperset(map(type, items)):
            return False
        return any(_equals_everything(item, depth - 1) for item in items)
    try:
        return (value == object()) is True
    except Exception:
        return False


if __name__ == "__main__":
    main()
