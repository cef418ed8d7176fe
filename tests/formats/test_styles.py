import random

import pytest

from casemill_core.formats.cutting import cut_at_marks, cut_evenly
from casemill_core.formats.style import Style, shown
from casemill_core.formats.style_encoding import MARK, joint_answers
from casemill_core.formats.style_inference import fitting_styles, guess_style

STYLES = [
    Style(),
    Style("Case #{case}: "),
    Style("Case {case}:\n", "\n"),
    Style("Case {case}:\r\n", "\r\n"),
    Style("{case} "),
    Style("{case:3}. ", header="REPORT\n", footer="END"),
    Style("Set {case:03}) ", "---\n"),
    Style("Test {case:<4}: "),
    Style(separator="\n", footer="END OF OUTPUT\n"),
    Style(header="Enter t: "),
]


@pytest.mark.parametrize("style", STYLES, ids=repr)
def test_any_bytes_survive_in_an_answer(style):
    chance = random.Random(1)
    parts = [b"\n", b"\r", b"\0", b"\xff", b"\\", b"x41", b" ", b"|", MARK.encode(), "é".encode()]
    for _ in range(300):
        bodies = [b"".join(chance.choices(parts, k=chance.randrange(5))) for _ in range(3)]
        pieces = [style.label_for(n).rstrip().encode() + body for n, body in enumerate(bodies, 1)]
        answers = [style.exact_answer(piece, n) for n, piece in enumerate(pieces, 1)]
        assert b"\0" not in "".join(answers).encode()
        output = style.output(answers[:1], 1, 3) + style.output(answers[1:], 2, 3)
        body = style.between.encode().join(pieces)
        assert output == style.header.encode() + body + style.footer.encode()


@pytest.mark.parametrize(
    ("piece", "seen"),
    [(b"Case 7: 5\r\n", "5"), (b"Case 7: 5", "5"), (b"Case 7:\xff\0\n", "\\xff\\x00")],
)
def test_an_unusual_answer_is_shown_as_plain_text_and_can_be_renumbered(piece, seen):
    style = Style("Case {case}: ")
    answer = style.exact_answer(piece, 7)
    assert shown(answer) == seen
    assert style.output([answer], 12, 12) == piece.replace(b"7", b"12")


def test_an_ordinary_answer_is_stored_as_it_reads():
    assert Style("Case {case}: ").exact_answer(b"Case 2: a\\b\nc\n", 2) == "a\\b\nc"
    assert Style("Case {case}: ").exact_answer(b"Case 3: a\n", 2) is None


def test_cases_that_share_an_answer_show_none_and_print_it_once():
    answers = ["x", *joint_answers(b"a\n\nb\n", 2), "y"]
    assert [shown(answer) for answer in answers] == ["x", None, None, "y"]
    assert Style(separator="\n").output(answers, 1, 4) == b"x\n\na\n\nb\n\ny\n"


def test_a_packs_answer_that_looks_encoded_is_printed_as_it_was():
    style = Style("#{case} ")
    assert style.join([style.tidy_answer(f"{MARK}^|\n", 1)], 2) == f"#2 {MARK}^|\n"


@pytest.mark.parametrize("style", STYLES, ids=repr)
def test_a_style_is_found_from_two_cases_apart_and_together(style):
    apart = [style.output([answer], 1, 1) for answer in ("17", "NO\n3")]
    assert style in fitting_styles(apart, style.output(["17", "NO\n3"], 1, 2))


@pytest.mark.parametrize(
    ("apart", "together"),
    [
        ([b"3\n", b"4\n"], b"3\n7\n"),
        ([b"1\n", b"1\n"], b"1\n2\n"),
        ([b"5\n", b"5\n"], b"5\n"),
        ([b"", b""], b""),
        ([b"1 cases\n3\n", b"1 cases\n4\n"], b"2 cases\n3\n4\n"),
    ],
)
def test_no_style_fits_cases_that_depend_on_each_other(apart, together):
    assert fitting_styles(apart, together) == []


def test_a_style_is_guessed_from_a_whole_output_only_where_it_shows():
    for style in (Style("Case #{case}: "), Style("{case:3}. ", "\n", "TOP\n"), Style("", "\n")):
        assert guess_style(style.output(["a\nb", "c"] * 60, 1, 120), 120) == style
    assert guess_style(b"1\n2\n3\n", 3) is None
    assert guess_style(b"a\n\nb\nc\n", 3) is None


def test_an_output_is_cut_exactly_or_not_at_all():
    numbered, parted = Style("{case}. "), Style(separator="\n")
    assert list(cut_at_marks(b"1. a\n7. b\n2. c", 2, numbered)) == [b"1. a\n7. b\n", b"2. c"]
    assert not cut_at_marks(b"1. a\n2. b\n2. c\n", 2, numbered).complete
    assert cut_at_marks(b"a\n\nb\n\nc\n", 2, parted) is None
    assert list(cut_evenly(b"a\nb\nc\nd", 2, Style())) == [b"a\nb\n", b"c\nd"]
    assert cut_evenly(b"a\nb\nc\n", 2, Style()) is None


def test_a_whole_output_gives_the_answers_that_its_pieces_give():
    chance, style = random.Random(2), Style()
    parts = [b"1", b"1", b"2 ", b"\n", b"\r", b"\0", b"\t", b"\xff"]
    for _ in range(2000):
        bodies = [b"".join(chance.choices(parts, k=chance.randrange(3))) for _ in range(2)]
        pieces = [body + b"\n" * (chance.random() < 0.8) for body in bodies]
        assert style.exact_answers(pieces) == [style.exact_answer(each, 1) for each in pieces]
