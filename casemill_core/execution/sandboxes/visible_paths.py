"""Which of this machine's paths a sandbox shows, so that a toolchain works and no more."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from casemill_core.execution.languages import languages

# Never a prefix as a whole: it may be a home folder, or a project made a virtual environment.
_PARTS_OF_A_PREFIX = (
    "bin",
    "lib",
    "lib64",
    "libexec",
    "include",
    "conf",
    "pyvenv.cfg",
    "*-linux-*",
)
_MOST_LINKS = 40


def matching(patterns: Iterable[str]) -> list[Path]:
    return [path for each in patterns for path in sorted(Path("/").glob(each.strip("/") or "usr"))]


def needed_by_languages() -> list[Path]:
    return matching(sorted({pattern for each in languages().values() for pattern in each.needs}))


def needed_by(tool: Path) -> list[Path]:
    """The folders of the installation that a compiler or an interpreter belongs to."""
    hops = [tool]
    while hops[-1].is_symlink() and len(hops) < _MOST_LINKS:
        hops.append(Path(os.path.normpath(hops[-1].parent / hops[-1].readlink())))
    real = tool.resolve()
    folders = [hop.parent for hop in (*hops, real) if hop.parent.resolve() == real.parent]
    for settings in (hop.parent.parent / "pyvenv.cfg" for hop in hops):
        with suppress(OSError):
            for line in settings.read_text(errors="replace").splitlines():
                name, _, value = map(str.strip, line.partition("="))
                if name == "home":
                    folders += [settings.parent / "bin", Path(value)]
    paths = [real]
    for prefix in dict.fromkeys(folder.parent for folder in folders if folder.name == "bin"):
        is_go = (prefix / "pkg" / "tool").is_dir()
        parts = (part for pattern in _PARTS_OF_A_PREFIX for part in prefix.glob(pattern))
        paths += [prefix] if is_go else parts
    return paths


def outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(set(paths)):
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return kept


def without(paths: Iterable[Path], hidden: Collection[Path]) -> Iterator[Path]:
    """A folder that holds something hidden gives way to the rest of what it holds.

    No path may have a link in it.
    """
    for path in paths:
        if not any(each.is_relative_to(path) for each in hidden):
            yield path
        elif path not in hidden:
            with suppress(OSError):
                inner = sorted(each for each in path.iterdir() if not each.is_symlink())
                yield from without(inner, hidden)
