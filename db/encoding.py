"""Results for a database whose encoding lacks some characters, such as LATIN1.

An answer is never changed: one that cannot be stored fails its case. Text that only explains a
result is stored with escapes.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from db.case_rows import Details, TaskResult
from db.database import Database


class _FittedDetails(NamedTuple):
    error: str | None = None
    verdict: str | None = None
    expected: str | None = None
    memory_mb: float | None = None
    stderr: str | None = None
    cpu_seconds: float | None = None
    timing: str | None = None
    score: float | None = None
    feedback: Mapping[str, Any] | None = None


def fitted(database: Database, result: TaskResult) -> TaskResult:
    """The result, with only such text as the database can store."""
    answers = list(result.answers)
    details = {index: _fitted_details(database, each) for index, each in result.details.items()}
    for index in _unstorable(database, answers):
        answers[index] = None
        details[index] = details.get(index, _FittedDetails())._replace(
            error="the answer has characters that the database's encoding lacks; "
            "use a database with the encoding UTF8",
            verdict="runtime-error",
        )
    return result._replace(answers=answers, details=details)


def _escaped(database: Database, value: object) -> object:
    if not isinstance(value, str) or database.can_store(value):
        return value
    return value.encode("ascii", "backslashreplace").decode()


def _fitted_details(database: Database, details: Details) -> _FittedDetails:
    values = (getattr(details, name) for name in _FittedDetails._fields)
    return _FittedDetails._make(_escaped(database, value) for value in values)


def _unstorable(database: Database, answers: Sequence[str | None]) -> list[int]:
    """The indexes. It asks about each distinct character, since there may be many more answers."""
    characters = {character for answer in answers for character in answer or ""}
    lacking = {character for character in characters if not database.can_store(character)}
    return [index for index, answer in enumerate(answers) if not lacking.isdisjoint(answer or "")]
