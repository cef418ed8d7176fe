import itertools
import re

import pytest

from solvers.line_ends import chunks_with_lf, lines_with_ends, with_lf

TEXTS = [bytes(text) for size in range(7) for text in itertools.product(b"a\r\n", repeat=size)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"], ids=repr)
def test_each_kind_of_line_end_is_one_lf(end):
    text = end.join(["a", "", "b", ""])
    assert with_lf(text) == "a\n\nb\n"
    assert with_lf(text.encode()) == b"a\n\nb\n"
    assert lines_with_ends(text.encode()) == [(line + end).encode() for line in ("a", "", "b")]


def test_a_stream_gives_the_same_text_wherever_it_is_cut():
    for text in TEXTS:
        expected = re.sub(rb"\r{0,2}\n|\r", b"\n", text)
        ended = expected + b"\n" if expected.endswith(b"a") else expected
        assert with_lf(text) == expected
        for step in (1, 2, 3):
            chunks = [b"", *(text[at : at + step] for at in range(0, len(text), step))]
            pieces = list(chunks_with_lf(chunks))
            assert all(pieces)
            assert b"".join(pieces) == expected
            assert b"".join(chunks_with_lf(chunks, end_last_line=True)) == ended
