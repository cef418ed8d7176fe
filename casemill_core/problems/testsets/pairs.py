"""Finds the tests in a folder or zip: each input, and the answer file that goes with it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from casemill_core.file_tree import FileTree, Hazard
from casemill_core.problems.testsets import names
from casemill_core.problems.testsets.names import Role
from solvers.errors import InputError

_LISTED_NAMES = 5

Keys = Callable[[str], Iterable[Hashable]]


@dataclass(frozen=True, slots=True)
class Pairs:
    """`answers` has every input, in natural order. `remarks` tell of what was passed over."""

    answers: dict[str, str | None]
    remarks: list[str]

    @property
    def unanswered(self) -> list[str]:
        return [path for path, answer in self.answers.items() if answer is None]


def find_pairs(tree: FileTree) -> Pairs:
    """Raises InputError if there is no input, or if a zip gives one an unsafe name."""
    roles = {path: names.role(path) for path in tree.members if not names.is_litter(path)}
    candidates = [path for path, role in roles.items() if role is Role.ANSWER]
    inputs = sorted(_inputs(roles), key=names.natural)
    matcher = _Matcher(inputs, candidates)
    matcher.beside((".ans", ".out", ".ANS", ".OUT"))
    matcher.by(_same_folder)
    matcher.by(_twin_folders)
    guessed = matcher.by(_any_sibling, _apart_from(inputs))
    remarks = _omissions(tree, set(matcher.found.values()))
    if not inputs:
        raise InputError(
            "holds no *.in file, nor any test named like input1.txt, in_1.txt or 01",
            file=tree.name,
            hint="\n  ".join(remarks) or None,
        )

    def remark(what: str, paths: Iterable[str]) -> None:
        if listed := listing(paths):
            remarks.append(f"{tree.name}: {what}: {listed}")

    remark("answers are taken from", {f"{_folder(matcher.found[path])}/" for path in guessed})
    answers = {path: matcher.found.get(path) for path in inputs}
    remark("no input goes with", matcher.strays())
    others = (path for path, role in roles.items() if role is Role.INPUT and path not in answers)
    remark("only its *.in files are inputs, so these are left out", others)
    return Pairs(answers, remarks)


def find_elsewhere(inputs: Sequence[str], tree: FileTree, endings: Sequence[str]) -> dict[str, str]:
    """The partners of `inputs` in another folder, which has only answers or outputs."""
    matcher = _Matcher(inputs, [p for p in tree.members if names.role(p) is Role.ANSWER])
    matcher.beside(endings)
    matcher.by(_same_folder)
    matcher.by(_without_role_folders)
    return matcher.found


def listing(paths: Iterable[str], most: int = _LISTED_NAMES) -> str:
    """The first few names, and how many more there are."""
    ordered = sorted(paths, key=names.natural)
    more = len(ordered) - most
    return ", ".join(ordered[:most]) + (f" and {more:,} more" if more > 0 else "")


def _inputs(roles: dict[str, Role | None]) -> list[str]:
    if usual := [path for path in roles if names.ending(path) == ".in"]:
        return usual
    answered = {names.stem(path) for path, role in roles.items() if role is Role.ANSWER}

    def is_plain_input(path: str) -> bool:
        is_number = path.rpartition("/")[2].isdecimal()
        return names.could_be_data(path) and (is_number or names.stem(path) in answered)

    return [
        path
        for path, role in roles.items()
        if role is Role.INPUT or (role is None and is_plain_input(path))
    ]


def _omissions(tree: FileTree, answers: set[str]) -> list[str]:
    remarks = []
    for path, reason, hazard in tree.omissions:
        if names.is_litter(path):
            continue
        if hazard is Hazard.UNSAFE and (names.role(path) is Role.INPUT or path in answers):
            raise InputError(reason, file=tree.place(path))
        remarks.append(f"{tree.place(path)}: {reason}, so it is skipped")
    if (more := len(remarks) - _LISTED_NAMES) > 1:
        remarks[_LISTED_NAMES:] = [f"{tree.name}: {more:,} more entries are skipped"]
    return remarks


class _Matcher:
    """Pairs files in rounds, from the surest rule down. A doubtful pair is never made."""

    def __init__(self, inputs: Sequence[str], answers: Iterable[str]) -> None:
        self.found: dict[str, str] = {}
        self._inputs = inputs
        self._free = set(answers)

    def beside(self, endings: Sequence[str]) -> None:
        taken = set()
        for path in self._inputs:
            present = [p for end in endings if (p := names.stem(path) + end) in self._free]
            if present:
                self.found[path] = present[0]
                taken.update(present)
        self._free -= taken

    def by(self, keys: Keys, allowed: Callable[[str], bool] = bool) -> list[str]:
        """Pair files that share a key. Returns the inputs that got a partner."""
        offers: defaultdict[Hashable, list[str]] = defaultdict(list)
        for answer in filter(allowed, self._free):
            for key in keys(answer):
                offers[key].append(answer)
        unpaired = [path for path in self._inputs if path not in self.found]
        askers = Counter(key for path in unpaired for key in keys(path))
        wishes = {
            path: [answer for key in keys(path) for answer in offers[key]]
            for path in unpaired
            if all(askers[key] == 1 or not offers[key] for key in keys(path))
        }
        wanted = Counter(answer for answers in wishes.values() for answer in answers)
        paired = []
        for path, answers in wishes.items():
            answers.sort(key=names.preference)
            tied = len(answers) > 1 and names.preference(answers[0]) == names.preference(answers[1])
            if answers and not tied and wanted[answers[0]] == 1:
                self.found[path] = answers[0]
                self._free.difference_update(answers)
                paired.append(path)
        return paired

    def strays(self) -> list[str]:
        """Answers that no input has, except those that lost to one beside the input."""
        spare = {key for path in self.found for key in _twin_folders(path)}
        return [path for path in self._free if spare.isdisjoint(_twin_folders(path))]


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _test_name(path: str) -> str:
    return names.neutral(names.stem(path).rpartition("/")[2])


def _same_folder(path: str) -> Iterable[Hashable]:
    return [(_folder(path), _test_name(path))]


def _twin_folders(path: str) -> Iterable[Hashable]:
    """As with in/ and out/, or inputs-2/ and answers-2/."""
    return [(names.neutral(_folder(path)), _test_name(path))]


def _any_sibling(path: str) -> Iterable[Hashable]:
    folders = path.split("/")[:-1]
    return [
        (*folders[:at], None, *folders[at + 1 :], _test_name(path)) for at in range(len(folders))
    ]


def _without_role_folders(path: str) -> Iterable[Hashable]:
    folders = (names.neutral(part) for part in path.split("/")[:-1])
    return [(*(part for part in folders if part != "\0"), _test_name(path))]


def _apart_from(inputs: Sequence[str]) -> Callable[[str], bool]:
    """An answer in a folder that has inputs of its own is not for another folder's."""
    folders = set(map(_folder, inputs))
    return lambda answer: _folder(answer) not in folders
