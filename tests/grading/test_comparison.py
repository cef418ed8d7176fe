import random
import re
import tracemalloc
from fractions import Fraction

import pytest

from casemill_core.grading import comparison
from casemill_core.grading.checkers import judge_file, make_checker
from casemill_core.grading.differences import difference
from casemill_core.grading.rules import Rules
from casemill_core.problems.kattis.default_validator import DefaultValidator

WORDS = ["1", "2", "1.0", "1.05", "a", "A", "é", "x" * 17, "x" * 16, "x" * 8, "x" * 9]
SPACES = [" ", " ", "\n", "\n", "  ", "\t", " \n", "\r\n", "\n\n", ""]


def naive(rules, expected, got):
    def units(text):
        lines = [line.rstrip() for line in text.rstrip().split("\n")]
        text = "\n".join(lines).lower() if rules.ignore_case else "\n".join(lines)
        if rules.tokens:
            return text.split()
        return re.findall(r"\S+|\n", text) if rules.tolerance else [text]

    def close(a, b):
        if not (rules.tolerance and all(re.fullmatch(r"\d+(\.\d+)?", each) for each in (a, b))):
            return False
        error = Fraction(str(rules.tolerance)) * max(1, Fraction(a)) if "." in a + b else 0
        return abs(Fraction(a) - Fraction(b)) <= error

    wanted, given = units(expected), units(got)
    pairs = zip(wanted, given, strict=False)
    return len(wanted) == len(given) and all(a == b or close(a, b) for a, b in pairs)


@pytest.mark.parametrize("piece", [8, 1 << 18])
def test_reading_in_pieces_agrees_with_a_comparison_of_whole_texts(monkeypatch, piece):
    monkeypatch.setattr(comparison, "_PIECE", piece)
    rng, alike = random.Random(1), 0
    for _ in range(3000):
        parts = [rng.choice(kind) for _ in range(rng.randrange(8)) for kind in (WORDS, SPACES[:-1])]
        changed = [
            rng.choice(SPACES if part in SPACES else WORDS) if rng.random() < 0.15 else part
            for part in parts
        ]
        expected, got = "".join(parts), "".join(changed)
        # No real number, and no real gap, is longer than a piece.
        if re.search(r"[\d.]{8}|\s{8}", f"{expected} {got}"):
            continue
        rules = Rules(rng.choice([None, 0.1]), rng.random() < 0.5, rng.random() < 0.5)
        result = judge_file(make_checker(rules), b"", got.encode(), expected.encode())
        assert result.accepted == naive(rules, expected, got), (expected, got, rules)
        alike += result.accepted
    assert 500 < alike < 2500


@pytest.mark.parametrize(
    ("expected", "got", "same"),
    [
        ("1000000007", "1000000008", False),
        ("-1000000007", "-1000000008", False),
        ("1" + "0" * 40, "1" + "0" * 39 + "1", False),
        ("1000000007", "1000000008.0", True),
        ("7", "+07", True),
        ("0.1", "0.100001", True),
        ("0.1", "0.1000011", False),
        ("1e999", "2e999", False),
        ("1", "nan", False),
    ],
)
def test_a_tolerance_never_lets_whole_numbers_differ(expected, got, same):
    assert Rules(tolerance=1e-6).same(expected, got) is same


@pytest.mark.parametrize(
    ("expected", "got", "words"),
    [
        ("7", "8", "expected '7', got '8'"),
        ("1\n2 3", "1\n2 4", "on line 2 of the answer, expected '2 3', got '2 4'"),
        ("1\n2 3", "1", "on line 2 of the answer, expected '2 3', got no more"),
        ("1", "1\n2 3", "on line 2 of the answer, expected no more, got '2 3'"),
        ("1 2", "1", "expected '1 2', got '1'"),
        ("1 2", "1  2", "expected '1 2', got '1  2' (only white space differs; see --tokens)"),
        ("1 2", "12", "expected '1 2', got '12' (only white space differs)"),
        ("Yes", "YES", "expected 'Yes', got 'YES' (only letter case differs; see --ignore-case)"),
        ("1\n2", None, "expected '1' ..., got nothing"),
    ],
)
def test_a_difference_is_named_by_its_line(expected, got, words):
    assert difference(expected, got, Rules()) == words


@pytest.mark.parametrize("unit", [b"12\n", b"12 ", b"123"], ids=["lines", "one line", "one word"])
@pytest.mark.parametrize("checker", [make_checker(Rules(tokens=True)), DefaultValidator()])
def test_a_large_wrong_output_is_compared_in_little_memory(tmp_path, monkeypatch, unit, checker):
    monkeypatch.setattr(comparison, "_PIECE", 1 << 12)
    answer, body = tmp_path / "answer", unit * 400_000
    answer.write_bytes(body + b"7\n")
    output = body + b"8\n"
    tracemalloc.start()
    result = judge_file(checker, b"", output, answer)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.verdict == "wrong-answer"
    assert peak < len(output) / 3
