"""What a package's problem.yaml says about judging."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from casemill_core.file_tree import FileTree
from casemill_core.problems.kattis.yaml_file import YamlMap, positive, read_small
from solvers.errors import InputError, ProblemError, printable
from solvers.limits import Limits

FILE_NAME = "problem.yaml"
#: Where problemtools and DOMjudge keep a time limit, which the legacy format has no key for.
TIME_LIMIT_FILES = (".timelimit", "domjudge-problem.ini")

# The format calls these typical of judges.
_DEFAULT_MEMORY_MB = 2048
_UNSUPPORTED = {
    "interactive": "an interactive problem",
    "scoring": "a scored problem",
    "score": "a scored problem",
    "multi-pass": "a multi-pass problem",
    "submit-answer": "a submit-answer problem",
}
_CONSTANT = re.compile(rb"\{\{([\w.]+)\}\}")


@dataclass(frozen=True, slots=True)
class TimeRule:
    """How a time limit follows from the slowest run that has to pass."""

    multiplier: float
    resolution: float
    rounds_up: bool

    def limit_for(self, slowest: float) -> float:
        steps = slowest * self.multiplier / self.resolution
        whole = math.ceil(steps) if self.rounds_up else math.floor(steps + 0.5)
        return max(whole, math.ceil(slowest / self.resolution), 1) * self.resolution


@dataclass(frozen=True, slots=True, kw_only=True)
class Metadata:
    """`limits.seconds` is None where the package leaves it to `time_rule`."""

    title: str
    legacy: bool
    limits: Limits
    output_mb: float | None
    time_rule: TimeRule
    #: Whether a legacy package asks for its own output validators.
    custom_validation: bool
    validator_flags: tuple[str, ...]
    constants: Mapping[bytes, bytes]

    def with_constants(self, text: bytes) -> bytes:
        return _CONSTANT.sub(lambda found: self.constants.get(found[1], found[0]), text)


def read_metadata(tree: FileTree) -> Metadata:
    """Raises InputError, or ProblemError for a kind of problem that cannot be judged."""
    file = YamlMap.read(tree, FILE_NAME)
    validation = file.words("validation")
    kinds = [_UNSUPPORTED[w] for w in (*file.words("type"), *validation) if w in _UNSUPPORTED]
    if kinds:
        what = " and ".join(dict.fromkeys(kinds))
        raise ProblemError(
            printable(f"{tree.name} is {what}; only pass-fail problems with one run can be judged")
        )
    if not set(validation) <= {"default", "custom"}:
        raise file.error("validation", "must be default or custom")
    legacy = "".join(file.words("problem_format_version") or "legacy").startswith("legacy")
    limits = file.map("limits")
    if legacy:
        rule = TimeRule(limits.number("time_multiplier") or 5, 1, rounds_up=False)
    else:
        multiplier = limits.map("time_multipliers").number("ac_to_time_limit")
        rule = TimeRule(multiplier or 2, limits.number("time_resolution") or 1, rounds_up=True)
    return Metadata(
        title=_title(file.values.get("name")),
        legacy=legacy,
        limits=Limits(
            limits.number("time_limit") or _time_limit_beside(tree),
            limits.number("memory") or _DEFAULT_MEMORY_MB,
        ),
        output_mb=limits.number("output"),
        time_rule=rule,
        custom_validation="custom" in validation,
        validator_flags=file.words("validator_flags"),
        constants=_constants(file.map("constants")),
    )


def _title(name: object) -> str:
    if isinstance(name, dict):
        name = name.get("en") or next(iter(name.values()), "")
    return printable(name, 200) if isinstance(name, str) else ""


def _time_limit_beside(tree: FileTree) -> float | None:
    plain, ini = TIME_LIMIT_FILES
    setting = re.search(rb"(?m)^[ \t]*timelimit[ \t]*=(.*)", read_small(tree, ini))
    for path, text in (plain, read_small(tree, plain)), (ini, setting[1] if setting else b""):
        if text := text.strip().strip(b"'\""):
            if (seconds := positive(text)) is None:
                raise InputError("the time limit must be a number above 0", file=tree.place(path))
            return seconds
    return None


def _constants(table: YamlMap) -> dict[bytes, bytes]:
    found = {}
    for name, value in table.values.items():
        variants = value if isinstance(value, dict) else {"value": value}
        for variant, each in variants.items():
            if not isinstance(each, str | int | float):
                raise table.error(f"constants: {name}", "must be a number or text")
            found[f"{name}.{variant}"] = str(each)
        if "value" in variants:
            found[str(name)] = str(variants["value"])
    return {k.encode(errors="replace"): v.encode(errors="replace") for k, v in found.items()}
