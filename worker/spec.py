"""A job's spec: all that a worker needs to do any of its stages, as plain data.

It names code by digest, and never by a command or a path. So a row cannot make a worker run
anything but what is installed there, what its own user gave it, or a bundle in the sandbox.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from casemill_core.options import OPTIONS, ROLES, Kind, Options

if TYPE_CHECKING:
    from casemill_core.formats.text_format import TextFormat
    from casemill_core.grading.rules import Rules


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
    """Without a `problem`, the format is inferred by a worker, which fills in `format`."""

    kind: Kind = "solve"
    #: The user's, with the problem's own wherever they chose none.
    options: Options = field(default_factory=Options)
    problem: CodeRef | None = None
    #: As `TextFormat.to_data` gives it. None for a problem whose format is its own code.
    format: Mapping[str, Any] | None = None
    #: A source file or command that solves, or under a check gives the expected answers.
    solver: CodeRef | None = None

    #: The program under test.
    program: CodeRef | None = None
    checker: CodeRef | None = None
    interactor: CodeRef | None = None
    #: What messages call the attached expected answers, and the attached output.
    expected: str | None = None
    output: str | None = None

    #: The bundle that holds the tests of a judging.
    tests: str | None = None
    #: A package's tests are judged by its `validators`, or else by the default one.
    package: bool = False
    validators: tuple[CodeRef, ...] | None = None
    #: Where they are in the package, for the command that a page suggests.
    validator_sources: Sequence[str | None] | None = None
    #: The user's files among those of the `program`, to which a package may add its own.
    own_files: Sequence[str] | None = None
    #: How a test is run and scored, as `Procedure.from_data` takes it.
    procedure: Mapping[str, Any] | None = None
    group_grader: CodeRef | None = None
    #: Of an eval: the `layout`, and how many `problems` there are and were `attempted`. Its `tests`
    #: are the stored problems, and its `program` stands for all its samples.
    dataset: Mapping[str, Any] | None = None
    #: The files of a local eval, which its samples must not read when it is resumed either.
    hidden: Sequence[str] | None = None

    @classmethod
    def from_data(
        cls, data: Mapping[str, Any], time_limit: float | None, memory_limit: float | None
    ) -> Spec:
        """The limits are the job's columns, which a retry can change."""
        limits = {"time_limit": time_limit, "memory_limit": memory_limit}
        values = {**data, "options": Options.stored({**data["options"], **limits})}
        code = ("problem", "group_grader", *ROLES)
        values |= {key: CodeRef.from_data(data[key]) for key in code if key in data}
        if "validators" in data:
            values["validators"] = tuple(map(CodeRef.from_data, data["validators"]))
        return cls(**values)

    def to_data(self) -> dict[str, Any]:
        data = {
            name: _plain(value) for name, value in vars(self).items() if value not in (None, False)
        }
        chosen = self.options.given().items()
        return {**data, "options": {name: value for name, value in chosen if OPTIONS[name].in_spec}}

    @property
    def rules(self) -> Rules:
        from casemill_core.grading.rules import Rules

        return Rules.from_data(self.options.given())

    @property
    def code(self) -> list[CodeRef]:
        return [self.problem, *self.programs] if self.problem else self.programs

    @property
    def programs(self) -> list[CodeRef]:
        """All of its code but the problem."""
        named = filter(None, (self.solver, self.program, self.checker, self.interactor))
        return [*named, *(self.validators or ()), *filter(None, [self.group_grader])]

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


def _plain(value: object) -> object:
    """`asdict` of the whole spec would copy its format and its procedure for every job."""
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return asdict(value) if isinstance(value, CodeRef) else value
