"""A package's YAML files, with each mistake named by its file and key."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from casemill_core.file_tree import FileTree
from solvers.errors import InputError, printable

_MAX_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class YamlMap:
    """A file's top level, or a map within it. `place` is for messages."""

    place: str
    values: Mapping[Any, Any]

    @classmethod
    def read(cls, tree: FileTree, path: str, text: bytes | None = None) -> YamlMap:
        """A file that is missing or empty has no keys. `text` stands in for its content."""
        import yaml

        place = tree.place(path)
        try:
            values = yaml.safe_load(read_small(tree, path) if text is None else text)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            reason = f"is not YAML: {error.problem}"
            hint = "Indent with spaces, and put text that holds a colon in quotes."
            raise InputError(reason, file=place, line=line, hint=hint) from None
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"is not YAML: {reason}", file=place) from None
        if not isinstance(values, dict | None):
            raise InputError("must hold keys with values, as in `name: Hello`", file=place)
        return cls(place, values or {})

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def map(self, key: str) -> YamlMap:
        value = self.values.get(key)
        if not isinstance(value, dict | None):
            raise self.error(key, "must hold keys with values")
        return YamlMap(self.place, value or {})

    def words(self, key: str) -> tuple[str, ...]:
        """A list, or a text that is split at white space."""
        value = self.values.get(key)
        if isinstance(value, list) and all(isinstance(each, str | int | float) for each in value):
            words = tuple(map(str, value))
        elif isinstance(value, str | int | float | None):
            words = () if value is None else tuple(str(value).split())
        else:
            raise self.error(key, "must be text or a list of words")
        if any("\0" in word for word in words):
            raise self.error(key, "holds a NUL character")
        return words

    def number(self, key: str) -> float | None:
        if key not in self:
            return None
        value = self.values[key]
        number = positive(str(value)) if isinstance(value, str | int | float) else None
        if number is None:
            raise self.error(key, "must be a number above 0")
        return number

    def numbers(self, key: str, *counts: int) -> list[float]:
        """Of any sign, and infinite too. There must be one of `counts`, unless there is none."""
        try:
            numbers = [float(word) for word in self.words(key)]
        except ValueError:
            numbers = [math.nan]
        if any(map(math.isnan, numbers)) or len(numbers) not in (0, *counts):
            wanted = " or ".join(("a number", "two numbers")[count - 1] for count in counts)
            raise self.error(key, f"must be {wanted}")
        return numbers

    def choice(self, key: str, *allowed: str) -> str:
        """The first that is allowed is the default."""
        if (word := " ".join(self.words(key)) or allowed[0]) not in allowed:
            raise self.error(key, f"must be {' or '.join(allowed)}")
        return word

    def require_known(self, keys: Collection[str]) -> None:
        for key in map(str, self.values):
            if key not in keys:
                meant = nearest_key(key, keys)
                hint = f"did you mean `{meant}`?" if meant else f"the keys are {', '.join(keys)}"
                raise self.error(key, f"is not a key here; {hint}")

    def error(self, key: str, reason: str) -> InputError:
        return InputError(printable(f"`{key}` {reason}"), file=self.place)


def nearest_key(key: str, keys: Collection[str]) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower(), keys, 1, cutoff=0.7)), None)


def read_small(tree: FileTree, path: str) -> bytes:
    """A file of settings; empty if there is none."""
    if (member := tree.members.get(path)) is None:
        return b""
    with member.open() as stream:
        text = stream.read(_MAX_BYTES + 1)
    if len(text) > _MAX_BYTES:
        raise InputError("is larger than 1 MB, too large for settings", file=tree.place(path))
    return text


def positive(text: str | bytes) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 < number < math.inf else None
