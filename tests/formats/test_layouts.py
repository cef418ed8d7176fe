import gzip
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casemill_core.formats import scanner
from solvers.errors import InputError
from tests.problems.packs.making import make_pack, source_of, split

# Name: framing, layout, what comes before the cases, the cases, what comes after.
FORMATS = {
    "Codeforces array": ("count", "n\na[n]", "2\n", ["3\n1 2 3\n", "0\n\n"], ""),
    "Codeforces tree": ("count", "n\nrepeat n-1: u v", "2\n", ["3\n1 2\n2 3\n", "1\n"], ""),
    "Codeforces groups": (
        "count",
        "n\nrepeat n:\n  k\n  members[k]",
        "2\n",
        ["2\n1 7\n3 1 2 3\n", "1\n0\n"],
        "",
    ),
    "Codeforces single test": ("one", "n q a[n] repeat q: l r", "", ["2 1\n5 6\n1 2\n"], ""),
    "Hacker Cup grid": ("count", "r c\nrows[r]", "2\n", ["2 3\n.^.\n#..\n", "1 1\n^\n"], ""),
    "Hacker Cup names": ("count", "n\nrepeat n: line", "2\n", ["2\nAda L\n\n", "1\n  x y \n"], ""),
    "HDU pairs to the end": ("eof", "a b", "", ["1 5\n", "10 20\n", "-1 1\n"], ""),
    "HDU matrix": ("until 0 0", "n m\ncells[n*m]", "", ["1 2\n0 0\n", "0 3\n"], "0 0\n"),
    "HDU triangle": ("until 0", "n\nd[n*(n-1)/2]", "", ["3\n1 2\n4\n", "1\n"], "0\n"),
    "HDU first is zero": ("until 0 *", "n k\na[n]", "", ["1 0\n0\n", "2 2\n0 1\n"], "0 0\n"),
    "HDU edges up to 0 0": (
        "until -1 -1",
        "repeat until 0 0: u v",
        "",
        ["6 8  5 3\n5 0 0 0\n\n", "0 0\n"],
        "-1 -1\n",
    ),
    "UVa every line": ("eof", "line", "", ["a b\n", "\n", " c\n", "\n"], ""),
    "UVa pairs of lines": ("eof", "line\nline", "", ["abc\n\n", "\nx\n"], ""),
    "UVa blank after the count": (
        "count",
        "repeat until blank: line",
        "2\n",
        ["\nRed Oak\nAsh\n", "\nElm\n"],
        "",
    ),
    "UVa blank after each": ("eof", "repeat until blank: x y", "", ["1 2\n3 4\n\n", "5 6\n"], ""),
    "UVa two sections": (
        "count",
        "n\nrepeat until blank: u v\nrepeat until blank: line",
        "2\n",
        ["\n3\n1 2\n\nask 1\n", "\n1\n\nask 2\n"],
        "",
    ),
    "UVa word sentinel": ("until END", "line", "", ["END of it\n", "x\n"], "END\n"),
    "UVa star sentinel": ("until *", "word", "", ["Hajj\n", "0\n"], "*\n"),
    "UVa text up to #": ("eof", "repeat until #: line", "", ["a\n\n# b\n#\n", "#\n"], ""),
    "UVa rest of the line": ("count", "n\nrepeat n: id line", "1\n", ["2\n1 A B\n2 C\n"], ""),
    "an inner name hides an outer": (
        "eof",
        "n\nrepeat 2: n a[n]\nb[n]",
        "",
        ["1\n2 a b\n0\nz\n", "0\n0\n0\n"],
        "",
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_is_cut_into_the_users_own_text(tmp_path, name):
    framing, layout, before, cases, after = FORMATS[name]
    pack = make_pack(tmp_path, cases=framing, layout=layout)
    text = before + "".join(cases) + after
    notes = []
    found = split(pack, text, notes=notes)
    assert [case for _, case in found] == cases
    assert notes == []
    assert b"".join(pack.write((c.encode() for c in cases), len(cases))).decode() == text

    for ends in ("\r\n", "\r"):
        for piece in (1, 2, 5):
            assert split(pack, text.replace("\n", ends), piece=piece) == found
    assert split(pack, gzip.compress(text.encode("utf-16"))) == found
    for case in filter(str.strip, cases):
        alone = b"".join(pack.write([case.encode()], 1))
        assert [again for _, again in split(pack, alone)] == [case]


def test_cases_know_their_line_and_may_share_one(tmp_path):
    pack = make_pack(tmp_path, layout="n a[n]")
    assert split(pack, "\n3 1 5 1 6\n\n\n1 7") == [(2, " 1 5\n"), (2, " 1 6\n\n\n"), (5, "1 7\n")]


def test_a_last_case_gets_its_blank_line_when_another_follows(tmp_path):
    pack = make_pack(tmp_path, cases="eof", layout="repeat until blank: line")
    assert b"".join(pack.write([b"last\n", b"first\n\n", b"x\n"], 3)) == b"last\n\nfirst\n\nx\n"


def test_batches_are_bounded_and_lines_are_counted_across_a_long_file(tmp_path):
    pack = make_pack(tmp_path, cases="eof", layout="n\na[n]")
    text = "1\n5\n" * 70 + ("300000\n" + "7 " * 300_000 + "\n") * 4 + "1\n5\n"
    batches = list(pack.read(source_of(text)))
    assert [(b.first, len(b)) for b in batches] == [
        (1, 32), (33, 32), (65, 7), (72, 1), (73, 1), (74, 2),
    ]  # fmt: skip
    assert [line for b in batches for line in b.lines] == list(range(1, 150, 2))
    assert b"".join(b.data for b in batches) == text.encode()


@pytest.mark.parametrize(
    ("framing", "layout", "text", "message"),
    [
        ("count", "n", " \n", "in: the file is empty"),
        ("count", "n", "Sample\n1\n5", "in:1: expected a whole number for the number of cases"),
        ("count", "n", "-1\n", "in:1: the number of cases is -1"),
        ("count", "n", "3\n5\n6\n", "in:3: case 3: the file ends after 2 cases, but line 1 says 3"),
        ("count", "n", "1\n5\n6\n", "in:3: found '6' after the last case (line 1 says 1)"),
        ("eof", "n a[n]", "1 5\n\x1b[2J 1", "in:2: case 2: expected a whole number for `n`, but "
         "found '\\x1b[2J'"),
        ("eof", "n a[n]", "2\xa05 6", "no-break"),
        ("eof", "n a[n]", "9" * 5000, "at most 18 digits"),
        ("eof", "n\na[2*n]", "2\n1 2\n3\n\n", "in:3: case 1: the file ends after 3 of the 4 "
         "tokens of `a[2*n]` (n = 2 on line 1)"),
        ("eof", "m\nrepeat m: u v", "3\n1 2\n3", "in:3: case 1: the file ends before `v`, in "
         "round 2 of 3 of `repeat m` (m = 3 on line 1)"),
        ("eof", "n a[n-2]", "2\n1\n", "in:2: case 2: the count `n-2` is -1 (n = 1 on line 2)"),
        ("eof", "n a[6/n]", "0", "divides by zero"),
        ("eof", "n\nline", "1 2\nx\n", "in:1: case 1: expected the line to end, but found '2'"),
        ("eof", "repeat until 0: x", "1 2", "the file ends before the `0` that ends a repeat"),
        ("eof", "n repeat until 9: a[n]", "0 1", "reads nothing"),
        ("eof", "a[0]", "1", "reads nothing"),
        ("eof", "n repeat n*n: x", "9" * 18, "the file ends before `x`"),
        ("until 0", "n", "1\n0\n1\n0\n", "in:3: found '1' after the final `0`"),
        ("one", "a b", "1 2\n3", "in:2: found '3' after the case"),
        ("eof", "n", "1\n" * 300 + "\0", "in:301: case 301: the file is binary"),
        ("count", "n\na[n]", "3\n1\n5 6\n1\n7\n1\n8\n", "case 1 ends in the middle of line 3"),
    ],
)  # fmt: skip
def test_a_bad_file_is_refused_by_line_and_case(tmp_path, framing, layout, text, message):
    with pytest.raises(InputError) as refusal:
        split(make_pack(tmp_path, cases=framing, layout=layout), text)
    assert message in str(refusal.value)
    assert "\x1b" not in str(refusal.value)
    assert len(str(refusal.value)) < 400


def test_a_huge_count_of_nothing_ends_at_once(tmp_path):
    pack = make_pack(tmp_path, cases="eof", layout="n m repeat n: a[m]")
    assert len(split(pack, "999999999999999999 0")) == 1


def test_a_case_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_CASE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="case 2: the case is larger than the limit of 1 MB"):
        split(make_pack(tmp_path, cases="eof"), "1\n" + "2" * (2 << 20))


def test_a_missing_sentinel_gets_a_note(tmp_path):
    notes = []
    assert len(split(make_pack(tmp_path, cases="until 0"), "1\n2\n", notes=notes)) == 2
    assert notes == ["in: note: the final `0` is missing"]


@pytest.mark.parametrize("name", FORMATS)
def test_damage_gives_a_refusal_or_cases_that_read_back(tmp_path, name):
    framing, layout, before, cases, after = FORMATS[name]
    pack = make_pack(tmp_path, cases=framing, layout=layout)
    text = before + "".join(cases) + after

    @settings(derandomize=True, deadline=None, max_examples=40, database=None)
    @given(st.integers(0, len(text)), st.integers(0, 3), st.text("012 \n-x#", max_size=3))
    def check(at, length, insertion):
        damaged, found = text[:at] + insertion + text[at + length :], None
        with suppress(InputError):
            found = split(pack, damaged)
        if found:
            assert split(pack, damaged, piece=1) == found
            written = b"".join(pack.write((case.encode() for _, case in found), len(found)))
            again = [case.split() for _, case in split(pack, written)]
            assert again == [case.split() for _, case in found]

    check()
