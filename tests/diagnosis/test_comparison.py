import pytest

from casemill_core.diagnosis.answers.answer_file import AnswerFile
from casemill_core.diagnosis.answers.comparison import compare
from casemill_core.grading.text import Printed
from solvers import InputError
from tests.diagnosis.checks import checked, grader_of
from tests.problems.packs.making import source_of

LABEL = {"label": "Case #{case}: "}
BLANK = {"separator": "\n"}
WRONG, MISSING = "wrong-answer", "missing"


def compared(folder, keys, expected, output):
    comparer = grader_of(folder, **keys)
    return compare(printed(output), expected, comparer, lambda index: b"%d\n" % index)


def printed(text, piece=None):
    return Printed(b"".join(source_of(text, piece=piece).chunks()))


@pytest.mark.parametrize(
    ("keys", "expected", "output", "bad", "surplus"),
    [
        ({}, ["1", "2"], "1 \r\n2\t\r\n\r\n", {}, None),
        ({}, ["1", "2"], "1\r2", {}, None),
        ({}, ["1", "2"], "1\r\r\n2\r\r\n".encode("utf-16"), {}, None),
        ({}, ["1", "2"], "\ufeff1\n3\n", {2: WRONG}, None),
        ({}, ["1", "2", "3"], "1\n", {2: MISSING, 3: MISSING}, None),
        ({}, ["1"], "", {1: MISSING}, None),
        ({}, ["1"], "1\n\n7\n8\n", {}, (2, 3)),
        ({}, ["1", "2", "3"], "1\n\n3\n", {2: WRONG}, None),
        ({}, ["1", "\n", "3"], "1\n\n3\n", {}, None),
        ({}, ["1", "\n", "3"], "1\n0\n3\n", {2: WRONG}, None),
        ({}, ["1", "", "3", "\n"], "1\n3\n", {}, None),
        ({}, ["a b"], "a  b\n", {1: WRONG}, None),
        ({}, ["a\nb", "c", "d\ne"], "a\nb\nc\nd\nx\n", {3: WRONG}, None),
        ({}, [], "x\n", {}, (1, 1)),
        (LABEL, ["1", "\na\nb"], "Case #1:1\nCase #2: \na\nb\n", {}, None),
        (LABEL, ["\na\nb", "2"], "Case #1:\na\nCase #2: 2\n", {1: WRONG}, None),
        (LABEL, ["1", "2", "3"], "Case #1: 1\nCase #3: 3\n", {2: MISSING}, None),
        (LABEL, ["1", "2"], "Case #1: 1\nCase #1: 2\n", {2: WRONG}, None),
        (LABEL, ["1", "2"], "1\n2\n", {1: WRONG, 2: WRONG}, None),
        (LABEL, ["1"], "debug\nCase #1: 1\nCase #2: 2\n", {}, (2, 1)),
        ({"label": "{case}. "}, ["a\n1. b", "c"], "1. a\n1. b\n2. c\n", {}, None),
        (BLANK, ["a\nb", "c", "d"], "a\n\nc\n\nd\n", {1: WRONG}, None),
        (BLANK, ["a\n\nb", "c"], "a\n\nb\n\nx\n", {2: WRONG}, None),
        (BLANK, ["a", "b"], "a\n\nb\n\nc\n", {}, (1, 5)),
        ({"separator": "--"}, ["a", "b", "c"], "a\n--\nb\n", {3: MISSING}, None),
        ({"separator": "--", **LABEL}, ["a", "b"], "Case #1: a\n--\nCase #2: b\n", {}, None),
        ({"ignore_case": True, **LABEL}, ["YES", "NO"], "case #1: yes\nCASE #2: No\n", {}, None),
        ({}, ["YES"], "yes\n", {1: WRONG}, None),
    ],
)
def test_an_output_is_matched_to_its_cases(tmp_path, keys, expected, output, bad, surplus):
    found = compared(tmp_path, keys, expected, output)
    assert {index + 1: result.verdict for index, result in found.bad.items()} == bad
    assert (found.surplus and (found.surplus.lines, found.surplus.line)) == surplus
    assert found.right == (not bad and not surplus)


@pytest.mark.parametrize(("keys", "output"), [({}, "a\n\nb\n"), (BLANK, "a\nb\n")])
def test_wrong_blank_lines_are_the_files_fault_and_no_cases(tmp_path, keys, output):
    found = compared(tmp_path, keys, ["a", "b"], output)
    assert (found.bad, found.right) == ({}, False)
    assert "blank lines" in found.fault


def test_one_lost_or_added_line_is_pointed_out(tmp_path):
    expected = list("abcde")
    assert "1 line is missing at line 2" in compared(tmp_path, {}, expected, "a\nc\nd\ne").hint
    assert "surplus at line 1" in compared(tmp_path, {}, expected, "x\na\nb\nc\nd\ne").hint
    assert compared(tmp_path, {}, expected, "a\nx\ny").hint is None


@pytest.mark.parametrize(
    ("expected", "got", "right"),
    [
        ("0.3", "0.300001", True),
        ("0.3", "0.3000011", False),
        ("1000000", "1000000.9", True),
        ("1000000", "1000001.1", False),
        ("0", "-0.0000", True),
        ("x 1.5", "x   15e-1", True),
        ("x 1.5", "y 1.5", False),
        ("1 2", "1", False),
        ("1 2", "1\n2", False),
        ("1", "nan", False),
        ("1", "inf", False),
        ("1", "1e9999", False),
        ("10", "1_0", False),
    ],
)
def test_a_tolerance_is_absolute_or_relative(tmp_path, expected, got, right):
    comparer = grader_of(tmp_path, tolerance=1e-6)
    assert (comparer.judge_alone(b"", expected, got.encode()).verdict == "accepted") == right


def test_a_checker_gets_input_output_and_answer_and_has_the_last_word(tmp_path):
    script = 'cat "$@" > seen; grep -q boom "$2" && kill -9 $$; echo no good >&2; grep -q ok "$2"'
    comparer = grader_of(tmp_path, {"c.sh": script}, checker="sh c.sh", **LABEL)
    assert comparer.judge(lambda: b"7\n", 3, "other", "Case #3: ok").verdict == "accepted"
    assert (tmp_path / "seen").read_text() == "1\n7\nCase #1: ok\nCase #1: other\n"
    refused = comparer.judge_alone(b"7\n", "same", b"Case #1: same")
    assert (refused.verdict, refused.reason) == (WRONG, "checker: no good")
    assert comparer.judge_alone(b"7\n", "x", b"Case #1: boom").verdict == "judge-error"


def test_lines_do_not_depend_on_how_the_file_arrives():
    text = "a \r\n\r\n\n é\rb\n\n"
    for piece in range(1, 8):
        assert printed(text, piece).lines == ["a", "", "", " é", "b"]


@pytest.mark.parametrize(
    ("keys", "text", "answers"),
    [
        ({}, "a\nb\n", ["a", "b"]),
        (LABEL, "Case #1:\na\nb\nCase #2: c\n", ["\na\nb", "c"]),
        (LABEL, "a\nb\n", ["a", "b"]),
        (LABEL | BLANK, "Case #1: a\n\nCase #2: b\n", ["a", "b"]),
        (BLANK, "a\nb\n\nc\n", ["a\nb", "c"]),
        ({"command": "true"}, "a\nb\nc\n", ["a", "b\nc"]),
    ],
)
def test_an_answer_file_is_cut_into_one_answer_per_case(tmp_path, keys, text, answers):
    file = AnswerFile(printed(text), "ans", 2, grader_of(tmp_path, **keys))
    assert (file.by_marks() or file.by_lines() or file.like(["1", "2\n3"])[0]) == answers


@pytest.mark.parametrize(
    ("keys", "text", "reason"),
    [
        ({}, "a\nb\nc\n", "ans: cannot match its 3 lines to 2 cases"),
        (None, "a\n", "ans: cannot match its 1 line to 2 cases"),
        (LABEL, "Case #1: a\n", "ans: case 2: there is no answer"),
        (BLANK, "a\n\nb\n\nc\n", "ans:5: this line belongs to none"),
    ],
)
def test_an_answer_file_that_does_not_fit_is_refused(tmp_path, keys, text, reason):
    setting = {"one_line_answers": keys is None, "output": "x\n", "expected": text}
    with pytest.raises(InputError, match=reason):
        checked(tmp_path, "2\n1\n2\n", pack=keys, **setting)
