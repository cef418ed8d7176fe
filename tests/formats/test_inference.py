import gzip
import random
import tomllib

import pytest

from casemill_core.formats.inference import infer, ranking
from casemill_core.formats.text_format import TextFormat
from solvers.errors import InputError
from tests.formats import shapes
from tests.formats.reading import batches_of, lines_of

every_shape = pytest.mark.parametrize("shape", shapes.SHAPES, ids=lambda shape: shape.__name__)


@pytest.fixture
def inferred(tmp_path):
    def run(text, answers=None):
        (tmp_path / "in").write_bytes(text.encode() if isinstance(text, str) else text)
        (tmp_path / "ans").write_text(answers or "")
        return infer(tmp_path / "in", tmp_path / "ans" if answers else None)

    return run


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(ranking, "_SAMPLES", ((4000, 1000), (40_000, 10_000)))


@every_shape
@pytest.mark.parametrize("count", [3, 40, 3000])
def test_counted_cases_of_the_usual_shapes_are_found(inferred, shape, count):
    text, starts = shapes.make_file(shape, count, most=4)
    found = inferred(text)
    assert lines_of(found.candidates[0], text) == starts
    assert found.sure or count == 3


@every_shape
def test_cases_without_a_count_are_found(inferred, shape):
    text, starts = shapes.make_file(shape, 41, counted=False)
    assert lines_of(inferred(text).candidates[0], text) == starts


@pytest.mark.parametrize(
    ("shape", "sentinel"),
    [
        (shapes.pair, "0 0"),
        (shapes.array, "0"),
        (shapes.graph, "0 0"),
        (shapes.matrix, "-1"),
        (shapes.two_lists, "0\n0"),
        (shapes.sentences, "END"),
        (shapes.grid, "#"),
    ],
)
def test_a_sentinel_is_found_and_written_as_the_file_has_it(inferred, shape, sentinel):
    text, starts = shapes.make_file(shape, 30, counted=False, sentinel=sentinel)
    found = inferred(text.replace("\n", "\r\n"))
    assert str(found.candidates[0].framing) == f"until {sentinel}"
    assert lines_of(found.candidates[0], text) == starts
    assert found.sure


@pytest.mark.parametrize(
    ("text", "cases", "preamble", "layout"),
    [
        ("3\n1 2\n3 4\n5 6", "count", "", "x y"),
        ("2\n3\n1 2 3\n2\n4 5\n", "count", "", "n\na[n]"),
        ("3\n2\n1 2\n0\n\n1\n5\n", "count", "", "n\na[n]"),
        ("2\n3 2\n1 2\n2 3\n5 1\n4 5\n", "count", "", "n m\nrepeat m: x y"),
        ("2\nhello world\nfoo\n", "count", "", "line"),
        ("3\nabc\n\nde\n", "count", "", "line"),
        ("ab\ncd\n\nef\n\ngh\nij\nkl\n\nmn\nop\n", "eof", "", "repeat until blank: s"),
        ("5\n10 20 30 40 50\n", "one", "", "n\na[n]"),
        ("3 4\n1 2 3 4\n4 5 6 7\n7 8 9 9\n", "count T", "T n", "a[n]"),
    ],
)
def test_a_file_typed_by_hand_gets_the_layout_that_a_person_would_write(
    inferred, text, cases, preamble, layout
):
    assert inferred(text).candidates[0] == TextFormat.parse(cases, layout, preamble, raw=True)


def test_a_dictionary_above_the_cases_is_a_preamble(inferred):
    rng = random.Random(1)
    words = "".join(f"{shapes.word(rng, 6)}\n" for _ in range(25))
    cases, _ = shapes.make_file(shapes.array, 20)
    found = inferred(f"25\n{words}{cases}")
    assert found.candidates[0].preamble == "n\nrepeat n: s"
    assert not found.sure


def test_lines_that_nothing_marks_off_are_sure_only_with_their_answers(inferred):
    text, _ = shapes.make_file(shapes.pair, 12, counted=False)
    assert not inferred(text).sure
    assert inferred(text, "7\n" * 12).sure
    found = inferred(text, "".join(f"Case #{number}:\n1\n2\n" for number in (1, 2, 3, 4)))
    assert lines_of(found.candidates[0], text) == [1, 4, 7, 10]


def test_answers_that_are_numbered_otherwise_raise_a_doubt(inferred):
    text, _ = shapes.make_file(shapes.array, 7)
    found = inferred(text, "Case 1: 5\nCase 2: 6\n")
    assert not found.sure
    assert "7 cases, but the answers are numbered up to 2" in found.reason


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("3\n1 2\n3 4\n5 6\nthe end\n", "text follows the last of its 3 cases, from line 5"),
        ("2\n3\n1 2 3\n2\n4 5\n1\n9\n", "text follows the last of its 2 cases, from line 6"),
        ("3\n1 2 3\n2\n4 5\n0\n2\n8 9\n1\n7\n0\n", "text follows the sentinel on line 5"),
        ("", "the file is empty"),
        (" \n\n", "the file is empty"),
        ("1\n\0\n", "NUL"),
    ],
)
def test_a_file_that_no_format_fits_says_why(inferred, text, reason):
    found = inferred(text)
    assert (found.candidates, found.sure) == ([], False)
    assert reason in found.reason


def test_a_line_of_zeros_among_uncounted_cases_raises_a_doubt(inferred):
    text, starts = shapes.make_file(shapes.array, 20, counted=False)
    found = inferred(f"{text}0\n2\n5 6\n")
    assert not found.sure
    assert f"line {starts[-1] + 2}" in found.reason


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("sentinel", ["", "0"])
@pytest.mark.parametrize("most", [8, 1000], ids=["small cases", "large cases"])
def test_a_large_file_is_known_by_its_start_and_its_end(inferred, pack, sentinel, most):
    count = 16_000 // most
    options = {"most": most, "counted": not sentinel, "sentinel": sentinel}
    text, starts = shapes.make_file(shapes.array, count, **options)
    assert len(text) > 40_000
    assert lines_of(inferred(pack(text.encode())).candidates[0], text) == starts


@pytest.mark.usefixtures("small_samples")
def test_a_width_that_changes_past_the_sample_leaves_a_candidate_that_fits(inferred):
    text = "3000\n" + "10 20\n" * 2999 + "10 20 30\n"
    first, spare, *_ = inferred(text).candidates
    with pytest.raises(InputError):
        lines_of(first, text)
    assert len(lines_of(spare, text)) == 3000


@pytest.mark.usefixtures("small_samples")
def test_a_pattern_in_a_large_file_is_not_taken_for_its_layout(inferred):
    text = "6000\n" + "12 34\n56 7\n" * 3000
    assert len(lines_of(inferred(text).candidates[0], text)) == 6000


def test_every_candidate_for_random_text_fits_it_and_can_be_a_pack(inferred):
    rng, tried = random.Random(1), 0
    pieces = ["0", "1", "2", "2", "3", "-1", "x", "#", "a:b", "END", "1.5", "\xe9", "9" * 10, "*"]
    for _ in range(150):
        lines = [" ".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(rng.randrange(9))]
        text = rng.choice(["\n", "\r\n"]).join(lines)
        for format in inferred(text).candidates:
            assert TextFormat.parse(**tomllib.loads(format.to_toml()), raw=True) == format
            (batch,) = batches_of(format, text)
            written = b"".join(format.write(batch, len(batch), batch.preamble))
            assert written.split() == text.encode().split()
            tried += 1
    assert tried > 150
