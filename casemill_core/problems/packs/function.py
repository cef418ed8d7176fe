"""A pack's solver as a Python function: the text of one case in, its answer out."""

import inspect
import math
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType

from casemill_core.diagnosis.answers import answer_alone
from casemill_core.execution.text import MAX_ANSWER_BYTES, storable
from casemill_core.formats.text_format import TextFormat
from casemill_core.problems.packs.manifest import Manifest
from casemill_core.problems.packs.script_state import as_in_a_script
from solvers.batch import Batch, Results
from solvers.errors import BuildError, printable
from solvers.limits import NO_LIMITS, Limits
from solvers.problem import solve_each


class Function:
    """A solver that runs inside this process."""

    keeps_own_limits = False
    start_up_seconds = 0.0

    def __init__(self, manifest: Manifest, module: str, name: str) -> None:
        """Import the module. Raises BuildError."""
        # A package of its own keeps two packs' solver.py apart, and a pack's db.py from ours.
        package = ModuleType(f"casemill_pack_{manifest.version}")
        package.__path__ = [str(manifest.folder)]
        sys.modules[package.__name__] = package
        try:
            with _importing_from(manifest.folder), redirect_stdout(sys.stderr), as_in_a_script():
                loaded = import_module(f"{package.__name__}.{module}")
        except (Exception, SystemExit) as error:
            cause = printable(f"{type(error).__name__}: {error}", 500)
            place = _place(error, manifest.folder)
            raise BuildError(f"{manifest.name}: cannot import {module}: {place}{cause}") from error
        function = getattr(loaded, name, None)
        if not callable(function):
            raise BuildError(f"{manifest.name}: the module {module} has no function {name}")
        if not _takes_one_argument(function):
            raise BuildError(
                f"{manifest.name}: {name} must take one argument, the text of a case. "
                'For a script that reads standard input, use command = "python3 FILE" instead'
            )
        self._function: Callable[[str], object] = function
        self._format = manifest.format

    def prepare(self) -> None:
        """Nothing is left to do, since the module is imported."""

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        head = head_for_function(self._format, batch)
        return solve_each(lambda case: self.answer(head + case), batch, limits, budget)

    def answer(self, case: bytes) -> str:
        # Standard output is for results, so debugging prints must not reach it.
        with redirect_stdout(sys.stderr), as_in_a_script():
            result = self._function(case.decode(errors="replace"))
            text = None if result is None else str(result)
        return answer_of(self._format, text)


def head_for_function(format: TextFormat, batch: Batch) -> bytes:
    """What a function gets above each case: nothing, or the preamble of a one-case file."""
    return next(format.pieces([b"\n"], 1, batch.preamble)) if format.preamble else b""


def answer_of(format: TextFormat, result: str | None) -> str:
    """As if it was printed. Raises TypeError or ValueError for what cannot be an answer."""
    if result is None:
        raise TypeError("the solver returned None; it must return the answer, not print it")
    text = storable(result)
    if len(text) > MAX_ANSWER_BYTES:
        raise ValueError(f"the answer is longer than {MAX_ANSWER_BYTES >> 20} MB")
    return answer_alone(format, text.removesuffix("\n").encode() + b"\n")


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let a module import its neighbours by their plain names, which other packs may use too."""
    before, writes_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    # Cached bytecode would hide an edit that keeps a file's size and second.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes_no_bytecode
        sys.path.remove(str(folder))
        for name in set(sys.modules) - before:
            top = folder / name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "/")
            if file == top.with_suffix(".py") or file.is_relative_to(top):
                del sys.modules[name]


def _takes_one_argument(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind("")
    except TypeError:
        return False
    except ValueError:  # A compiled function may have no signature.
        pass
    return True


def _place(error: BaseException, folder: Path) -> str:
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).is_relative_to(folder):
            return printable(f"{Path(frame.filename).relative_to(folder)}:{frame.lineno}: ")
    return ""
