"""What a source file says of others: those that it includes, and whether it is a program itself.

A finder yields relative paths that the source may mean, in which `*.go` stands for all such files
of a folder. Those that do not exist are ignored, so one too many costs nothing.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from casemill_core.execution.syntax.decoding import C_TOKENS, PYTHON_TOKENS, decoded

#: Of files that are source code, though no program starts in them.
HEADER_ENDINGS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tcc", ".tpp")
# Far above any real file. A server reads what strangers send.
_MOST_PATHS = 20_000


class Syntax(NamedTuple):
    """What a family of languages has in common."""

    find: Callable[[str, str], Iterator[str]]
    tokens: re.Pattern[str]
    #: What a file holds, outside comments and literals, if it is a program of its own.
    start: str
    #: What a file holds if it may be in another encoding than UTF-8.
    any_encoding: str = "(?!)"
    #: The name of a file, beside the source or above it, whose folder imports start from.
    project: str = ""

    def included_by(self, name: str, content: bytes) -> list[str]:
        """The paths that this file may mean, from its own folder or from the program's."""
        paths = dict.fromkeys(islice(self.find(decoded(content), name), _MOST_PATHS))
        return [path for path in paths if not path.startswith("/") and "\0" not in path]

    def is_program(self, content: bytes) -> bool:
        return bool(re.search(self.start, self.tokens.sub(" ", decoded(content))))


def _c(text: str, _name: str) -> Iterator[str]:
    yield from re.findall(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', text, re.MULTILINE)


def _python(text: str, _name: str) -> Iterator[str]:
    start = r"(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]{1,200})[ \t]+)?"
    statement = start + r"import\b[ \t]*(\([^()]*\)|[^\n;#]*)"
    for package, names in re.findall(statement, text.replace("\\\n", " "), re.MULTILINE):
        dots = len(package) - len(package.lstrip("."))
        above = "../" * (dots - 1)
        for name in ["", *re.findall(r"(?:^|[,(])\s*([\w.]{1,200})", re.sub("#.*", "", names))]:
            parts = [part for part in f"{package}.{name}".split(".") if part]
            for length in range(1, len(parts) + 1):
                module = above + "/".join(parts[:length])
                yield from (f"{module}.py", f"{module}/__init__.py")


def _rust(text: str, name: str) -> Iterator[str]:
    for module in re.findall(r"\bmod\s+(\w+)\s*;", text):
        for folder in (".", PurePosixPath(name).stem):
            yield from (f"{folder}/{module}.rs", f"{folder}/{module}/mod.rs")
    yield from re.findall(r'(?:#\[path\s*=|\binclude(?:_str|_bytes)?!\s*\()\s*"([^"\n]+)"', text)


def _javascript(text: str, _name: str) -> Iterator[str]:
    for module in re.findall(r"""\b(?:require|import|from)[\s(]*['"](\.\.?/[^'"\n]+)['"]""", text):
        yield from (module, f"{module}.js", f"{module}.json", f"{module}/index.js")


def _java(text: str, _name: str) -> Iterator[str]:
    """Any name with a capital may be a class, of this package or of one that is imported."""
    text = C_TOKENS.sub(" ", text)
    package = re.search(r"\bpackage\s+([\w.]+)", text)
    root = "../" * (package[1].count(".") + 1) if package else ""
    imports = re.findall(r"\bimport\s+(?:static\s+)?(?!javax?\.)((?:[a-z]\w*\.)+)", text)
    folders = {"", *(root + each.replace(".", "/") for each in imports)}
    known = re.findall(r"\b(?:(?:class|interface|enum|record)\s+|javax?\.[a-z.]+)(\w+)", text)
    for name in sorted(set(re.findall(r"\b[A-Z]\w*", text)).difference(known)):
        yield from (f"{folder}{name}.java" for folder in sorted(folders))


def _go(text: str, name: str) -> Iterator[str]:
    """An import starts with the module's name, which may have any number of parts."""
    if PurePosixPath(name).name == "main.go":
        yield "*.go"
    for imports in re.findall(r"\bimport\b\s*(\([^()]*\)|[^\n]*)", text):
        for path in re.findall(r'"([\w./-]{1,200})"', imports):
            parts = path.split("/")
            yield from ("/".join([*parts[start:], "*.go"]) for start in range(1, len(parts)))


SYNTAXES = {
    # The compiler passes a literal's bytes on as they are.
    "c": Syntax(_c, C_TOKENS, r"\bmain\s*\(", any_encoding=""),
    "python": Syntax(
        _python,
        PYTHON_TOKENS,
        r"\b(print|input|stdin|stdout)\b",
        any_encoding=r"\A(.*\n)?[ \t]*#.*coding[:=][ \t]*(?!(?i:utf))\w",
    ),
    "rust": Syntax(_rust, C_TOKENS, r"\bfn\s+main\s*\("),
    "javascript": Syntax(_javascript, C_TOKENS, r"\b(console|stdin|stdout)\b"),
    "java": Syntax(_java, C_TOKENS, r"\bvoid\s+main\s*\("),
    "go": Syntax(_go, C_TOKENS, r"\bfunc\s+main\s*\(", project="go.mod"),
}
#: Of a language that names no family.
UNKNOWN = Syntax(lambda *_: iter(()), re.compile("(?!)"), "", any_encoding="")
