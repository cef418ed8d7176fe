"""A standard header, compiled once for all the programs that start by including it.

The second such program has it made by a process of its own, which may outlive the command, and no
program waits for it. That process is given the compiler's command and nothing of any program.
"""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from casemill_core.execution.cache import HeldFolder, cached_folder, existing_folder, key_of
from casemill_core.execution.syntax.decoding import C_TOKENS, decoded

_ROOM = "headers"
# With these set, the header that a program gets may be another.
_SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
# It takes a third of the usual linker's time, which counts once the header costs little.
_FAST_LINKER = "-fuse-ld=gold"


class Precompiled:
    """Add `words` to the build's command, and give it the folder `files` as its last argument."""

    def __init__(self, header: str, held: HeldFolder) -> None:
        self._held = held
        self.files = {name: held.path / name for name in (header, f"{header}.gch")}
        self.words = [_FAST_LINKER, "-isystem"] if (held.path / "linked").exists() else ["-isystem"]


def precompiled(
    header: str, command: Sequence[str], compiler: object, source: bytes
) -> Precompiled | None:
    """`command` is a language's `build`, with its tool's path. `compiler` identifies that tool."""
    code = C_TOKENS.sub(lambda token: " " if token["comment"] else token[0], decoded(source))
    starts_with_it = re.match(rf'\s*#[ \t]*include[ \t]*[<"]{re.escape(header)}[>"]', code)
    if not starts_with_it or any(map(os.environ.get, _SEARCH_VARIABLES)):
        return None
    key = key_of(header, command, compiler)
    if held := existing_folder(key, _ROOM):
        return Precompiled(header, held) if (held.path / f"{header}.gch").exists() else None
    program = key_of(source)
    first = cached_folder(key_of(key), lambda new: (new / program).touch(), _ROOM, shared=True)
    if not (first.path / program).exists():
        _start_maker(key, header, command)
    return None


def _start_maker(key: str, header: str, command: Sequence[str]) -> None:
    """The shell ends at once, so the maker is no child of this process."""
    words = ["/bin/sh", "-c", '"$@" &', "sh", sys.executable, "-P", "-m", __name__]
    subprocess.run(
        [*words, key, header, *command],
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[3])},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        check=False,
    )


def _make(key: str, header: str, *command: str) -> None:
    """What the compiler refuses is left out of the folder, and so is not tried again."""

    def fill(folder: Path) -> None:
        def build(source: str, text: str, made: str, flag: str) -> None:
            (folder / source).write_text(text)
            values = {"{sources}": source, "{main}": source, "{program}": made}
            words = [values.get(word, word) for word in (*command, flag)]
            if subprocess.run(words, cwd=folder, check=False).returncode < 0:
                sys.exit("the compiler was killed")

        build("all.hpp", f"#include <{header}>\n", "all.gch", "-c")
        build("empty.cpp", "int main() {}\n", "linked", _FAST_LINKER)
        (folder / header).parent.mkdir(parents=True, exist_ok=True)
        # The compiler looks here when a program includes the header again.
        (folder / header).write_text(f"#include_next <{header}>\n")
        if (folder / "all.gch").exists():
            (folder / "all.gch").rename(folder / f"{header}.gch")

    cached_folder(key, fill, _ROOM, shared=True)


if __name__ == "__main__":
    _make(*sys.argv[1:])
