import pytest

from casemill.web.contrasts import IN_A_BLOCK, IN_A_CELL, contrast
from casemill_core.grading.rules import Rules

LONG = "a" * 9000


@pytest.mark.parametrize(
    ("expected", "got", "rules", "marks", "line"),
    [
        ("1 2 3", "1 20 3", Rules(), ("2", "20"), 1),
        ("1 2", "1  2", Rules(), ("␣", "␣␣"), 1),
        ("1 2", "1\t2", Rules(), ("␣", "→"), 1),
        ("1 2", "1\n2", Rules(), ("␣", "↵"), 1),
        ("1\n2", "1  \n3", Rules(), ("2", "3"), 2),
        ("1", "1 2", Rules(), ("", "␣"), 1),
        (f"{LONG}b{LONG}", f"{LONG}c{LONG}", Rules(), ("b", "c"), 1),
        ("1 2 3", "1\n2  4", Rules(tokens=True), ("3", "4"), 1),
        ("1.00 2.0", "1.001 2.5", Rules(tolerance=0.01), ("2.0", "2.5"), 1),
        ("YES 1", "yes 2", Rules(ignore_case=True), ("1", "2"), 1),
    ],
    ids=range(10),
)
def test_the_first_difference_that_the_rules_see_is_marked(expected, got, rules, marks, line):
    found = contrast(expected, got, rules, IN_A_CELL)
    assert (found.expected.marked, found.got.marked, found.line) == (*marks, line)
    assert len("".join(found.expected)) < 80


def test_a_block_starts_a_few_lines_above_the_difference():
    above = "".join(f"{number}\n" for number in range(50))
    found = contrast(f"{above}a\nend", f"{above}b\nend", Rules(), IN_A_BLOCK)
    assert found.got == ("…\n47\n48\n49\n", "b", "\nend")


def test_answers_that_the_rules_accept_have_no_contrast():
    assert contrast("1 2\n", "1\n2", Rules(tokens=True), IN_A_CELL) is None
