"""The compiled fast path against the Python walker, which is the definition."""

import random

import pytest

from casemill_core.formats import skimmer, splitter
from casemill_core.formats.text_format import TextFormat
from solvers.errors import InputError
from tests.formats.reading import cases_of
from tests.problems.packs.making import source_of

FRAMINGS = ("count", "eof", "until 0", "until <0", "until 0 *", "until x\n0", "one")
LAYOUTS = (
    "n a[n]",
    "a b",
    "line",
    "line\nline",
    "id line",
    "a[*]",
    "n a[*]\nrepeat n: b[*]",
    "n\nrepeat n: line",
    "n m a[(n-m)/2] b[n^m]",
    "n\nrepeat n: k a[k*k-1]",
    "repeat until blank: line",
    "n\nrepeat until blank: x y",
    "repeat until 0: x",
    "repeat until 0 0: line",
    "repeat until x: a[*]",
    "op\nif op = 1: a b\nif op = 2 x: n a[n]\nelse: line",
)
PIECES = ("0", "1", "1", "2", "2", "3", "-1", "x", "+1", "\0", "", "", "9" * 12)
WEIGHTS = (6, 9, 9, 6, 6, 2, 1, 2, 0.1, 0.1, 2, 2, 0.1)


class Idle:
    """A skimmer that leaves every case to the walker."""

    wants_more = False

    def __init__(self, *_):
        pass

    def skim(self, *_):
        return [0], []


def outcome(format, text, piece):
    notes, cases = [], []
    source = source_of(text.replace("\0", "\1"), notes)
    data = text.encode()
    source.chunks = lambda: (data[at : at + piece] for at in range(0, len(data), piece))
    try:
        for run in splitter.Splitter(source, format.grammar, format.raw):
            cases += zip(run.lines, run, strict=True)
    except InputError as error:
        return cases, error.reason, error.line, error.case
    return cases, notes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_skimmer_and_the_walker_agree_on_random_text(layout, monkeypatch):
    rng, found = random.Random(layout), 0
    for _ in range(400):
        format = TextFormat.parse(rng.choice(FRAMINGS), layout, raw=rng.random() < 0.5)
        lines = [
            " ".join(rng.choices(PIECES, WEIGHTS, k=rng.choice((0, 1, 1, 1, 2, 2, 3))))
            for _ in range(rng.randint(1, 14))
        ]
        text = rng.choice(("\n", "\r\n")).join(lines) + rng.choice(("", "\n", "\n\n"))
        piece = rng.choice((1, 3, 1000))
        monkeypatch.setattr(splitter, "Skimmer", Idle)
        expected = outcome(format, text, piece)
        monkeypatch.setattr(splitter, "Skimmer", skimmer.Skimmer)
        assert outcome(format, text, piece) == expected, (format, text)
        found += len(expected[0])
    assert found > 10


@pytest.mark.parametrize(
    ("framing", "layout", "text"),
    [
        ("count", "n a[n]", "500\n" + "2\n1 2\n" * 500),
        ("until 0 0", "r c rows[r]", "1 2\n.#\n\n" * 500 + "0 0\n"),
        ("eof", "repeat until blank: line", "a b\nc\n\n" * 499 + "d"),
    ],
    ids=("count", "until", "eof"),
)
def test_ordinary_cases_never_reach_the_walker(framing, layout, text, monkeypatch):
    monkeypatch.delattr(splitter.Splitter, "_case")
    assert len(cases_of(TextFormat.parse(framing, layout), text)) == 500


def test_a_run_of_blank_lines_is_searched_once(monkeypatch):
    searched, find = [], splitter.Scanner._find

    def counting(scanner, byte, position):
        found = find(scanner, byte, position)
        searched.append((len(scanner.text) if found is None else found) - position)
        return found

    monkeypatch.setattr(splitter.Scanner, "_find", counting)
    monkeypatch.setattr(splitter, "Skimmer", Idle)
    text = "a\n" + "\n" * 3000 + "b\n"
    assert len(cases_of(TextFormat.parse("eof", "line"), text)) == 3002
    assert sum(searched) < 5 * len(text)
