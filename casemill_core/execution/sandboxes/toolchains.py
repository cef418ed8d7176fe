"""Finds a language's compiler or interpreter, and tells its versions apart without starting it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from casemill_core.execution.cache import cached_folder, key_of
from casemill_core.execution.languages import Language
from casemill_core.execution.sandbox import Run, Sandbox
from casemill_core.execution.sandboxes.trusted import TRUSTED
from solvers.errors import BuildError, printable
from solvers.limits import Limits

# What pyenv, asdf, nodenv and rustup look at to choose a version.
_CHOOSING_FILES = (
    ".python-version",
    ".tool-versions",
    ".node-version",
    "rust-toolchain",
    "rust-toolchain.toml",
)
_CHOOSING_VARIABLES = ("_VERSION", "_TOOLCHAIN")


class MissingToolchainError(BuildError):
    """A language's compiler or interpreter is not installed."""


def find_tool(language: Language, tool: str, sandbox: Sandbox) -> Path:
    """Raises MissingToolchainError."""
    if (found := shutil.which(tool, path=sandbox.search_path)) is None:
        where = "PATH" if sandbox.local else "the sandbox's PATH"
        raise MissingToolchainError(
            printable(
                f"{language.title} needs {tool}, which is not on {where}. Install it, "
                "or name another command in the file that CASEMILL_LANGUAGES points to"
            )
        )
    path = Path(found).absolute()
    if tool in language.locate and sandbox.local and is_shim(path):
        return _behind_shim(language, path)
    return path


def identity(path: Path) -> tuple[str, int, int] | None:
    """Changes when the file is replaced or upgraded."""
    try:
        status = path.stat()
    except OSError:
        return None
    return str(path.resolve()), status.st_size, status.st_mtime_ns


def is_shim(path: Path) -> bool:
    """A version manager's stand-in. It hides upgrades, and may add 50 ms to every start."""
    return path.parent.name == "shims" or identity(path.with_name("rustup")) is not None


def _behind_shim(language: Language, shim: Path) -> Path:
    """Ask the shim once, and again only when something that it chooses by has changed."""
    here = Path.cwd()
    rustup = Path(os.environ.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup"))  # noqa: PTH111
    settings = [shim, shim.parent.parent / "version", rustup / "settings.toml"]
    settings += [folder / name for folder in (here, *here.parents) for name in _CHOOSING_FILES]
    variables = sorted(item for item in os.environ.items() if item[0].endswith(_CHOOSING_VARIABLES))

    def ask(folder: Path) -> None:
        run = TRUSTED.run(Run(words=language.locate, folder=here, limits=Limits(seconds=60)))
        if run.reply.stop or run.reply.code:
            raise MissingToolchainError(f"{language.locate[0]} did not name its tool")
        (folder / "tool").symlink_to(os.fsdecode(run.output.strip()))

    key = key_of("shim", language.locate, list(filter(None, map(identity, settings))), variables)
    with suppress(MissingToolchainError, OSError, ValueError):
        held = cached_folder(key, ask, shared=True)
        if (tool := (held.path / "tool").readlink()).is_absolute() and tool.exists():
            return tool
    return shim
