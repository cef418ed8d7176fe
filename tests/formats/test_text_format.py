import tomllib

import pytest

from casemill_core.formats.expression import parse_expression
from casemill_core.formats.grammar import GrammarError
from casemill_core.formats.style import Style
from casemill_core.formats.text_format import ONE_CASE, TextFormat, describe
from solvers.errors import InputError
from tests.formats.reading import batches_of, cases_of

COMMANDS = "q\nrepeat q:\n  op\n  if op = 1: l r\n  if op = 2 ASK: k a[k]\n  else: x"


def last_case_alone(format, text):
    batch = batches_of(format, text)[-1]
    return b"".join(format.write([batch.case(len(batch) - 1)], 1, batch.preamble)).decode()


@pytest.mark.parametrize(
    ("cases", "preamble", "layout", "text", "alone"),
    [
        ("count N", "L D N w[D]", "p", "3 2 2\nabc\nbca\nx\ny\n", "3 2 1\nabc\nbca\ny\n"),
        ("count T", "T w", "a[w]", "002 2\n1 2\n3 4\n", "1 2\n3 4\n"),
        ("count", "n a[n]", "l r", "2\n7 8\n2\n1 1\n1 2\n", "2\n7 8\n1\n1 2\n"),
        ("eof", "repeat until #: w", "line", "a\n#\nx y\nz\n", "a\n#\nz\n"),
        ("until 0", "n", "a[n] n b[n]", "1\n5 2 6 6\n7 1 8\n0\n", "1\n7 1 8\n0\n"),
        ("until <0", "", "x", "0\n-0\n-7.5\n", "-0\n-1\n"),
        ("until 0\n0", "", "a b", "0\n1\n2\n0\n0\n0\n", "2\n0\n0\n0\n"),
        ("count", "", "k a[2^k]", "2\n0\n5\n1\n5 6\n", "1\n1\n5 6\n"),
        ("eof", "", COMMANDS, "2\n1 5 6\nASK 2 1 1\n2\n2 0\n9 1\n", "2\n2 0\n9 1\n"),
        ("eof", "", "n a[*]\nrepeat n: b[*]", "1 x y\n\n1 2\n2\na\n\nb c\n", "2\na\n\nb c\n"),
    ],
)
def test_a_case_is_written_back_with_all_that_it_needs(cases, preamble, layout, text, alone):
    format = TextFormat.parse(cases, layout, preamble)
    assert len(cases_of(format, text)) == 2
    assert last_case_alone(format, text) == alone
    assert last_case_alone(TextFormat.from_data(format.to_data()), text) == alone


@pytest.mark.parametrize(
    ("cases", "preamble", "layout", "text"),
    [
        ("count", "", "n a[n]", b"2\r\n1\r\n5\r\n\r\n2\r\n\xff\x00 6"),
        ("count", "", "line", b" 2 \r\r\na\rb\r\r\nc\r\r\n"),
        ("until 0 0", "", "a b", b"1 2\r\n3 4\r\n0 0\r\n"),
        ("count T", "m T", "x", b"7 2\r\n1\r\n2\r\n"),
        ("eof", "", "repeat until blank: line", b"a\r\n\r\nb\r\nc"),
    ],
)
def test_raw_cases_written_back_are_the_files_own_bytes(cases, preamble, layout, text):
    format = TextFormat.parse(cases, layout, preamble, raw=True)
    (batch,) = batches_of(format, text)
    assert len(batch) == 2
    assert b"".join(format.write(batch, 2, batch.preamble)) == text


def test_a_last_case_gets_its_line_end_when_another_follows():
    format = TextFormat.parse("count", "x", raw=True)
    pieces = format.pieces([b"6", b"5\r\n"], 2, b"2\r\n")
    assert list(pieces) == [b"2\r\n", b"6\r\n", b"5\r\n", b""]


@pytest.mark.parametrize("text", [b"", b"\n \n", b"\x00\xff\r", b"1 2"])
def test_any_file_is_one_case(text):
    assert cases_of(ONE_CASE, text) == [text]
    assert b"".join(ONE_CASE.write([text], 1)) == text


def test_an_empty_file_is_a_packs_one_case():
    assert cases_of(TextFormat.parse("one", "n a[n]"), "") == [b""]


def test_a_released_job_has_no_layout_and_still_writes():
    format = TextFormat.from_data({"kind": "pack", "cases": "until 0 *", "parted": "yes"})
    assert b"".join(format.write([b"a\n", b"b\n"], 2)) == b"a\n\nb\n\n0 0\n"


def test_a_format_reads_back_from_its_pack_lines():
    style = Style(label='"{case}"\\: ', separator="\n", header="é\x7f\n")
    format = TextFormat.parse("until 0\n0", COMMANDS, "n\nrepeat until \\: w", style)
    keys = tomllib.loads(format.to_toml())
    assert [keys.pop(key) for key in ("cases", "layout")] == ["until 0\n0", COMMANDS]
    assert keys.pop("preamble") == format.preamble
    assert Style(**keys) == style


def test_a_format_is_described_in_one_line():
    tree = TextFormat.parse("count", "n\nrepeat n-1:\n  u v")
    assert describe(tree) == "a count, then cases of `n; repeat n-1: u v`"
    assert describe(TextFormat.parse("until 0", "x")) == "cases of `x` up to `0`"


@pytest.mark.parametrize(("text", "value"), [("2^n-1", 7), ("2^n^2", 512), ("-n^2", -9)])
def test_a_power_binds_tightest_and_from_the_right(text, value):
    assert parse_expression(text).evaluate({"n": 3}) == value


@pytest.mark.parametrize(
    ("cases", "preamble", "layout", "key", "reason"),
    [
        ("count N", "", "x", "cases", "`preamble` must read"),
        ("count N", "N a[N]", "x", "cases", "changes when the file is split"),
        ("count N", "N", "a[N]", "cases", "changes when the file is split"),
        ("eof", "a[k]", "x", "preamble", "`k` is not read"),
        ("eof", "", "if op = 1: x", "layout", "`op` is not read"),
        ("eof", "", "op if op = : x", "layout", "needs values and a colon"),
        ("eof", "", "op\nif op = 1: x\nif op = 1: y", "layout", "already takes `op = 1`"),
        ("eof", "", "op\nelse: x", "layout", "must directly follow"),
        ("eof", "", "op\nif op = 1: k\na[k]", "layout", "`k` is not read"),
    ],
)
def test_a_bad_format_names_its_key(cases, preamble, layout, key, reason):
    with pytest.raises(GrammarError, match=reason) as refusal:
        TextFormat.parse(cases, layout, preamble)
    assert refusal.value.key == key


def test_released_layouts_may_use_if_and_else_as_names():
    assert cases_of(TextFormat.parse("eof", "if else a[if]"), "1 2 3\n") == [b"1 2 3\n"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n99999999\n", "in:2: case 1: the count `2^k` is too large (k = 99999999 on line 2)"),
        ("1\n-1\n", "has a negative exponent"),
        ("2\n1\n1\xa02\n0\n7\n", "Line 3 has a no-break"),
        (b"2\n1\n1\xa02\n0\n7\n", "Line 3 has a no-break"),
        ("1\n1&nbsp;\n1 2\n", "Line 2 has the HTML entity &nbsp;"),
        ("1<br>\n0\n1\n", "Line 1 has the HTML tag <br>"),
    ],
)
def test_a_refusal_names_its_likely_cause(text, message):
    with pytest.raises(InputError) as refusal:
        cases_of(TextFormat.parse("count", "k a[2^k]"), text)
    assert message in str(refusal.value)


def test_an_error_names_the_preambles_line_far_below_it():
    with pytest.raises(InputError, match=r"of `a\[w\]` \(w = 2 on line 2\)"):
        cases_of(TextFormat.parse("eof", "a[w]", "title w"), "t\n2\n" + "1 2\n" * 400_000 + "1\n")


def test_what_a_web_page_leaves_is_data_in_a_file_that_fits():
    text = "a\xa0b &nbsp;\n"
    assert cases_of(TextFormat.parse("eof", "line"), text) == [text.encode()]


def test_a_line_end_that_was_converted_twice_is_one():
    assert cases_of(TextFormat.parse("eof", "line"), "abc\r\r\nde\r\r\n") == [b"abc\n", b"de\n"]
