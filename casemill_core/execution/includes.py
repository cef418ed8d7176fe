"""Finds the local files that a source file includes or imports.

A finder yields relative paths that the source may mean. Those that do not exist are ignored, so
one too many costs nothing.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath


def _c(text: str, _name: str) -> Iterator[str]:
    yield from re.findall(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', text, re.MULTILINE)


def _python(text: str, _name: str) -> Iterator[str]:
    statement = r"(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\([^()]*\)|[^\n;#]*)"
    for package, names in re.findall(statement, text.replace("\\\n", " "), re.MULTILINE):
        dots = len(package) - len(package.lstrip("."))
        above = "../" * (dots - 1)
        for name in ["", *re.findall(r"(?:^|[,(])\s*([\w.]+)", re.sub("#.*", "", names))]:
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
    """Classes that are used and not declared. A bare name may be a variable, so it is no use."""
    declared = re.findall(r"\b(?:class|interface|enum|record)\s+(\w+)", text)
    imported = re.findall(r"\bimport\s+[\w.]+\.(\w+)\s*;", text)
    used = re.findall(r"\b(?:new|extends|implements)\s+([A-Z]\w*)|\b([A-Z]\w+)\.\w", text)
    for name in sorted({made or called for made, called in used} - {*declared, *imported}):
        yield f"{name}.java"


FINDERS: dict[str, Callable[[str, str], Iterator[str]]] = {
    "c": _c,
    "python": _python,
    "rust": _rust,
    "javascript": _javascript,
    "java": _java,
}


def included_by(name: str, content: bytes, finder: str) -> list[str]:
    """The paths that this file may mean, relative to its own folder or to the main file's."""
    if not finder:
        return []
    text = content.decode("utf-8-sig", "surrogateescape")
    paths = FINDERS[finder](text, name)
    return [path for path in dict.fromkeys(paths) if not path.startswith("/") and "\0" not in path]
