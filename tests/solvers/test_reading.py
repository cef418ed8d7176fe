import csv
import gzip
import io
import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from solvers import InputError, InputTooLargeError, Source, recognise
from solvers.grid import scanner
from tests.solvers.mangling import (
    check_damage,
    check_long_file,
    check_respelling,
    random_file,
    respelt,
)
from tests.solvers.reading import (
    HOLE,
    NIGHTMARE,
    PROBLEMS,
    ROBOT,
    answers_of,
    batches_of,
    cases_of,
    each_problem,
    file_of,
    generated,
    refusal_of,
    source_of,
)
from tests.support.commands import CASES

INPUTS = CASES.with_name("inputs")
with (INPUTS / "expected.tsv").open(newline="") as table:
    EXPECTED = {row["file"]: row for row in csv.DictReader(table, delimiter="\t")}
BY_NAME = {problem.name: problem for problem in PROBLEMS}

# Our wording of what expected.tsv asks each message to say.
SAYS = {
    "short-row.in": "case 2: row 2 has 2 cells, but the header on line 4 says 3",
    "crlf-long-row.in": "case 1: row 4 has 6 cells, but the header on line 1 says 5",
    "swapped-sides.in": "the header is width, then height",
    "zero-for-o.in": "the digit 0 where the letter O belongs",
    "ellipsis.in": "An editor turned three dots into one character",
    "html-entity.in": "an HTML entity, copied from a page's source",
    "ends-early.in": "case 3: the file ends after 7 of 10 rows",
    "count-too-high.in": "4 cases announced, 3 found",
    "count-too-low.in": "more data after the 2 announced cases",
    "two-files-joined.in": "more data after the final 0",
    "one-ghost.in": "case 1: the grid has one Z; it needs two",
    "hole-off-grid.in": "the hole is off the grid: its row is 2\n  | 2 1\n  Rows and columns count",
    "blocked-corner.in": "case 1: the goal must be safe",
    "other-problem.in": "looks like hole-of-black",
    "empty.in": "the file is empty",
}

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
small_files = {
    "problem": st.sampled_from(PROBLEMS),
    "rows": st.integers(2, 6),
    "cols": st.integers(2, 40),
    "cases": st.integers(1, 3),
    "seed": st.integers(0, 2**32),
}


@pytest.mark.parametrize("step", [1, 1 << 20])
@pytest.mark.parametrize("name", EXPECTED)
def test_files_as_people_bring_them(name, step):
    row, text = EXPECTED[name], (INPUTS / name).read_bytes()
    problem = BY_NAME[row["problem"]]
    if row["exit"] == "0":
        assert "|".join(answers_of(problem, text, step=step)) == row["output"]
    else:
        error = refusal_of(problem, text, step=step)
        assert SAYS[name] in str(error)
        assert not row["line"] or error.line == int(row["line"])


@seeded
@given(**small_files)
def test_any_respelling_gives_the_same_cases(problem, rows, cols, cases, seed):
    rng = random.Random(seed)
    check_respelling(problem, random_file(problem, rng, rows, cols, cases), rng)


@seeded
@given(**small_files)
def test_any_damage_is_refused_or_leaves_a_valid_file(problem, rows, cols, cases, seed):
    rng = random.Random(seed)
    text = random_file(problem, rng, rows, cols, cases)
    for _ in range(5):
        check_damage(problem, text, rng)


@seeded
@given(problem=st.sampled_from(PROBLEMS), at=st.integers(0, 200), junk=st.binary(max_size=12))
def test_any_bytes_give_answers_or_a_printable_refusal(problem, at, junk):
    sample = problem.sample()
    try:
        assert None not in answers_of(problem, sample[:at] + junk + sample[at:])
    except InputError as error:
        assert str(error).replace("\n", "").isprintable()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\u3000\r\n"], ids=repr)
def test_refills_of_the_buffer_change_no_case_and_no_line(ending):
    clean = generated(NIGHTMARE, 300, 70)
    (expected,) = batches_of(NIGHTMARE, clean)
    text = clean.replace(b"\n", ending.encode())
    for step in (61, 8191, 8193, 1 << 20):
        assert batches_of(NIGHTMARE, text, step=step) == [expected]
    late = {str(refusal_of(NIGHTMARE, text[:-20] + b"?" + text[-20:], step=s)) for s in (61, 9999)}
    assert len(late) == 1


@each_problem
def test_a_file_cut_anywhere_is_refused_or_holds_whole_cases(problem):
    sample, whole = problem.sample(), cases_of(problem, problem.sample())
    for length in range(len(sample.rstrip())):
        notes = []
        try:
            cases = cases_of(problem, sample[:length], note=notes.append)
        except InputError:
            continue
        assert problem is not NIGHTMARE
        assert cases == whole[: len(cases)]
        assert problem is ROBOT or "the final 0 is missing" in notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "shift-jis", "utf-16", "utf-16-be", "utf-32"])
def test_a_title_in_any_encoding_is_skipped_with_a_note(encoding):
    notes = []
    text = "入力例 1\n\n2 2\n..\n..\n".encode(encoding)
    (batch,) = batches_of(ROBOT, text, note=notes.append)
    assert list(batch.lines) == [3]
    assert len(notes) == 1
    assert notes[0].startswith("f.in:1: note: skipped the title")


@pytest.mark.parametrize(
    "text",
    [
        b"1. 2 2 .X ..",
        b"`2 2 .X ..`",
        b"~~~\n2 2\n.X\n..\n~~~\n",
        b"\x95 2\xa02\n.X\n..\n",
        b"2 2 . X\n. .\n",
        b"Problem X 1\n2\n2\n.x ..",
        b"\n" * 100_000 + b"2 2 .X ..",
    ],
    ids=lambda text: repr(text[-24:]),
)
def test_other_ordinary_spellings(text):
    assert file_of(ROBOT, cases_of(ROBOT, text)) == b"2 2\n.X\n..\n"


@pytest.mark.parametrize(
    ("problem", "text", "line", "says"),
    [
        (ROBOT, "2 4\n. . . .\n. . . .\n", 2, "sides look swapped"),
        (ROBOT, "3 2\n. .\n. .\n. .\n", 2, "sides look swapped"),
        (NIGHTMARE, "1\n4 2\nZ..M\nZ..G\n", 3, "the header is height, then width"),
        (ROBOT, "3 2\n.. .\n...\n", 2, "spaces between some of its cells"),
        (ROBOT, "..\n2 2\n..\n..\n", 1, "expected the width, found '..'"),
        (ROBOT, "Input 2 2 .. ..\n2 2\n..\n..\n", 1, "A title needs a line of its own"),
        (ROBOT, "2,2\n..\n..\n", 1, "CSV"),
        (ROBOT, "2x2\n..\n..\n", 1, "a space between them"),
        (ROBOT, "\uff12 \uff12\n..\n..\n", 1, "full-width"),
        (ROBOT, "-2 2\n..\n..\n", 1, "negative"),
        (ROBOT, "2 2\\n..\\n..", 1, "printf"),
        (ROBOT, "2\n2 2\n..\n..\n2 2\n..\n..\n", 2, "no count of cases"),
        (ROBOT, "2 2\n..\n..\n0 0\n", 4, "no closing 0"),
        (ROBOT, "2 2\n..\n..2 2\n..\n..", 3, "Were two files joined?"),
        (ROBOT, "2 2\n..\n..\n..\n", 4, "Case 1 has more rows"),
        (ROBOT, "2 3\n..\n..\n2 2\n..\n..\n", 4, "A row is missing"),
        (ROBOT, "2 2\n..\n..\nSample Output\n2\n", 4, "not inside or below it"),
        (ROBOT, "```\n2 2\n..\n..\n```\n2\n", 6, "after the closing code fence"),
        (ROBOT, "2 2\n.\x1b[2J\n..\n", 2, "  | .\\x1b[2J"),
        (ROBOT, "513 2\n", 1, "the width is 513, but it must be 2 to 512"),
        (ROBOT, "2 4294967298\n..\n..\n", 1, "the height is 4294967298"),
        (HOLE, "2000000000\n", 1, "must be 2 to 4,096"),
        (HOLE, "2\nXO\nOO\n1 0\n0\n", 2, "the start must be blank"),
        (HOLE, "2\n00\n00\n1 0\n0\n", 2, "the digit 0 where the letter O belongs"),
        (HOLE, "2\nOO\nOO\n1 0\nO\n", 5, "the letter O where the digit 0 belongs"),
        (HOLE, "2\nO\u041e\nOO\n1 0\n0\n", 2, "cyrillic capital letter o"),
        (HOLE, "2\nOO\nOO\n0 2\n0\n", 4, "its column is 2"),
        (HOLE, "2\nOO\nOO\n1", 4, "the file ends before the hole's column"),
        (NIGHTMARE, "2 4\nZ..M\nZ..G\n", 2, "starts with the number of cases"),
        (NIGHTMARE, "1\n2 4\nZ.ZM\nZ..G\n", 4, "one Z too many"),
        (NIGHTMARE, "1\n2 4\nZ...\nZ..G\n", 2, "has no M"),
        (NIGHTMARE, "10000001\n", 1, "limit of 10,000,000 cases"),
    ],
    ids=lambda value: getattr(value, "name", None) or ascii(value),
)
def test_a_refusal_names_the_line_and_the_cause(problem, text, line, says):
    error = refusal_of(problem, text.encode())
    assert error.line == line
    assert says in str(error)


def test_a_long_line_is_shown_around_its_fault():
    row = b"." * 300 + b"?" + b"." * 99
    error = refusal_of(ROBOT, b"400 2\n" + row + b"\n" + row)
    assert "column 301" in error.reason
    assert "?" in error.excerpt
    assert len(error.excerpt) < 80


@pytest.mark.parametrize(("owner", "reader"), list(itertools.permutations(BY_NAME, 2)))
def test_a_file_of_another_problem_is_named(owner, reader):
    assert f"looks like {owner}" in refusal_of(BY_NAME[reader], BY_NAME[owner].sample()).hint


class Endless(io.RawIOBase):
    def __init__(self, start, piece):
        self.pieces, self.given = itertools.chain([start], itertools.repeat(piece)), 0

    def read(self, size):
        self.given += 1
        return next(self.pieces)


@pytest.mark.parametrize(("start", "piece"), [(b"9", b"9"), (b"2 2\n", b"."), (b"x", b"title\n")])
def test_an_endless_token_is_refused_without_reading_on(start, piece):
    stream = Endless(start, piece * 10_000)
    with pytest.raises(InputError):
        list(ROBOT.read(Source(stream)))
    assert stream.given < 20


def test_a_gzip_that_unpacks_without_end_stops_at_the_limit():
    stream = Endless(gzip.compress(b"2 2"), gzip.compress(b" " * 2**20))
    with pytest.raises(InputTooLargeError, match="limit of 5,000,000 bytes"):
        list(ROBOT.read(Source(stream, max_bytes=5_000_000)))


def test_more_cases_than_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(scanner, "MAX_CASES", 3)
    assert len(cases_of(ROBOT, b"2 2 .. .. " * 3)) == 3
    assert "more than the limit" in refusal_of(ROBOT, b"2 2 .. .. " * 4).reason


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (gzip.compress(b"2 2 .. ..")[:-3], "gzip data ends early"),
        (gzip.compress(b"2 2 .. ..")[:-8] + b"12345678", "gzip data is damaged"),
        ("2 2 .. ..".encode("utf-16")[:-1], "does not stay so"),
        (b"PK\x03\x04....", "a zip archive"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + b"a" * 50, "binary"),
    ],
    ids=range(5),
)
def test_what_is_not_text_is_refused_as_what_it_is(text, says):
    assert says in refusal_of(ROBOT, text).reason


@each_problem
def test_auto_recognises_a_file_and_leaves_it_readable(problem):
    rng = random.Random(3)
    for text in [generated(problem, 2, 400), *(respelt(problem.sample(), rng) for _ in range(30))]:
        source = source_of(text)
        assert recognise(source) is problem
        assert [case for batch in problem.read(source) for case in batch] == cases_of(problem, text)


@pytest.mark.parametrize("name", ["one-ghost.in", "zero-for-o.in", "swapped-sides.in"])
def test_auto_recognises_a_damaged_file(name):
    assert recognise(source_of((INPUTS / name).read_bytes())).name == EXPECTED[name]["problem"]


@pytest.mark.parametrize(
    ("text", "says"), [(b"0\n", "fits several"), (b"3\n1 2 3\n", "fits none"), (b" \n", "empty")]
)
def test_auto_does_not_guess(text, says):
    with pytest.raises(InputError, match=says):
        recognise(source_of(text))


@each_problem
def test_a_long_file_reads_alike_in_large_and_small_pieces(problem):
    rng = random.Random(4)
    for _ in range(10):
        check_long_file(problem, rng)


@each_problem
def test_small_batches_hold_the_same_cases(problem):
    text = generated(problem, 40, 500, family="open")
    small = list(problem.read_small(source_of(text)))
    assert len(small) > 1
    assert [case for batch in small for case in batch] == cases_of(problem, text)
