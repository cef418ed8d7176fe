import gzip

from tests.formats import shapes

FILE = "2\r\n\r\n3\r\n1 2 3\r\n\r\n2\r\n4 5\r\n"


def test_split_shows_the_format_and_writes_each_case_as_a_valid_file(cli, tmp_path):
    (tmp_path / "a.in").write_bytes(FILE.encode())
    shown = cli("split", "a.in", "-o", "cases").stdout
    assert shown.startswith("a.in: 2 cases, from lines 3, 6\nSure: ")
    assert shown.endswith('cases = "count"\nlayout = """\nn\na[n]"""\n')
    written = {path.name: path.read_bytes() for path in (tmp_path / "cases").iterdir()}
    assert written == {"1.in": b"1\r\n\r\n3\r\n1 2 3\r\n", "2.in": b"1\r\n\r\n2\r\n4 5\r\n"}
    assert "holds numbered inputs already" in cli("split", "a.in", "-o", "cases", code=2).stderr


def test_split_takes_a_packed_pipe_and_answers(cli, tmp_path):
    (tmp_path / "a.ans").write_text("3\n7\n11\n15\n19\n")
    text = gzip.compress(b"1 2\n3 4\n5 6\n7 8\n9 10\n")
    record = cli.json("split", "-", "--expect", "a.ans", stdin=text)
    del record["reason"]
    assert record == {
        "framing": "eof",
        "preamble": None,
        "layout": "x y",
        "cases": 5,
        "lines": [1, 2, 3, 4, 5],
        "sure": True,
    }


def test_split_confirms_the_format_on_all_of_a_large_file(cli, tmp_path):
    text, starts = shapes.make_file(shapes.array, 1000, most=10)
    cases = text.partition("\n")[2] * 70
    (tmp_path / "a.in").write_text(f"70000\n{cases}")
    record = cli.json("split", "a.in")
    assert (record["sure"], record["lines"]) == (True, list(range(starts[0], 140_002, 2)))

    (tmp_path / "a.in").write_text(f"70000\n{cases}the end\n")
    refusal = cli("split", "a.in", code=2).stderr
    assert "line 140002: found 'the' after the last case" in refusal


def test_split_exits_2_where_nothing_fits(cli):
    assert "the file is empty" in cli("split", "-", code=2).stderr
    assert "No such file" in cli("split", "gone.in", code=2).stderr
