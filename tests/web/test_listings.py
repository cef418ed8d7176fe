"""Which lines of a source a compiler's or a crash's words are linked to."""

import pytest

from casemill.web.listings import linked, listing_of

SOURCE = b"\xef\xbb\xbfpublic class Main {\r\n// two\r}\n"


@pytest.mark.parametrize(
    ("path", "message", "anchors"),
    [
        ("src/a.cpp", "./src/a.cpp:2:9: error\n/usr/include/data.cpp:1: note", ["L2"]),
        ("a.cpp", "a.cpp:4:1: error: past the end", []),
        ("my sol.txt", 'File "my sol.txt.py", line 3', ["L3"]),
        ("a.pas", "a.pas(1,5) Fatal", ["L1"]),
        ("pasted.java", "at Scanner.next(Scanner.java:2)\nat Main.main(Main.java:3)", ["L3"]),
    ],
)
def test_only_places_in_the_source_are_linked_and_no_word_is_lost(path, message, anchors):
    pieces = linked(message, [listing_of(path, SOURCE)])
    assert [anchor for _, anchor in pieces if anchor] == anchors
    assert "".join(text for text, _ in pieces) == message
