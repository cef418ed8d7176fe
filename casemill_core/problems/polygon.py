"""Reads a package from Polygon, by its problem.xml."""

from __future__ import annotations

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from casemill_core.execution.languages import language_of
from casemill_core.execution.program import Program, SourceCode
from casemill_core.file_tree import FileTree
from casemill_core.grading.result import Verdict
from casemill_core.grading.scores import ROOT, Group, Scoring
from casemill_core.problems.entries import Entry
from casemill_core.problems.package import (
    Example,
    InputProbe,
    InputValidator,
    OutputProbe,
    Package,
    Procedure,
    read_program,
)
from casemill_core.problems.promises import AC, ANY, MLE, RTE, TLE, WA, Promise, Requirement
from casemill_core.problems.testsets.pairs import listing
from casemill_core.problems.yaml_file import read_small
from solvers.errors import InputError, printable
from solvers.limits import Limits

FILE_NAME = "problem.xml"

_JUDGE_ERROR = frozenset({Verdict.JUDGE_ERROR})
_TAGS = {
    "main": Requirement(AC),
    "accepted": Requirement(AC),
    "rejected": Requirement(ANY, ANY - AC),
    "wrong-answer": Requirement(AC | WA, WA),
    "presentation-error": Requirement(AC | WA, WA),
    "time-limit-exceeded": Requirement(AC | TLE, TLE),
    "time-limit-exceeded-or-accepted": Requirement(AC | TLE),
    "time-limit-exceeded-or-memory-limit-exceeded": Requirement(AC | TLE | MLE, TLE | MLE),
    "memory-limit-exceeded": Requirement(AC | MLE, MLE),
    "runtime-error": Requirement(AC | RTE, RTE),
    "failed": Requirement(ANY | _JUDGE_ERROR, _JUDGE_ERROR),
}
_UNSUPPORTED = {
    "assets/scorer": "a scorer",
    "assets/arbiter": "an arbiter",
    "assets/strategy": "a strategy",
    "judging[@run-count='2']": "two runs for each test",
    "tags/tag[@value='run-twice']": "two runs for each test",
}
_PATTERN = re.compile(r"[^%]*%(0\d)?d[^%]*")
_FILE_NAME = re.compile(r"\w[\w.-]{0,100}")


def is_package(tree: FileTree) -> bool:
    return FILE_NAME in tree.members


def read_package(tree: FileTree) -> PolygonPackage:
    """Raises InputError."""
    xml = _Xml(tree)
    for path, what in _UNSUPPORTED.items():
        if xml.root.find(path) is not None:
            raise xml.error(f"asks for {what}, which casemill cannot do for this format")
    testsets = {each.get("name", ""): each for each in xml.root.iterfind("judging/testset")}
    if not testsets:
        raise xml.error("has no <testset> under <judging>, as a Polygon package does")
    testset = testsets.pop("tests" if "tests" in testsets else next(iter(testsets)))
    entries = _with_shares(xml, testset, _tests(xml, testset))
    scoring = _scoring(xml, testset, entries)
    milliseconds = xml.number(testset.findtext("time-limit"), "time-limit")
    size = xml.number(testset.findtext("memory-limit"), "memory-limit")
    names = {each.get("language"): each.get("value") for each in xml.root.iterfind("names/name")}
    title = names.get("english") or next(iter(names.values()), None) or xml.root.get("short-name")
    return PolygonPackage(
        tree=tree,
        title=printable(title or "", 200),
        entries=entries if scoring else [entry._replace(group=ROOT) for entry in entries],
        remarks=[printable(f"{tree.name}: the testset {name} is not judged") for name in testsets],
        limits=Limits((milliseconds or 0) / 1000 or None, (size or 0) / 2**20 or None),
        procedure=Procedure(
            style="testlib",
            input_file=xml.stream_name("input-file"),
            output_file=xml.stream_name("output-file"),
            scoring=scoring,
        ),
        xml=xml,
        testset=testset,
    )


@dataclass(frozen=True, kw_only=True)
class PolygonPackage(Package):
    xml: _Xml
    testset: Element

    def judging_files(self) -> list[str]:
        paths = [FILE_NAME, *self._resources("solution")]
        for role in ("checker", "interactor"):
            for asset in self.xml.root.iterfind(f"assets/{role}"):
                paths += self._files(asset)
        return paths

    def validators(self) -> Mapping[str, Program]:
        return {_source(each): self._known(each) for each in self._assets("checker")}

    def interactor(self) -> Program | None:
        return next(map(self._known, self._assets("interactor")), None)

    def with_includes(self, code: SourceCode) -> SourceCode:
        added = self._read(self._resources("solution", code.language))
        return replace(code, files={**code.files, **added}) if added else code

    def examples(self) -> list[Example]:
        found = []
        for solution in self._assets("solutions/solution"):
            tag, path = solution.get("tag", ""), _source(solution)
            if tag == "do-not-run":
                continue
            if tag not in _TAGS:
                raise self.xml.error(f"gives {path} the unknown tag '{tag}'")
            code = self._code(solution, [self.xml.existing(path)])
            name = path.removeprefix("solutions/")
            found.append(Example(name, path, code, Promise((_TAGS[tag],))))
        return found

    def input_validators(self) -> list[InputValidator]:
        return [
            InputValidator(_source(each), self._code(each, self._files(each)), valid_code=0)
            for each in self._assets("validators/validator")
        ]

    def input_probes(self) -> list[InputProbe]:
        validators = list(map(_source, self._assets("validators/validator")))
        found = []
        for testset in (self.testset, *self._assets("validators/validator/testset")):
            for test, [file] in self.xml.numbered(testset, "input"):
                name, group = test.get("testset") or testset.get("name"), test.get("group")
                words = ["--testset", name] if name else []
                words += ["--group", group] if group else []
                entry, valid = (
                    Entry(self.xml.existing(file), None),
                    test.get("verdict") != "invalid",
                )
                found.append(InputProbe(entry, valid, dict.fromkeys(validators, words)))
        return found

    def output_probes(self) -> list[OutputProbe]:
        found = []
        for testset in self._assets("checker/testset"):
            for test, paths in self.xml.numbered(testset, "input", "answer", "output"):
                file, answer, output = map(self.xml.existing, paths)
                if test.get("verdict") != "crashed":
                    valid = test.get("verdict") == "ok"
                    found.append(OutputProbe(Entry(file, answer), output, valid))
        return found

    def _assets(self, path: str) -> list[Element]:
        return self.xml.root.findall(f"assets/{path}")

    def _known(self, asset: Element) -> SourceCode:
        if (code := self._code(asset, self._files(asset))) is None:
            raise InputError("is in no known language", file=self.tree.place(_source(asset)))
        return code

    def _code(self, asset: Element, paths: list[str]) -> SourceCode | None:
        path, kind = _source(asset), _source(asset, "type")
        if (language := language_of(path)) is None or kind in ("python.2", "python.pypy2"):
            return None
        name = "pypy" if "pypy" in kind else language.name
        return SourceCode(posixpath.basename(path), name, self._read(paths))

    def _files(self, asset: Element) -> list[str]:
        """A checker, an interactor or a validator, with headers such as testlib.h."""
        path = self.xml.existing(_source(asset))
        folders = ("files", posixpath.dirname(path))
        headers = (each for each in self.tree.members if each.endswith((".h", ".hpp")))
        paths = [each for each in headers if posixpath.dirname(each) in folders]
        return [*paths, *self._resources(asset.tag), path]

    def _resources(self, role: str, language: str | None = None) -> Iterator[str]:
        """The files that are compiled with the programs of this role, in any language or in one."""
        family = "python" if language == "pypy" else language
        for file in self.xml.root.iterfind("files/resources/file"):
            kinds = (file.get("for-types") or file.get("for-type") or "*").split(";")
            fits = family is None or any(fnmatchcase(family, k.partition(".")[0]) for k in kinds)
            if fits and any(each.get("name") == role for each in file.iterfind("assets/asset")):
                yield self.xml.existing(file.get("path", ""))

    def _read(self, paths: Iterable[str]) -> dict[str, bytes]:
        return read_program(self.tree, FILE_NAME, {posixpath.basename(p): p for p in paths})


class _Xml:
    def __init__(self, tree: FileTree) -> None:
        self.tree = tree
        try:
            self.root = ElementTree.fromstring(read_small(tree, FILE_NAME))
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise self.error(f"is not XML: {error}") from None

    def error(self, reason: str) -> InputError:
        return InputError(printable(reason), file=self.tree.place(FILE_NAME))

    def existing(self, path: str) -> str:
        if path not in self.tree.members:
            raise self.error(f"names '{path}', but the package has no such file")
        return path

    def number(self, text: str | None, what: str) -> float | None:
        try:
            number = None if text is None else float(text)
        except ValueError:
            number = math.nan
        if number is not None and not 0 <= number < math.inf:
            raise self.error(f"{what} must be a number that is not negative, not '{text}'")
        return number

    def stream_name(self, key: str) -> str | None:
        name = next(self.root.iter("judging")).get(key, "")
        if name and not _FILE_NAME.fullmatch(name):
            raise self.error(f"{key} must be a plain file name, not '{name}'")
        return None if name in ("", "stdin", "stdout") else name

    def numbered(self, testset: Element, *roles: str) -> Iterator[tuple[Element, list[str]]]:
        """Each test, with the path of its file in each role."""
        tests = testset.findall("tests/test")
        count = int(self.number(testset.findtext("test-count"), "test-count") or len(tests))
        if count != len(tests) and (tests or count > len(self.tree.members)):
            raise self.error(f"test-count is {count}, but {len(tests)} tests are listed")
        patterns = [testset.findtext(f"{role}-path-pattern", "").strip() for role in roles]
        for role, pattern in zip(roles, patterns, strict=True):
            if count and not _PATTERN.fullmatch(pattern):
                raise self.error(f"{role}-path-pattern must be like tests/%02d, not '{pattern}'")
        for number, test in enumerate(tests or [Element("test")] * count, 1):
            yield test, [pattern % number for pattern in patterns]


def _source(asset: Element, key: str = "path") -> str:
    return next((each.get(key, "") for each in asset.iterfind("source")), "")


def _tests(xml: _Xml, testset: Element) -> list[Entry]:
    entries = [
        Entry(
            file,
            answer,
            sample=test.get("sample") == "true",
            group=test.get("group", ROOT),
            points=xml.number(test.get("points"), "points"),
        )
        for test, (file, answer) in xml.numbered(testset, "input", "answer")
    ]
    if not entries:
        raise xml.error("lists no test")
    paths = (path for entry in entries for path in (entry.file, entry.answer) if path)
    if missing := listing(path for path in paths if path not in xml.tree.members):
        raise InputError(
            printable(f"its tests have not been generated: it lacks {missing}"),
            file=xml.tree.name,
            hint="Download the full package (Linux) from Polygon, or run its doall.sh.",
        )
    return entries


def _with_shares(xml: _Xml, testset: Element, entries: list[Entry]) -> list[Entry]:
    """The points of a group whose tests have none are shared out among them."""
    shares = {}
    for group in testset.iterfind("groups/group"):
        points = [entry.points for entry in entries if entry.group == group.get("name")]
        if points and not any(points):
            shares[group.get("name")] = (xml.number(group.get("points"), "points") or 0) / len(
                points
            )
    return [entry._replace(points=shares.get(entry.group, entry.points)) for entry in entries]


def _scoring(xml: _Xml, testset: Element, entries: list[Entry]) -> Scoring | None:
    """None unless points are given."""
    stated = {each.get("name", ""): each for each in testset.iterfind("groups/group")}
    groups, worths = {}, defaultdict(list)
    for entry in entries:
        worths[entry.group].append(entry.points or 0)
    loose = worths.pop(ROOT, [])
    for name, points in worths.items():
        element = stated.get(name, Element("group"))
        needs = [each.get("group", "") for each in element.iterfind("dependencies/dependency")]
        is_whole = element.get("points-policy") == "complete-group"
        groups[name] = Group(
            name=name,
            aggregation="pass-fail" if is_whole else "sum",
            max_score=round(math.fsum(points), 6),
            points=0,
            requires=needs,
        )
    for group in groups.values():
        if unknown := [need for need in group.requires if need not in groups]:
            raise xml.error(f"group {group.name} depends on '{unknown[0]}', which has no test")
    if not (total := math.fsum([*loose, *(group.max_score or 0 for group in groups.values())])):
        return None
    flag = "treat-points-from-checker-as-percent"
    in_percent = any(each.get(flag) == "true" for each in (testset, *xml.root.iter("judging")))
    root = Group(name=ROOT, max_score=round(total, 6), points=0)
    return Scoring({ROOT: root, **groups}, in_percent=in_percent)
