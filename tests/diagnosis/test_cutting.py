"""Answers of any number of lines: an output is never blamed for where it was cut."""

import random

import pytest

from tests.diagnosis.checks import bad_cases, checked, python, shell

WRONG, MISSING, UNKNOWN = "wrong-answer", "missing", "unknown"


def answering(folder, answers, reader=""):
    """A program that prints the given text for each case, which is its index."""
    arms = " ".join(f"{case}) printf '%b' '{text}';;" for case, text in enumerate(answers))
    return shell(folder, f"{reader} (read t; while read n; do case $n in {arms} esac; done)")


def numbered(count):
    return "".join(f"{n}\n" for n in (count, *range(count)))


YES_NO = ["YES\n1 4\n", "NO\n", "YES\n1 6\n", "NO\n", "NO\n", "YES\n2 2\n"]
LISTS = ["2\n7\n8\n", "0\n", "1\n9\n", "3\n4\n5\n6\n"]
FREE = ["a\nb\n", "c\n", "d\ne\nf\n", "g\nh\n", "i\n", "j\nk\nl\n"]

ORDERS = pytest.mark.parametrize("inferred", [False, True], ids=["declared", "inferred"])


@ORDERS
@pytest.mark.parametrize(
    ("right", "changes", "bad"),
    [
        (YES_NO, {}, {}),
        (YES_NO, {1: "YES\n1 1\n"}, {2: WRONG}),
        (YES_NO, {0: "NO\n", 4: "YES\n3 3\n"}, {1: WRONG, 5: WRONG}),
        (YES_NO, {2: "YES\n"}, {3: WRONG}),
        (YES_NO, {2: "YES\n1 7\n"}, {3: WRONG}),
        (YES_NO, {3: ""}, {4: MISSING}),
        (LISTS, {0: "1\n7\n"}, {1: WRONG}),
        (LISTS, {1: "1\n1\n", 3: "2\n4\n5\n"}, {2: WRONG, 4: WRONG}),
        (FREE, {1: "x\ny\n"}, {2: WRONG}),
        (FREE, {0: "x\n", 4: "y\nz\nz\n"}, {1: WRONG, 5: WRONG}),
        (FREE, {5: "j\n"}, {6: WRONG}),
        (["1\n2\n", "", "1\n"], {}, {}),
        (["1\n2\n", "", "1\n"], {0: "1\n3\n"}, {1: WRONG}),
        (["\n", "1 2\n", "\n"], {}, {}),
        (["\n", "1 2\n", "\n"], {1: "1 3\n"}, {2: WRONG}),
        (["1\n", "2\n", "3\n", "4\n"], {1: "debug\n2\n"}, {2: WRONG}),
        (["", "", ""], {}, {}),
    ],
)
def test_the_programs_own_answers_line_the_cases_up(tmp_path, inferred, right, changes, bad):
    program = answering(tmp_path, [changes.get(i, text) for i, text in enumerate(right)])
    setting = {"program": program, "expected": "".join(right), "inferred": inferred}
    conclusion = checked(numbered(len(right)), **setting)
    assert bad_cases(conclusion) == bad
    assert conclusion.verdict == next(iter(bad.values()), "accepted")


@ORDERS
def test_a_lost_line_that_either_of_two_cases_may_own_blames_neither(tmp_path, inferred):
    program = answering(tmp_path, [*FREE[:2], "d\ne\n", *FREE[3:]])
    setting = {"program": program, "expected": "".join(FREE), "inferred": inferred}
    conclusion = checked(numbered(len(FREE)), **setting)
    assert bad_cases(conclusion) == {3: UNKNOWN, 4: UNKNOWN}
    assert conclusion.verdict == WRONG


@ORDERS
def test_blank_lines_that_only_the_answer_file_has_fail_the_file(tmp_path, inferred):
    setting = {"program": answering(tmp_path, ["a\n", "b\n"]), "expected": "a\n\nb\n"}
    conclusion = checked(numbered(2), inferred=inferred, **setting)
    assert (bad_cases(conclusion), conclusion.verdict) == ({}, WRONG)


@ORDERS
def test_a_header_that_the_format_lacks_accuses_nobody(tmp_path, inferred):
    program = shell(tmp_path, "read t; echo REPORT; cat; echo END")
    setting = {"program": program, "expected": "REPORT\n0\n1\nEND\n", "inferred": inferred}
    assert checked(numbered(2), **setting).verdict == "accepted"


@ORDERS
@pytest.mark.parametrize("count", [1, 2])
def test_a_declared_footer_must_be_printed(tmp_path, inferred, count):
    expected = "REPORT\n" + numbered(count)[2:] + "END\n"
    setting = {"pack": {"header": "REPORT\n", "footer": "END\n"}, "expected": expected}
    for ending, verdict in (("echo END", "accepted"), ("", WRONG)):
        program = shell(tmp_path, f"read t; echo REPORT; cat; {ending}")
        conclusion = checked(numbered(count), inferred=inferred, program=program, **setting)
        assert (bad_cases(conclusion), conclusion.verdict) == ({}, verdict)


def test_a_lost_line_in_an_output_shifts_no_blame_to_later_cases(tmp_path):
    expected = "".join(f"{n}\n" for n in range(40))
    output = expected.replace("\n7\n", "\n").replace("\n30\n", "\nx\n")
    conclusion = checked(numbered(40), output=output, expected=expected)
    assert bad_cases(conclusion) == {8: MISSING, 31: WRONG}


@pytest.mark.parametrize(
    ("output", "bad"),
    [("1 2 3\n4\n\n5 6", {}), ("1 2 3\n4\n5 7", {3: WRONG}), ("1 2\n3 4 4\n5 6", {2: WRONG})],
)
def test_tokens_may_be_broken_into_lines_anywhere(tmp_path, output, bad):
    setting = {"output": output, "expected": "1 2\n3 4\n5 6\n", "pack": {"tokens": True}}
    conclusion = checked(numbered(3), **setting)
    assert (bad_cases(conclusion), conclusion.verdict == "accepted") == (bad, not bad)


def test_bytes_that_are_not_text_are_compared_and_stored_as_they_are(tmp_path):
    program = python(tmp_path, "import os; os.write(1, b'\\xc4\\xe3\\n')")
    for expected, bad in ((b"\xc4\xe3\n", {}), (b"\xc4\xe4\n", {1: WRONG})):
        conclusion = checked(numbered(1), program=program, expected=expected)
        assert bad_cases(conclusion) == bad
        assert conclusion.results.answers[0].encode()
    assert conclusion.report()["bad"][0]["why"] == "expected '\\xc4\\xe4', got '\\xc4\\xe3'"


SHAPES = {
    "number": lambda chance: f"{chance.randrange(1000)}\n",
    "yes or no": lambda chance: chance.choice(["YES\n", "NO\n"]),
    "witness": lambda chance: chance.choice(["NO\n", f"YES\n{chance.randrange(1000)} 1\n"]),
    "list": lambda chance: chance.choice(["0\n", "1\n50\n", "2\n50\n51\n", "3\n50\n51\n52\n"]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", [0, 17, 53, 81])
def test_no_right_case_is_blamed_and_no_wrong_one_accepted(tmp_path, shape, seed):
    chance = random.Random(seed)
    right = [SHAPES[shape](chance) for _ in range(chance.randrange(3, 40))]
    own = [SHAPES[shape](chance) if chance.random() < 0.15 else text for text in right]
    wrong = {case for case, text in enumerate(own, 1) if text != right[case - 1]}
    program = answering(tmp_path, own, "cat |" * (seed % 2))  # A pipeline cannot be paced.
    setting = {"program": program, "expected": "".join(right), "inferred": True}
    bad = bad_cases(checked(numbered(len(right)), **setting))
    assert {case for case in bad if bad[case] != UNKNOWN} <= wrong <= bad.keys()
