"""What a package says beyond its tests, whichever format it was read from."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from casemill_core.execution.program import Program, SourceCode
from casemill_core.execution.sources import MAX_SOURCE_BYTES
from casemill_core.file_tree import FileTree
from casemill_core.grading.scores import Scoring
from casemill_core.problems.entries import Entry
from casemill_core.problems.promises import Promise
from solvers.errors import InputTooLargeError
from solvers.limits import Limits


@dataclass(frozen=True, slots=True, kw_only=True)
class Procedure:
    """How a test is run and scored. It is plain data, which a job stores."""

    #: How the package's validators and its interactor are called.
    style: str = "kattis"
    #: The most times that a program is run on one test.
    passes: int = 1
    #: What the program reads and writes in place of its standard streams.
    input_file: str | None = None
    output_file: str | None = None
    scoring: Scoring | None = None

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Procedure:
        scoring = data.get("scoring")
        return cls(**{**data, "scoring": scoring and Scoring.from_data(scoring)})


@dataclass(frozen=True, slots=True)
class TimeRule:
    """The margins of a time limit: above the runs that must pass, and below those that must not."""

    lower_margin: float = 1
    upper_margin: float = 1
    resolution: float = 1
    rounds_up: bool = True

    def limit_for(self, slowest: float) -> float:
        """For a package that states none, from the slowest run that has to pass."""
        steps = slowest * self.lower_margin / self.resolution
        whole = math.ceil(steps) if self.rounds_up else math.floor(steps + 0.5)
        return max(whole, math.ceil(slowest / self.resolution), 1) * self.resolution


class Example(NamedTuple):
    """One of a package's own submissions. It has no `code` if its language is not known."""

    name: str
    path: str
    code: SourceCode | None
    promise: Promise


class InputValidator(NamedTuple):
    """It exits with `valid_code` for a valid input, and has no `code` in an unknown language."""

    path: str
    code: Program | None
    valid_code: int = 42


class InputProbe(NamedTuple):
    """A file that all input validators must accept or, unless it is `valid`, one must refuse."""

    entry: Entry
    valid: bool
    #: By the validator's path.
    arguments: Mapping[str, Sequence[str]]


class OutputProbe(NamedTuple):
    """An `output` for a test, which the output validators must accept only if it is `valid`."""

    entry: Entry
    output: str
    valid: bool


@dataclass(frozen=True, kw_only=True)
class Package(ABC):
    """It only reads: nothing here builds or runs a program. Its methods raise InputError."""

    tree: FileTree
    title: str
    entries: list[Entry]
    remarks: list[str]
    #: `seconds` is None where the package leaves it to `time_rule`.
    limits: Limits
    output_mb: float | None = None
    time_rule: TimeRule = TimeRule()
    procedure: Procedure

    @abstractmethod
    def judging_files(self) -> list[str]:
        """The paths, other than tests, that a copy needs in order to judge as this one does."""

    @abstractmethod
    def validators(self) -> Mapping[str, Program]:
        """By path. All must accept an output; with none, the format's own comparison must."""

    def validator_sources(self) -> list[str | None]:
        """The validators' paths, with None for one that only its own scripts can run."""
        found = self.validators().items()
        return [path if isinstance(code, SourceCode) else None for path, code in found]

    @abstractmethod
    def interactor(self) -> Program | None: ...

    def group_grader(self) -> Program | None:
        """The program that grades a group from the results in it."""
        return None

    @abstractmethod
    def with_includes(self, code: SourceCode) -> SourceCode:
        """A submission with the files that the package adds to all of its language."""

    @abstractmethod
    def examples(self) -> list[Example]: ...

    def stray_promises(self, names: Collection[str]) -> list[str]:
        """A remark on each promise that is for none of the submissions with these names."""
        return []

    @abstractmethod
    def input_validators(self) -> list[InputValidator]: ...

    @abstractmethod
    def input_probes(self) -> list[InputProbe]:
        """The tests, and the files that try the input validators."""

    @abstractmethod
    def output_probes(self) -> list[OutputProbe]: ...


def read_program(tree: FileTree, place: str, paths: Mapping[str, str]) -> dict[str, bytes]:
    """The files of the program at `place`. `paths` has each one's path by its name there."""
    if sum(tree.members[path].size for path in paths.values()) > MAX_SOURCE_BYTES:
        reason = f"a program may have at most {MAX_SOURCE_BYTES >> 20} MB"
        raise InputTooLargeError(reason, file=tree.place(place))
    return {name: read_member(tree, path) for name, path in paths.items()}


def read_member(tree: FileTree, path: str) -> bytes:
    with tree.members[path].open() as stream:
        return stream.read()
