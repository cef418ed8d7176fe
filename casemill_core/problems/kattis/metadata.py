"""What a package's problem.yaml says about judging."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from casemill_core.file_tree import FileTree
from casemill_core.problems.package import TimeRule
from casemill_core.problems.yaml_file import YamlMap, nearest_key, positive, read_small
from solvers.errors import InputError, printable
from solvers.limits import Limits

FILE_NAME = "problem.yaml"
#: Where problemtools and DOMjudge keep a time limit, which the legacy format has no key for.
TIME_LIMIT_FILES = (".timelimit", "domjudge-problem.ini")

# The format calls this typical of judges.
_DEFAULT_MEMORY_MB = 2048
# Packages in use mix the keys of the format's versions, so each is taken in all of them.
_JUDGING_KEYS = (
    *("problem_format_version", "type", "limits", "constants", "languages", "allow_file_writing"),
    *("validation", "validator_flags", "output_validator_flags", "grading", "scoring"),
)
_OTHER_KEYS = (
    *("name", "uuid", "version", "author", "credits", "source", "source_url", "license"),
    *("rights_owner", "embargo_until", "keywords"),
)
_LIMIT_KEYS = (
    *("time_limit", "time_multipliers", "time_resolution", "time_multiplier", "time_safety_margin"),
    *("memory", "output", "code", "compilation_time", "compilation_memory", "validation_passes"),
    *("validation_time", "validation_memory", "validation_output"),
    *("generator_time", "visualizer_time"),  # BAPCtools adds these.
)
_TYPES = ("pass-fail", "scoring", "interactive", "multi-pass")
_VALIDATIONS = ("default", "custom", "score", "interactive", "multi-pass")
# As in `name: Sorting: Part 2`, which is not YAML, but has no bearing on any verdict.
_BARE_NAME = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?name: +(\w[^#:\n]*: [^\r\n]*)")
_CONSTANT = re.compile(rb"\{\{([\w.]+)\}\}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Metadata:
    title: str
    legacy: bool
    limits: Limits
    output_mb: float | None
    time_rule: TimeRule
    interactive: bool
    passes: int
    scored: bool
    lower_is_better: bool
    #: Whether it must have its own output validator, and whether a legacy one's gives scores.
    custom_validation: bool
    custom_scores: bool
    validator_flags: tuple[str, ...]
    constants: Mapping[bytes, bytes]
    remarks: list[str]

    def with_constants(self, text: bytes) -> bytes:
        return _CONSTANT.sub(lambda found: self.constants.get(found[1], found[0]), text)


def read_metadata(tree: FileTree) -> Metadata:
    """Raises InputError."""
    text, is_mended = _BARE_NAME.subn(_quoted, read_small(tree, FILE_NAME))
    file = YamlMap.read(tree, FILE_NAME, text)
    remarks = _unknown_keys(file)
    if is_mended:
        remarks.append(str(file.error("name", "holds a colon, so other tools need it in quotes")))
    kinds = {*_kinds(file, "type", _TYPES), *_kinds(file, "validation", _VALIDATIONS)}
    legacy = "".join(file.words("problem_format_version") or "legacy").startswith("legacy")
    limits, grading = file.map("limits"), file.map("grading" if "grading" in file else "scoring")
    limits.require_known(_LIMIT_KEYS)
    grading.require_known(("objective", "show_test_data_groups"))
    return Metadata(
        title=_title(file.values.get("name")),
        legacy=legacy,
        limits=Limits(
            limits.number("time_limit") or _time_limit_beside(tree),
            limits.number("memory") or _DEFAULT_MEMORY_MB,
        ),
        output_mb=limits.number("output"),
        time_rule=_time_rule(limits, legacy),
        interactive="interactive" in kinds,
        passes=max(int(limits.number("validation_passes") or 2), 2) if "multi-pass" in kinds else 1,
        scored=not kinds.isdisjoint({"scoring", "score"}),
        lower_is_better=grading.choice("objective", "max", "min") == "min",
        custom_validation=not kinds.isdisjoint({"custom", "interactive", "multi-pass"}),
        custom_scores="score" in kinds,
        validator_flags=file.words("validator_flags") or file.words("output_validator_flags"),
        constants=_constants(file.map("constants")),
        remarks=remarks,
    )


def _quoted(name: re.Match[bytes]) -> bytes:
    return b"name: '%s'" % name[1].replace(b"'", b"''")


def _unknown_keys(file: YamlMap) -> list[str]:
    """One that may be meant to decide a verdict is an error. The others get remarks."""
    remarks = []
    for key in map(str, file.values):
        meant = nearest_key(key, (*_JUDGING_KEYS, *_OTHER_KEYS, *_LIMIT_KEYS))
        if meant in _LIMIT_KEYS:
            raise file.error(key, f"is not a key here; did you mean `{meant}` under `limits`?")
        if meant != key and meant in _JUDGING_KEYS:
            raise file.error(key, f"is not a key here; did you mean `{meant}`?")
        if meant != key:
            remarks.append(str(file.error(key, "is not a key of the format, and is not read")))
    return remarks


def _kinds(file: YamlMap, key: str, known: tuple[str, ...]) -> tuple[str, ...]:
    for word in (words := file.words(key)):
        if word == "submit-answer":
            raise file.error(key, "is submit-answer, which has no program to judge")
        if word not in known:
            raise file.error(key, f"holds {word}, but may hold only {', '.join(known)}")
    return words


def _time_rule(limits: YamlMap, legacy: bool) -> TimeRule:
    margins = limits.map("time_multipliers")
    margins.require_known(("ac_to_time_limit", "time_limit_to_tle"))
    lower = margins.number("ac_to_time_limit") or limits.number("time_multiplier")
    upper = margins.number("time_limit_to_tle") or limits.number("time_safety_margin")
    usual_lower, usual_upper = (5, 2) if legacy else (2, 1.5)
    resolution = limits.number("time_resolution") or 1
    return TimeRule(lower or usual_lower, max(upper or usual_upper, 1), resolution, not legacy)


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
