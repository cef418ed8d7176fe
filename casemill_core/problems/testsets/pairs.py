"""Finds the tests in a folder or zip: each input, and the answer file that goes with it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from casemill_core import file_names as names
from casemill_core.execution.sources import is_source
from casemill_core.file_names import Role
from casemill_core.file_tree import FileTree, Hazard
from solvers.errors import InputError

_LISTED_NAMES = 5
# Of what is kept beside a test without being its answer.
_NOT_DATA = re.compile(
    r"\.(md|tex|html|pdf|png|jpe?g|svg|desc|hint|interaction|ya?ml|toml|xml|ini|log|err|bak|sh|exe"
    r"|zip|.*~)"
)

#: Where a file's partner may lie. Two files are near each other if they share such a place.
Places = Callable[[str], Iterable[Hashable]]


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
    matcher.found |= (others := _under_other_words(inputs, matcher.found, roles))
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

    folders = {f"{_folder(matcher.found[path])}/" for path in guessed}
    remark("answers are taken from", [*folders, *others.values()])
    answers = {path: matcher.found.get(path) for path in inputs}
    remark("no input goes with", matcher.strays())
    left = (path for path, role in roles.items() if role is Role.INPUT and path not in answers)
    remark("only its *.in files are inputs, so these are left out", set(left) - {*others.values()})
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
    stems = Counter(names.without_ending(path) for path in roles if _is_data(path))
    answered = {names.stem(path) for path, role in roles.items() if role is Role.ANSWER}
    any_named = Role.INPUT in roles.values()

    def is_input(path: str) -> bool:
        """Of a file whose own name does not say."""
        stem = names.without_ending(path)
        if names.is_plain(path) and not answered.isdisjoint((path, stem)):
            return True
        has_partner = stem in answered or (names.is_plain(path) and stems[stem] > 1)
        return not any_named and _is_data(path) and (has_partner or names.is_number(path))

    return [p for p, role in roles.items() if role is Role.INPUT or (not role and is_input(p))]


def _is_data(path: str) -> bool:
    is_aside = names.is_hidden(path) or names.is_note(path) or is_source(path)
    return not is_aside and not _NOT_DATA.fullmatch(names.ending(path))


def _under_other_words(
    inputs: Sequence[str], found: Mapping[str, str], roles: Mapping[str, Role | None]
) -> dict[str, str]:
    """Answers that differ from their inputs by any one word, as 1.sol or res/1.txt does.

    Only in folders where no input has an answer of a usual name, or a stray would pass for one.
    """
    settled, taken = set(map(_folder, found)), {*inputs, *found.values()}
    if not (unpaired := [path for path in inputs if _folder(path) not in settled]):
        return {}
    free = [path for path in roles if path not in taken and _is_data(path)]
    matcher = _Matcher(unpaired, [path for path in free if roles[path] is not Role.ANSWER])
    matcher.by(_same_folder, any_word=True)
    matcher.by(_any_sibling, _apart_from(inputs), any_word=True)
    return matcher.found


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
            stems = (names.stem(path), names.without_ending(path))
            present = [p for stem in stems for end in endings if (p := stem + end) in self._free]
            if present:
                self.found[path] = present[0]
                taken.update(present)
        self._free -= taken

    def by(
        self, places: Places, allowed: Callable[[str], bool] = bool, *, any_word: bool = False
    ) -> list[str]:
        """Pair files that share a place and a test's name. Returns the inputs paired."""

        def keys(path: str) -> Iterable[Hashable]:
            return product(places(path), [_test_name(path)])

        offers: defaultdict[Hashable, list[str]] = defaultdict(list)
        for answer in filter(allowed, self._free):
            for key in product(places(answer), _any_word(answer)) if any_word else keys(answer):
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
        spare = {(*_twin_folders(path), _test_name(path)) for path in self.found}
        return [p for p in self._free if (*_twin_folders(p), _test_name(p)) not in spare]


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _test_name(path: str) -> str:
    """What the file has in common with its partner."""
    return names.neutral(names.stem(path).rpartition("/")[2])


def _any_word(path: str) -> set[str]:
    """The test's name, if the file's ending or any one of its words says that it is an answer."""
    name = _test_name(path)
    words = re.finditer(r"[^\W\d_]+", name)
    marked = {name[: word.start()] + names.MARK + name[word.end() :] for word in words}
    return {name, names.without_ending(name), *marked}


def _same_folder(path: str) -> Iterable[Hashable]:
    return [_folder(path)]


def _twin_folders(path: str) -> Iterable[Hashable]:
    """As with in/ and out/, or inputs-2/ and answers-2/."""
    return [names.neutral(_folder(path))]


def _any_sibling(path: str) -> Iterable[Hashable]:
    folders = path.split("/")[:-1]
    return [(*folders[:at], None, *folders[at + 1 :]) for at in range(len(folders))]


def _without_role_folders(path: str) -> Iterable[Hashable]:
    folders = (names.neutral(part) for part in path.split("/")[:-1])
    return [tuple(part for part in folders if part != names.MARK)]


def _apart_from(inputs: Sequence[str]) -> Callable[[str], bool]:
    """An answer in a folder that has inputs of its own is not for another folder's."""
    folders = set(map(_folder, inputs))
    return lambda answer: _folder(answer) not in folders
