"""Finding a problem: built in, a pack in a folder, or an installed plug-in.

Everything past the built-in problems is imported on demand, because `solve` pays for each import.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from solvers.builtin import builtin, builtin_names
from solvers.errors import ProblemError, SolversError, printable
from solvers.problem import Problem

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint
    from pathlib import Path

ENTRY_POINT_GROUP = "casemill.problems"

OnError = Callable[[SolversError], None]


def get_problem(name: str, packs_folder: Path | None = None) -> Problem:
    """The problem registered under `name`. A name is never taken for a path."""
    if name in builtin_names():
        return builtin(name)
    known = list(builtin_names())
    broken: list[SolversError] = []
    for pack in _packs(packs_folder, broken.append):
        if pack.name == name:
            return pack
        known.append(pack.name)
    for entry in _entry_points():
        if entry.name == name:
            return _plug_in(entry)
        known.append(entry.name)
    raise _unknown(name, known, broken)


def is_installed(name: str, packs_folder: Path | None = None) -> bool:
    """Whether `get_problem` knows the name. Nothing is loaded, so a broken plug-in counts."""
    return (
        name in builtin_names()
        or any(pack.name == name for pack in _packs(packs_folder, lambda error: None))
        or any(entry.name == name for entry in _entry_points())
    )


def all_problems(
    packs_folder: Path | None = None, on_error: OnError | None = None
) -> list[Problem]:
    """Every problem that `get_problem` can give. A broken one goes to `on_error` and is skipped."""
    report = on_error or (lambda error: None)
    problems: dict[str, Problem] = {name: builtin(name) for name in builtin_names()}

    def add(problem: Problem, kind: str) -> None:
        if problems.setdefault(problem.name, problem) is not problem:
            report(ProblemError(f"{kind} is ignored: the name {problem.name} is already taken"))

    for pack in _packs(packs_folder, report):
        add(pack, "a pack")
    for entry in _entry_points():
        try:
            add(_plug_in(entry), "a plug-in")
        except SolversError as error:
            report(error)
    return list(problems.values())


def load_pack(folder: Path) -> Problem:
    """The pack in `folder`. Nothing is built or run until it is needed."""
    from casemill_core.problems.packs.pack import Pack

    return Pack(folder)


def _packs(folder: Path | None, on_error: OnError) -> Iterator[Problem]:
    if folder is None:
        return
    try:
        children = [folder] if (folder / "problem.toml").exists() else sorted(folder.iterdir())
    except OSError as error:
        reason = f"cannot read the folder of packs {printable(str(folder))}: {error.strerror}"
        on_error(ProblemError(f"{reason}. Check CASEMILL_PROBLEMS"))
        return
    for child in children:
        try:
            if (child / "problem.toml").is_file():
                yield load_pack(child)
        except SolversError as error:
            on_error(error)
        except OSError as error:
            on_error(ProblemError(f"cannot read {printable(str(child))}: {error.strerror}"))


def _entry_points() -> list[EntryPoint]:
    from importlib.metadata import entry_points

    return sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name)


def _plug_in(entry: EntryPoint) -> Problem:
    try:
        problem = entry.load()()
    except Exception as error:
        cause = printable(f"{type(error).__name__}: {error}", 300)
        raise ProblemError(
            f"the plug-in {entry.name} ({entry.value}) cannot be loaded: {cause}"
        ) from error
    if not isinstance(problem, Problem):
        raise ProblemError(
            f"the plug-in {entry.name} ({entry.value}) must be a subclass of solvers.Problem"
        )
    # Jobs find their problem again by this name, so the registered one wins.
    problem.name = entry.name
    if not problem.version:
        problem.version = entry.dist.version if entry.dist else "0"
    return problem


def _unknown(name: str, known: list[str], broken: list[SolversError]) -> ProblemError:
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    guess = f" Did you mean {close[0]}?" if close else ""
    lines = [
        f"there is no problem named '{printable(name, 80)}'.{guess}",
        f"  Known problems: {', '.join(dict.fromkeys(known))}",
        "  On the command line it may also be a source file, or a pack's folder, as in ./my-pack",
        *(f"  A pack could not be loaded: {error}" for error in broken),
    ]
    return ProblemError("\n".join(lines))
