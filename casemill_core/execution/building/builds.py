"""Builds a source's files, or a copy of a folder, once for each content and toolchain."""

from __future__ import annotations

import errno
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from casemill_core.execution.building.go_library import build_go
from casemill_core.execution.building.precompiled import Precompiled, precompiled
from casemill_core.execution.building.python_scripts import build_script, may_run_warm
from casemill_core.execution.cache import HeldFolder, cached_folder, key_of
from casemill_core.execution.executable import Executable, Outcome
from casemill_core.execution.languages import PLACEHOLDER, Language, language_named
from casemill_core.execution.sandbox import Sandbox, Warm
from casemill_core.execution.sandboxes.toolchains import find_tool, identity
from casemill_core.execution.sources import SourceFiles, is_source
from casemill_core.execution.syntax.decoding import FOREIGN_BYTE, decoded, with_clean_comments
from casemill_core.execution.syntax.java import java_classes
from casemill_core.execution.text import as_text
from solvers.errors import BuildError, printable
from solvers.limits import Limits

_BUILD_LIMITS = Limits(seconds=1800)
_EXECUTABLE = "program.bin"
_KEPT_BYTES = 64 << 10
_SHOWN_LINES = 30


class CompileError(BuildError):
    """The code does not build. `messages` is the start of what the compiler printed, as text.

    `outcome` is of the compiler's run, if it came to one.
    """

    def __init__(self, summary: str, messages: str = "", outcome: Outcome | None = None) -> None:
        super().__init__(summary, messages)
        self.outcome = outcome
        self.messages = messages or summary

    def __str__(self) -> str:
        lines = self.args[1].expandtabs().splitlines()
        shown = [f"  | {printable(line, 200)}" for line in lines[:_SHOWN_LINES]]
        more = ["  | ..."] if len(lines) > _SHOWN_LINES else []
        return "\n".join([printable(self.args[0]), *shown, *more])


def build_source(
    code: SourceFiles, sandbox: Sandbox, limits: Limits = _BUILD_LIMITS, *, checked: bool = True
) -> Executable:
    """`limits` are the compiler's. Raises BuildError.

    Unless it is to be `checked`, a Python script may show a fault of syntax only when it is run.
    """
    language = language_named(code.language)
    name, files, sources = code.name, code.files, code.sources
    if not sources:
        raise CompileError(f"{name} has no {language.title} source file")
    is_warm = may_run_warm(language, sandbox, files.values())
    if is_warm and len(files) == 1:
        [(file, content)] = files.items()
        script = _buildable_name(file, language), _plain(name, file, content, language)
        program, check = build_script(script, language, sandbox, limits if checked else None)
        if check and check.detail.error:
            raise _refusal(code, program, check, as_text(check.stderr))
        return program
    tools = {tool: find_tool(language, tool, sandbox) for tool in language.tools}
    main_class, has_classes = "", "{class}" in " ".join(language.run)
    renamed = {source: _buildable_name(source, language) for source in sources}
    if has_classes:
        classes = {source: java_classes(files[source]) for source in sources}
        main_class = next((each.main for each in classes.values() if each.main), "")
        for source, each in classes.items():
            if each.public:
                renamed[source] = str(PurePosixPath(renamed[source]).with_stem(each.public))

    def expand(command: Sequence[str], folder: str) -> tuple[str, ...]:
        # Always with a folder in front, so that no file name is taken for an option.
        paths = [f"{folder}/{renamed[source]}" for source in sources]
        values = {
            "main": paths[0],
            "sources": " ".join(paths),
            "program": f"{folder}/{_EXECUTABLE}",
            "folder": folder,
            "class": main_class,
        }
        words: list[str] = []
        for word in (str(tools.get(command[0], command[0])), *command[1:]):
            filled = PLACEHOLDER.sub(lambda found: values[found[1]], word)
            words += paths if word == "{sources}" else [filled]
        return tuple(words)

    def fill(folder: Path) -> None:
        for file, content in files.items():
            is_code = file in sources or is_source(file)
            plain = _plain(name, file, content, language) if is_code else content
            _write(name, folder, renamed.get(file, file), plain)
        if language.build:
            build = Executable(expand(language.build, "."), folder, sandbox)
            header = None
            # Among several files, one could stand in for a standard header.
            if language.precompile and len(files) == 1:
                command = (build.words[0], *language.build[1:])
                header = precompiled(language.precompile, command, toolchain, files[sources[0]])
            _compile(code, language, build, header, limits)
        if has_classes and not main_class:
            raise CompileError(f"{name} has no class with a `main` method")

    toolchain = [identity(path) for path in tools.values()]
    key = key_of(code.digest, sources, language, toolchain, sandbox.isolates)
    held = cached_folder(key, fill)
    words = expand(language.run, "." if sandbox.isolates else str(held.path))
    folder = held.path if sandbox.isolates else Path.cwd()
    return Executable(words, folder, sandbox, held, language.memory, Warm() if is_warm else None)


def build_copy(
    name: str,
    digest: str,
    folder: Path,
    build: Sequence[str],
    sandbox: Sandbox,
    leave_out: Collection[Path] = (),
) -> HeldFolder:
    """Run `build`, if it has words, in a cached copy of a folder whose content has this digest.

    Run the folder's commands as `Program(words, held.path, sandbox, held)`. `leave_out` is for
    what they must not see, such as tests with their answers. Raises BuildError.
    """

    def ignored(parent: str, names: list[str]) -> list[str]:
        return [each for each in names if Path(parent, each) in leave_out]

    def fill(copy: Path) -> None:
        shutil.copytree(folder, copy, symlinks=True, ignore=ignored, dirs_exist_ok=True)
        for path in (copy, *copy.rglob("*")):
            if not path.is_symlink():
                # Uploads lose their modes, so any file may be a script.
                path.chmod(0o755)
        if build:
            run = Executable(tuple(build), copy, sandbox).run_build(_BUILD_LIMITS)
            if run.detail.error:
                summary = f"the build of {name} failed: {Path(build[0]).name} {run.detail.error}"
                raise CompileError(summary, as_text(run.output[:_KEPT_BYTES]))

    tool = shutil.which(build[0], path=sandbox.search_path) if build else None
    hidden = sorted(str(path.relative_to(folder)) for path in leave_out)
    key = key_of(digest, tuple(build), tool and identity(Path(tool)), hidden, sandbox.isolates)
    return cached_folder(key, fill)


def _compile(
    code: SourceFiles,
    language: Language,
    build: Executable,
    header: Precompiled | None,
    limits: Limits,
) -> None:
    """Raises CompileError, with the words of the first try."""
    if header:
        run = build.given(*header.words).run_build(limits, {"header": header.files})
    elif build.sandbox.isolates and language.build[:2] == ("go", "build"):
        run = build_go(build, limits)
    else:
        run = build.run_build(limits)
    if not run.detail.error:
        return
    said = as_text(run.output[:_KEPT_BYTES])
    if run.exit_code and not (language.no_retry and re.match(language.no_retry, said)):
        for flags in language.retry_with:
            if build.given(*flags.split()).run_build(limits).exit_code == 0:
                return
    raise _refusal(code, build, run, said)


def _refusal(code: SourceFiles, compiler: Executable, run: Outcome, said: str) -> CompileError:
    summary = f"{code.name} does not compile: {Path(compiler.words[0]).name} {run.detail.error}"
    return CompileError(summary, "".join(f"note: {why}\n" for why in code.refused) + said, run)


def _plain(name: str, file: str, content: bytes, language: Language) -> bytes:
    """Raises CompileError where the program would print other letters than its author saw."""
    text = with_clean_comments(decoded(content), language.syntax.tokens)
    if (byte := FOREIGN_BYTE.search(text)) and not re.match(language.syntax.any_encoding, text):
        line = text.count("\n", 0, byte.start()) + 1
        reason = f"{file}:{line}: this line is not UTF-8. Save the file as UTF-8"
        raise CompileError(f"{name} does not compile", reason)
    return text.encode(errors="surrogateescape")


def _buildable_name(source: str, language: Language) -> str:
    """Compilers go by the ending, which a source whose language was named may lack."""
    path = PurePosixPath(source)
    name = path.name if source.endswith(language.endings) else path.name + language.endings[0]
    # Go passes over _a.go, a_test.go and a_windows.go.
    is_odd = name.endswith(".go") and "_" in name
    return str(path.with_name(f"x{name}".replace("_", "-") if is_odd else name))


def _write(name: str, folder: Path, file: str, content: bytes) -> None:
    path = folder / file
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as written:
            written.write(content)
    except (FileExistsError, NotADirectoryError):
        raise CompileError(f"{name} has two files that must both be called {file}") from None
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        raise CompileError(f"{name} needs a file whose name is too long") from None
