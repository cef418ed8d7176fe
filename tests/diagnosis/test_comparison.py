import pytest

from casemill_core.diagnosis.blame import Blame
from casemill_core.diagnosis.comparer import Comparer
from casemill_core.diagnosis.reference import Expected
from casemill_core.formats.case_file import CaseFile
from casemill_core.grading.rules import Rules
from solvers import Batch, InputError
from tests.diagnosis.checks import bad_cases, checked, format_of, shell

LABEL = {"label": "Case #{case}: "}
BLANK = {"separator": "\n"}
WRONG, MISSING = "wrong-answer", "missing"


def compared(keys, answers, output):
    cases = Batch.of(1, ((line, b"0\n") for line in range(len(answers))))
    file = CaseFile(format_of(**keys), cases)
    expected = Expected(file, file.format.output(answers, 1, len(answers)), answers=answers)
    return Blame(Comparer(file, Rules.from_data(keys)), expected).of_output(output.encode())


@pytest.mark.parametrize(
    ("keys", "expected", "output", "bad", "surplus"),
    [
        ({}, ["1", "2"], "1 \r\n2\t\r\n\r\n", {}, None),
        ({}, ["1", "2"], "1\r2", {}, None),
        ({}, ["1", "2"], "\ufeff1\n3\n", {2: WRONG}, None),
        ({}, ["1", "2", "3"], "1\n", {2: MISSING, 3: MISSING}, None),
        ({}, ["1"], "", {1: MISSING}, None),
        ({}, ["1", "2"], "1\n2\n\n7\n8\n", {}, (2, 4)),
        ({}, ["1", "2", "3"], "1\n\n3\n", {2: MISSING}, None),
        ({}, ["1", "\n", "3"], "1\n\n3\n", {}, None),
        ({}, ["1", "\n", "3"], "1\n0\n3\n", {2: WRONG}, None),
        ({}, ["1", "", "3", "\n"], "1\n3\n", {}, None),
        ({}, ["a b"], "a  b\n", {1: WRONG}, None),
        ({}, ["a\nb", "c", "d\ne"], "a\nb\nc\nd\nx\n", {3: WRONG}, None),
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
def test_an_output_is_matched_to_its_cases(keys, expected, output, bad, surplus):
    found = compared(keys, expected, output)
    assert {index + 1: result.verdict for index, result in found.bad.items()} == bad
    assert found.surplus_lines == (surplus[0] if surplus else 0)
    assert not surplus or f"line {surplus[1]}: " in found.fault
    assert (found.verdict == "accepted") == (not bad and not surplus)


@pytest.mark.parametrize(("keys", "output"), [({}, "a\n\nb\n"), (BLANK, "a\nb\n")])
def test_wrong_blank_lines_are_the_files_fault_and_no_cases(keys, output):
    found = compared(keys, ["a", "b"], output)
    assert (found.bad, found.verdict) == ({}, WRONG)
    assert "every answer is right" in found.fault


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
def test_a_tolerance_is_absolute_or_relative(expected, got, right):
    assert (compared({"tolerance": 1e-6}, [expected], got).verdict == "accepted") == right


def test_a_packs_checker_gets_each_case_as_a_file_of_its_own(tmp_path):
    checker = shell(tmp_path, 'cat "$@" >> seen; echo no good >&2; grep -q ok "$2"')
    output, expected = "Case #1: ok\nCase #2: no\n", "Case #1: a\nCase #2: b\n"
    sheet = checked("2\n7\n8\n", LABEL, output=output, expected=expected, checker=checker)
    assert bad_cases(sheet) == {2: WRONG}
    assert "checker: no good" in sheet.report()["bad"][0]["why"]
    seen = "1\n7\nCase #1: ok\nCase #1: a\n1\n8\nCase #1: no\nCase #1: b\n"
    assert (tmp_path / "seen").read_text() == seen


@pytest.mark.parametrize(
    ("keys", "text", "wanted"),
    [
        ({}, "a\rb\r", "b"),
        (LABEL, "Case #1:\na\nb\nCase #2: c\n", "c"),
        (LABEL, "a\nb\n", "b"),
        (LABEL | BLANK, "Case #1: a\n\nCase #2: b\n", "b"),
        (BLANK, "a\nb\n\nc\nd\n", "c\nd"),
    ],
)
def test_an_answer_file_is_cut_into_one_answer_per_case(keys, text, wanted):
    output = format_of(**keys).output(["x", "y"], 1, 2)
    assert checked("2\n1\n2\n", keys, output=output, expected=text).bad[1].expected == wanted


@pytest.mark.parametrize(
    ("keys", "text", "reason"),
    [
        ({}, "a\nb\nc\n", "ans: cannot match its 3 lines to 2 cases"),
        (None, "a\n", "ans: cannot match its 1 line to 2 cases"),
        (LABEL, "Case #1: a\n", "ans: case 2: there is no answer"),
        (BLANK, "a\n\nb\n\nc\n", "ans: cannot match its 5 lines"),
    ],
)
def test_an_answer_file_that_does_not_fit_is_refused(keys, text, reason):
    setting = {"one_line_answers": keys is None, "output": "x\n", "expected": text}
    with pytest.raises(InputError, match=reason):
        checked("2\n1\n2\n", pack=keys, **setting)


@pytest.mark.parametrize(("size", "kept"), [(10**5, 10**5 + 1), (10**7, 14)])
def test_the_difference_at_the_end_of_a_long_answer_is_kept(size, kept):
    (result,) = compared({}, ["a" * size + "b"], "a" * size + "c").bad.values()
    assert (result.expected[-2:], result.got[-2:], len(result.got)) == ("ab", "ac", kept)
