"""A job's spec: all that a worker needs to do any of its stages, as versioned plain data.

It names code by digest, and never by a command or a path. So a row cannot make a worker run
anything but what is installed there, what its own user gave it, or a bundle in the sandbox.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from casemill_core.solver import Cost

if TYPE_CHECKING:
    from casemill_core.formats.text_format import TextFormat

VERSION = 1
_VERSION_KEY = "spec_version"
_CODE_FIELDS = ("problem", "solver", "program", "checker")

Kind = Literal["solve", "check", "judge"]


@dataclass(frozen=True, slots=True)
class CodeRef:
    """A problem, a source file or a command. A problem's `digest` is its version.

    With a `bundle`, the code is stored, and can travel to workers that have a sandbox. A pack
    or a program with its own scripts has no one `language`, so it lists those that it `needs`.
    """

    name: str
    digest: str
    language: str | None = None
    bundle: str | None = None
    needs: tuple[str, ...] = ()

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> CodeRef:
        return cls(**{**data, "needs": tuple(data.get("needs", ()))})

    @property
    def languages(self) -> frozenset[str]:
        return frozenset(filter(None, (self.language, *self.needs)))


@dataclass(frozen=True, kw_only=True)
class Spec:
    """Without a `problem`, the format is inferred by the split stage, which fills in `format`."""

    kind: Kind = "solve"
    problem: CodeRef | None = None
    #: As `TextFormat.to_data` gives it. None for a problem whose format is its own code.
    format: Mapping[str, Any] | None = None
    #: A source file or command that solves, or under a check gives the expected answers.
    solver: CodeRef | None = None
    #: What a solver that shares its process takes. None means a process per case.
    cost: Cost | None = None
    cases_per_task: int | None = None
    isolate: bool = False
    verify: bool = False

    #: The program under test.
    program: CodeRef | None = None
    checker: CodeRef | None = None
    #: As `Rules.to_data` gives them.
    rules: Mapping[str, Any] = field(default_factory=dict)
    #: What messages call the attached expected answers, and the attached output.
    expected: str | None = None
    output: str | None = None
    file_time_limit: float | None = None
    solver_time_limit: float | None = None

    #: The bundle that holds the tests of a judging.
    tests: str | None = None
    stop_early: bool = False
    #: A Kattis package's tests are judged by its `validators`, or else by the default one.
    package: bool = False
    validators: tuple[CodeRef, ...] | None = None
    #: In MB.
    output_limit: float | None = None

    @classmethod
    def from_data(cls, data: Mapping[str, Any], kind: str, problem: str, version: str) -> Spec:
        """The other arguments are the job's columns, which were all that schema 0001 had."""
        if _VERSION_KEY not in data:
            format = data if data.get("kind") == "pack" else None
            old_kind: Kind = "check" if kind == "check" else "solve"
            return cls(kind=old_kind, problem=CodeRef(problem, version), format=format)
        values = {name: value for name, value in data.items() if name != _VERSION_KEY}
        values |= {name: CodeRef.from_data(data[name]) for name in _CODE_FIELDS if name in data}
        if "validators" in data:
            values["validators"] = tuple(map(CodeRef.from_data, data["validators"]))
        if "cost" in data:
            values["cost"] = Cost(*data["cost"])
        return cls(**values)

    def to_data(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value not in (None, False)}
        return {_VERSION_KEY: VERSION, **given}

    @property
    def code(self) -> list[CodeRef]:
        return [self.problem, *self.programs] if self.problem else self.programs

    @property
    def programs(self) -> list[CodeRef]:
        """All of its code but the problem."""
        named = filter(None, (self.solver, self.program, self.checker))
        return [*named, *(self.validators or ())]

    @property
    def is_uploaded(self) -> bool:
        """True if it has stored code, and none that is only on its user's disk."""
        return any(ref.bundle for ref in self.code) and all(ref.bundle for ref in self.programs)

    @property
    def bundles(self) -> list[str]:
        return list(filter(None, [self.tests, *(ref.bundle for ref in self.code)]))

    def text_format(self) -> TextFormat | None:
        if self.format is None:
            return None
        from casemill_core.formats.text_format import TextFormat

        return TextFormat.from_data(self.format)


def is_current(data: Mapping[str, Any]) -> bool:
    """False for a job from schema 0001."""
    return _VERSION_KEY in data
