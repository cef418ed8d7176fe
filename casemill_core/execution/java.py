"""The class names that `javac` and `java` must be told, read from the source."""

import re
from dataclasses import dataclass

_COMMENTS_AND_LITERALS = re.compile(
    r'''//[^\n]*|/\*.*?(?:\*/|\Z)|""".*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?''',
    re.DOTALL,
)
_TOKEN = re.compile(r"[\w$]+|\S")
_TYPE_WORDS = ("class", "interface", "enum", "record")


@dataclass(frozen=True, slots=True)
class JavaClasses:
    """`public` is the class that the file must be named after; `main` is the one to start."""

    public: str | None
    main: str | None


def java_classes(source: bytes) -> JavaClasses:
    text = _COMMENTS_AND_LITERALS.sub(" ", source.decode("utf-8-sig", "replace"))
    package, public = "", None
    mains: list[list[str]] = []
    # The class that each open brace belongs to, or "" for any other block.
    enclosing: list[str] = []
    statement: list[str] = []
    for token in _TOKEN.findall(text):
        if token == "{":
            name = _declared(statement)
            if name and not enclosing and "public" in statement:
                public = name
            if enclosing and all(enclosing) and " void main ( " in f" {' '.join(statement)}":
                mains.append(list(enclosing))
            enclosing.append(name)
        elif token == "}":
            del enclosing[-1:]
        elif token != ";":
            statement.append(token)
            continue
        elif statement[:1] == ["package"]:
            package = "".join(statement[1:]) + "."
        statement = []
    best = min(mains, key=lambda path: (path[0] != public, len(path), path != ["Main"]), default=[])
    return JavaClasses(public, package + "$".join(best) if best else None)


def _declared(statement: list[str]) -> str:
    for before, word, name in zip(["", *statement], statement, statement[1:], strict=False):
        if word in _TYPE_WORDS and before != "." and name.replace("$", "_").isidentifier():
            return name
    return ""
