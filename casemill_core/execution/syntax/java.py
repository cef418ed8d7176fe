"""The class names that `javac` and `java` must be told, read from the source."""

import re
from dataclasses import dataclass

from casemill_core.execution.syntax.decoding import C_TOKENS, decoded

_TOKEN = re.compile(r"[\w$]+|\S")
# With one array of strings or, since Java 21, with nothing.
_MAIN = re.compile(r" void main \( ((?:[^,]*\bString\b[^,]*[\[.][^,]*)?)\)")
_TYPE_WORDS = ("class", "interface", "enum", "record")


@dataclass(frozen=True, slots=True)
class JavaClasses:
    """`public` is the class that the file must be named after; `main` is the one to start."""

    public: str | None
    main: str | None


def java_classes(source: bytes) -> JavaClasses:
    text = C_TOKENS.sub(" ", decoded(source))
    package, public = "", None
    # For each `main`: whether it lacks the usual signature, and its class with those around it.
    mains: list[tuple[bool, list[str]]] = []
    # The class that each open brace belongs to, or "" for any other block.
    enclosing: list[str] = []
    statement: list[str] = []
    for token in _TOKEN.findall(text):
        if token == "{":
            name = _declared(statement)
            if name and not enclosing and "public" in statement:
                public = name
            words = f" {' '.join(statement[-50:])}"
            if enclosing and all(enclosing) and (method := _MAIN.search(words)):
                is_usual = "static" in statement and "String" in method[1]
                mains.append((not is_usual, list(enclosing)))
            enclosing.append(name)
        elif token == "}":
            del enclosing[-1:]
        elif token != ";":
            statement.append(token)
            continue
        elif statement[:1] == ["package"]:
            package = "".join(statement[1:]) + "."
        statement = []
    mains.sort(key=lambda m: (m[0], m[1][0] != public, len(m[1]), m[1] != ["Main"]))
    best = mains[0][1] if mains else []
    return JavaClasses(public, package + "$".join(best) if best else None)


def _declared(statement: list[str]) -> str:
    for before, word, name in zip(["", *statement], statement, statement[1:], strict=False):
        if word in _TYPE_WORDS and before != "." and name.replace("$", "_").isidentifier():
            return name
    return ""
