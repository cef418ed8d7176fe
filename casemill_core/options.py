"""All that a user can choose for a job.

Flags, HTTP parameters, the client's keywords and the stored spec take their names, types, bounds
and help from the fields of `Options`. The client uses it, so it imports no `solvers`.
"""

import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, Self, get_args

from casemill_core.errors import OptionError

Kind = Literal["solve", "check", "judge", "eval"]
KINDS: tuple[Kind, ...] = get_args(Kind)
#: What a user's program can be to a job.
Role = Literal["program", "solver", "checker", "interactor"]
ROLES: tuple[Role, ...] = get_args(Role)

CHECKER_STYLES = ("testlib", "kattis", "cms")
#: What a program under test gets for a case or a test, unless a limit is given.
PROGRAM_SECONDS = 10.0
MOST_KEY_LENGTH = 255
MOST_TIME_MARGIN = 10

_SECONDS = {"gt": 0, "le": 1_000_000}
_MEGABYTES = {"gt": 0, "le": 2**30}
_BOUND_WORDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_TYPE_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_COMPARED: tuple[Kind, ...] = ("check", "judge", "eval")


class Option(NamedTuple):
    """What the front doors know of one field."""

    #: `tuple` stands for a list of whole numbers, which may be written "1,10".
    type: type
    help: str
    metavar: str | None = None
    #: The kinds of job that take it.
    kinds: tuple[Kind, ...] = KINDS
    #: By `gt`, `ge`, `lt` and `le`.
    bounds: Mapping[str, float] = {}
    choices: tuple[str, ...] = ()
    #: Where it can be given, besides a problem's own files.
    doors: tuple[Literal["command", "http"], ...] = ("command", "http")
    #: False for what a job keeps in a column of its own, or does not keep.
    in_spec: bool = True

    def checked(self, value: Any) -> Any:
        """The value in its one form. Raises ValueError, whose text follows the option's name."""
        if self.type is tuple:
            return tuple(dict.fromkeys(map(self._replace(type=int).checked, _listed(value))))
        if not isinstance(value, (int, float) if self.type is float else self.type):
            raise ValueError(f"must be {_TYPE_WORDS[self.type]}, not {value!r}")
        if self.choices and value not in self.choices:
            raise ValueError(f"must be one of {', '.join(self.choices)}, not {value!r}")
        if not all(getattr(operator, side)(value, bound) for side, bound in self.bounds.items()):
            limits = (f"{_BOUND_WORDS[side]} {bound:,}" for side, bound in self.bounds.items())
            raise ValueError(f"must be {' and '.join(limits)}, not {value}")
        return self.type(value)


def _listed(value: object) -> Iterable[object]:
    if not isinstance(value, str):
        return value if isinstance(value, Iterable) else [value]
    try:
        return [int(word) for word in value.split(",")]
    except ValueError:
        raise ValueError(f"must be whole numbers with commas between, not {value!r}") from None


def _option(type: type, help: str, metavar: str | None = None, **more: Any) -> Any:
    default = False if type is bool else None
    return field(default=default, metadata={"option": Option(type, help, metavar, **more)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """None and False mean that nothing was chosen. Raises OptionError for a value out of bounds."""

    name: str | None = _option(str, "The job's name; by default the file's.", "TEXT", in_spec=False)
    idempotency_key: str | None = _option(
        str, "The same request under this key gives the same job.", "K", in_spec=False
    )
    webhook: str | None = _option(
        str, "Call this URL once the job has ended.", "URL", in_spec=False
    )
    batch: str | None = _option(
        str,
        "Jobs of one owner that share this word run in order, and take their turns as one.",
        doors=("http",),
        in_spec=False,
    )
    language: str | None = _option(
        str, "Of a source file, where its ending does not tell.", "NAME", in_spec=False
    )

    time_limit: float | None = _option(
        float, "Time allowed for each case or test.", "SECONDS", bounds=_SECONDS, in_spec=False
    )
    memory_limit: float | None = _option(
        float, "Memory allowed for each case or test.", "MB", bounds=_MEGABYTES, in_spec=False
    )
    file_time_limit: float | None = _option(
        float, "Time allowed for a whole file.", "SECONDS", kinds=_COMPARED, bounds=_SECONDS
    )
    solver_time_limit: float | None = _option(
        float,
        "Time allowed to the reference solver for each case; 60 by default.",
        "SECONDS",
        kinds=("check",),
        bounds=_SECONDS,
    )
    output_limit: float | None = _option(
        float, "Output allowed for each test.", "MB", bounds=_MEGABYTES, doors=()
    )

    # An error of 1 would accept 0 for any answer, so it is taken for a slip, as 1e6 for 1e-6.
    tolerance: float | None = _option(
        float,
        "Accept numbers within this absolute or relative error, such as 1e-6.",
        "ERROR",
        kinds=_COMPARED,
        bounds={"ge": 0, "lt": 1},
    )
    ignore_case: bool = _option(bool, "Accept yes for YES.", kinds=_COMPARED)
    tokens: bool = _option(bool, "Compare tokens, not lines.", kinds=_COMPARED)
    checker_style: str | None = _option(
        str,
        "How the checker or interactor is called; testlib by default.",
        kinds=_COMPARED,
        choices=CHECKER_STYLES,
    )

    split: bool = _option(
        bool,
        "Send the cases to all slots. Each answer must depend on its own case alone.",
        kinds=("solve",),
    )
    isolate: bool = _option(bool, "Start a process for every case.", kinds=("solve", "check"))
    cases_per_task: int | None = _option(
        int, "Cases in each task; by default chosen by their cost.", "N", bounds={"ge": 1}
    )
    verify: bool = _option(
        bool, "Also run the solver on the whole file, and compare the outputs.", kinds=("solve",)
    )
    stop_early: bool = _option(
        bool, "Skip a program's tests after its first failure.", kinds=("judge",)
    )
    time_margin: float | None = _option(
        float,
        "Let a run go on for so many times its time limit, to see by how much it is too slow.",
        "FACTOR",
        kinds=("judge",),
        bounds={"ge": 1, "le": MOST_TIME_MARGIN},
        doors=("http",),
    )
    all_tests: bool = _option(bool, "Run a sample's tests past its first failure.", kinds=("eval",))
    k: tuple[int, ...] | None = _option(
        tuple, "The pass@k to give; 1 by default.", "1,10", kinds=("eval",), bounds={"ge": 1}
    )
    no_sandbox: bool = _option(
        bool,
        "Run source files unconfined, with your own rights. For a local job.",
        kinds=("judge", "eval"),
        doors=("command",),
    )

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            try:
                vars(self)[name] = OPTIONS[name].checked(value)
            except ValueError as error:
                raise OptionError(name, str(error)) from None
        for name, key in ("idempotency_key", self.idempotency_key), ("batch", self.batch):
            if key is not None and not re.fullmatch(f"[ -~]{{1,{MOST_KEY_LENGTH}}}", key):
                raise OptionError(
                    name, f"must be 1 to {MOST_KEY_LENGTH} printable ASCII characters"
                )

    @classmethod
    def stored(cls, data: Mapping[str, Any]) -> Self:
        """Not checked again: a job stays readable if a bound is narrowed after it was stored."""
        options = cls()
        vars(options).update({k: tuple(v) if isinstance(v, list) else v for k, v in data.items()})
        return options

    def given(self) -> dict[str, Any]:
        """What was chosen, by name."""
        return {k: v for k, v in vars(self).items() if v is not None and v is not False}

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """With a problem's own limits and rules wherever the user chose none."""
        return replace(self, **{**defaults, **self.given()})

    @property
    def splits(self) -> bool:
        """Whether the user vouches that each case can be solved alone."""
        return self.split or self.isolate or self.cases_per_task is not None

    @property
    def test_seconds(self) -> float | None:
        """The limit for a test. It is run whole, so a limit for a file is one for it too."""
        return min(filter(None, (self.time_limit, self.file_time_limit)), default=None)


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}


def names_for(kind: Kind, door: str) -> list[str]:
    return [name for name, each in OPTIONS.items() if kind in each.kinds and door in each.doors]
