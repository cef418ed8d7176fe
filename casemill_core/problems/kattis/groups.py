"""The groups of a scored package, by the current format's keys or by the legacy ones."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from casemill_core.file_tree import FileTree
from casemill_core.grading.scores import AGGREGATIONS, ROOT, Group, Scoring
from casemill_core.problems.entries import Entry
from casemill_core.problems.kattis.data import LEGACY_KEYS, SCORE_KEYS, Data
from casemill_core.problems.kattis.metadata import Metadata
from casemill_core.problems.yaml_file import YamlMap
from solvers.errors import InputError

_SECRET, _SAMPLE = "secret", "sample"
_SECRET_SCORE = 100
# What drafts of the current format called its keys, under `scoring`.
_DRAFT_KEYS = {
    "score": "max_score",
    "max_score": "max_score",
    "aggregation": "score_aggregation",
    "require_pass": "require_pass",
    "require-pass": "require_pass",
}
_GRADER_FLAGS = (
    *AGGREGATIONS,
    *("worst_error", "no_errors", "first_error", "always_accept"),
    *("ignore_sample", "accept_if_any_accepted"),
)


def read_groups(
    tree: FileTree, data: Data, metadata: Metadata, entries: Sequence[Entry]
) -> tuple[Scoring | None, list[Entry]]:
    """The scoring, if the problem has any, and the tests with their groups. Raises InputError."""
    settings = {_name(folder): each for folder, each in data.groups().items()}
    if not metadata.scored:
        for each in settings.values():
            if key := next(filter(each.__contains__, (*SCORE_KEYS, "scoring")), None):
                raise each.error(key, "gives scores, but problem.yaml lacks `type: scoring`")
        return None, list(entries)
    folders = [_name(entry.file.rpartition("/")[0]) for entry in entries]
    used = dict.fromkeys(outer for folder in folders for outer in reversed(_outwards(folder)))
    for name in sorted(settings.keys() - used):
        if name.startswith(f"{_SECRET}/"):
            raise InputError("is a group, but holds no *.in file", file=tree.place(f"data/{name}"))
    if metadata.legacy or any(key in each for each in settings.values() for key in LEGACY_KEYS):
        groups = {name: _legacy_group(data, name) for name in used}
        if not metadata.custom_scores:
            _bound(groups, Counter(folders))
        scoring = Scoring(groups, "legacy", lower_is_better=metadata.lower_is_better)
    else:
        if _SECRET not in used:
            raise InputError("is scored, but has no test in data/secret", file=tree.name)
        tops = (ROOT, _SAMPLE, _SECRET)
        names = [n for n in used if n in tops or (n in settings and n.startswith(_SECRET))]
        folders = [next(filter(names.__contains__, _outwards(folder))) for folder in folders]
        scoring = Scoring(_groups(tree, names, settings, Counter(folders)), "kattis")
    return scoring, [e._replace(group=name) for e, name in zip(entries, folders, strict=True)]


def _name(folder: str) -> str:
    return folder.partition("/")[2]


def _outwards(name: str) -> list[str]:
    return [name, *_outwards(name.rpartition("/")[0])] if name else [ROOT]


def _groups(
    tree: FileTree, names: list[str], settings: Mapping[str, YamlMap], tests: Mapping[str, int]
) -> dict[str, Group]:
    groups = {_SAMPLE: Group(name=_SAMPLE, aggregation="pass-fail", max_score=0)}
    for name in names:
        if name.startswith(_SECRET):
            own = settings.get(name) or YamlMap(tree.place(f"data/{name}"), {})
            parent = next(filter(names.__contains__, _outwards(name)[1:]))
            if tests[parent]:
                reason = f"is a group, but data/{parent} also has tests that are in none"
                raise InputError(reason, file=tree.place(f"data/{name}"))
            groups[name] = _group(name, parent, _undrafted(own), tests[name], groups)
    return {ROOT: Group(name=ROOT, max_score=groups[_SECRET].max_score), **groups}


def _undrafted(settings: YamlMap) -> YamlMap:
    draft = settings.map("scoring")
    draft.require_known(_DRAFT_KEYS)
    renamed = {_DRAFT_KEYS[key]: value for key, value in draft.values.items()}
    return YamlMap(settings.place, {**renamed, **settings.values})


def _group(name: str, parent: str, own: YamlMap, tests: int, earlier: Mapping[str, Group]) -> Group:
    usual = "sum" if name == _SECRET else "pass-fail"
    modes = dict.fromkeys((usual, "pass-fail", "sum", "min"))
    aggregation = own.choice("score_aggregation", *modes)
    most: float | None = None
    if own.values.get("max_score") != "unbounded":
        most = next(iter(own.numbers("max_score", 1)), _SECRET_SCORE if name == _SECRET else None)
    if most is not None and not 0 <= most < math.inf:
        raise own.error("max_score", "must be unbounded, or a number that is not negative")
    is_bounded = name != _SECRET and earlier[parent].max_score is not None
    if most is None and (aggregation == "pass-fail" or is_bounded):
        raise own.error("max_score", "must be a number, unless secret and this group are unbounded")
    requires = tuple(each.rstrip("/") for each in own.words("require_pass"))
    if unknown := [each for each in requires if each not in earlier or each == _SECRET]:
        raise own.error("require_pass", f"names {unknown[0]}, which is no earlier group")
    return Group(
        name=name,
        parent=parent,
        aggregation=aggregation,
        max_score=most,
        points=most / tests if most and tests and aggregation == "sum" else most,
        requires=requires,
    )


def _legacy_group(data: Data, name: str) -> Group:
    def giving(key: str) -> YamlMap:
        return data.nearest(f"data/{name}/" if name else "data/", key)[0]

    def score(key: str, default: float) -> float:
        [number] = giving(key).numbers(key, 1) or [default]
        if math.isinf(number):
            raise giving(key).error(key, "must be finite")
        return number

    flags = giving("grader_flags").words("grader_flags")
    aggregation = next((flag for flag in reversed(flags) if flag in AGGREGATIONS), "sum")
    if giving("grading").choice("grading", "default", "custom") == "custom":
        aggregation = "custom"
    elif unknown := [flag for flag in flags if flag not in _GRADER_FLAGS]:
        reason = f"holds {unknown[0]}, but the default grader knows {', '.join(_GRADER_FLAGS)}"
        raise giving("grader_flags").error("grader_flags", reason)
    low, high = giving("range").numbers("range", 2) or (-math.inf, math.inf)
    return Group(
        name=name,
        parent=name.rpartition("/")[0],
        aggregation=aggregation,
        min_score=low if math.isfinite(low) else None,
        max_score=high if math.isfinite(high) else None,
        points=score("accept_score", 1),
        reject_score=score("reject_score", 0),
        stops_at_failure=giving("on_reject").choice("on_reject", "break", "continue") == "break",
        grader_flags=flags,
    )


def _bound(groups: dict[str, Group], tests: Mapping[str, int]) -> None:
    """Lower each group's maximum to what it scores when all is accepted, where that is known."""
    for name, group in reversed(list(groups.items())):
        inner = [g.max_score for g in groups.values() if g.parent == name and g.name != ROOT]
        if name == ROOT and "ignore_sample" in group.grader_flags:
            inner = inner[-1:]
        parts = [each for each in (*[group.points] * tests[name], *inner) if each is not None]
        if group.aggregation != "custom" and None not in inner:
            full = round(AGGREGATIONS[group.aggregation](parts), 6)
            if group.max_score is None or full < group.max_score:
                groups[name] = replace(group, max_score=full)
