"""A record's fields, each checked to be what its layout says."""

import math
from typing import Any, TypeVar, cast

from casemill_core.problems.datasets.json_text import (
    BrokenRecordError,
    LongList,
    LongString,
    chunks_of,
    parsed,
)
from casemill_core.problems.datasets.records import Record

Value = TypeVar("Value", str, bool, list[Any], Record)

_WORDS: dict[type, str] = {
    str: "a string",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}
_MAX_ID_LENGTH = 500


def optional(record: object, key: str, kind: type[Value]) -> Value:
    """An absent or null field is empty. A list may be a LongList, which has no indexes."""
    if not isinstance(record, dict):
        raise BrokenRecordError(f"there must be an object with `{key}`, in {{ }}")
    if (value := record.get(key)) is None:
        return kind()
    if isinstance(value, LongList) and issubclass(kind, list):
        return cast("Value", value)
    value = str(value) if isinstance(value, LongString) else value
    if not isinstance(value, kind):
        raise BrokenRecordError(f"`{key}` must be {_WORDS[kind]}")
    return value


def required(record: Any, key: str, kind: type[Value]) -> Value:
    value = optional(record, key, kind)
    if record.get(key) is None:
        raise BrokenRecordError(f"`{key}` is missing")
    return value


def embedded(record: Record, key: str, kind: type[Value]) -> Value:
    """JSON in a string, or in some copies the value itself. It is taken out of the record."""
    value = record.pop(key, None)
    if isinstance(value, str | LongString):
        value = parsed(value, f"`{key}`") if any(map(bytes.strip, chunks_of(value))) else None
    return optional({key: value}, key, kind)


def strings(record: Record, key: str) -> list[str]:
    values = optional(record, key, list)
    if not all(isinstance(each, str) for each in values):
        raise BrokenRecordError(f"`{key}` must be a list of strings")
    return values


def number(record: Record, key: str) -> float | None:
    if (value := record.get(key)) is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 2**63:
        raise BrokenRecordError(f"`{key}` must be a number that is not negative")
    return float(value)


def function_name(record: Record, key: str) -> str:
    name = optional(record, key, str)
    if name and not name.isidentifier():
        raise BrokenRecordError(f"`{key}` must be the name of a function")
    return name


def id_in(record: Record, key: str) -> str:
    """7, "7" and the 7.0 that a data frame makes of it are the same id."""
    if (value := record.get(key)) is None:
        raise BrokenRecordError(f"`{key}` is missing")
    if isinstance(value, float) and math.isfinite(value) and value == int(value):
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise BrokenRecordError(f"`{key}` must be a string or a whole number")
    if len(text := str(value)) > _MAX_ID_LENGTH or not text.isprintable():
        raise BrokenRecordError(f"`{key}` must be one line of up to {_MAX_ID_LENGTH} characters")
    return text
