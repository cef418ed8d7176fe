import base64
import codecs
import gzip
import json
import pickle
import random
import sys
import tracemalloc
import zlib
from itertools import chain, repeat

import pyarrow
import pyarrow.parquet
import pytest

from casemill_core.problems.datasets import json_text
from casemill_core.problems.datasets.json_text import BrokenRecordError, JsonText
from casemill_core.problems.datasets.samples import code_of
from casemill_core.problems.datasets.staging import PROBLEMS_FILE
from casemill_core.problems.datasets.summary import Count, summary_of
from solvers.errors import InputError
from tests.problems.datasets.grading import DATA, file_of, json_lines, staged

SUM = {"id": "sum", "tests": [{"input": "1 2\n", "output": "3\n"}]}
SAMPLE = {"id": "sum", "code": "print(3)"}


def parquet(records):
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.Table.from_struct_array(pyarrow.array(records)), sink)
    return sink.getvalue().to_pybytes()


FORMS = {
    "array": lambda records: json.dumps(records).encode(),
    "indented": lambda records: json.dumps(records, indent=2).encode(),
    "gzip": lambda records: gzip.compress(json_lines(records)),
    "windows": lambda records: codecs.BOM_UTF8 + json_lines(records).replace(b"\n", b"\r\n\r\n"),
    "utf-16": lambda records: json_lines(records).decode().encode("utf-16"),
    "parquet": parquet,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("layout", ["apps", "codecontests", "humaneval", "mbpp"])
def test_every_form_of_a_file_is_stored_alike(tmp_path, layout, form):
    lines = (DATA / f"{layout}.problems.jsonl").read_bytes()
    expected = staged(tmp_path, lines), (tmp_path / PROBLEMS_FILE).read_bytes()
    (folder := tmp_path / form).mkdir()
    found = staged(folder, FORMS[form](list(map(json.loads, lines.splitlines()))))
    assert (found, (folder / PROBLEMS_FILE).read_bytes()) == expected


@pytest.mark.parametrize("problems", sorted(DATA.glob("*.problems.jsonl")), ids=lambda p: p.name)
def test_a_record_that_is_read_in_parts_is_stored_alike(tmp_path, monkeypatch, problems):
    samples = next(DATA.glob(problems.name.replace("problems.jsonl", "samples.*")))
    expected = staged(tmp_path, problems, samples), (tmp_path / PROBLEMS_FILE).read_bytes()
    monkeypatch.setattr(json_text, "LONG", 60)
    monkeypatch.setattr(json_text, "CHUNK_BYTES", 32)
    monkeypatch.setattr("solvers.source._CHUNK_BYTES", 16)
    (folder := tmp_path / "parts").mkdir()
    assert (staged(folder, problems, samples), (folder / PROBLEMS_FILE).read_bytes()) == expected


def array_items(chunks):
    text = JsonText(chunks)
    return [plain(text.value()) for _ in text.members("[]")]


def plain(value):
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    kinds = {json_text.LongString: str, json_text.LongList: list}
    return kinds.get(type(value), lambda same: same)(value)


@pytest.mark.parametrize("long", [json_text.LONG, 50])
def test_an_array_reads_alike_wherever_its_chunks_end(monkeypatch, long):
    monkeypatch.setattr(json_text, "LONG", long)
    numbers = [-1.5e10, True, None, -float("inf"), 123456789012345678] * 3
    items = [{"a": 'é"\\😀\ud83d\n' * 19, "b": numbers, "n": 1234567}, {}, {"c": 10**30}]
    for text in (json.dumps(items, indent=1), json.dumps(items, ensure_ascii=False)):
        data = text.encode(errors="surrogatepass")
        for size in range(1, 40):
            assert array_items(data[at : at + size] for at in range(0, len(data), size)) == items


def test_a_broken_array_is_refused_without_reading_on():
    chunks = iter([b'[{"a": 1},\n{"a": 1 "b": 2}', *[b', {"a": 1}' * 10] * 1000])
    with pytest.raises(BrokenRecordError) as caught:
        array_items(chunks)
    assert caught.value.line == 2
    assert len(list(chunks)) > 990


@pytest.mark.parametrize(("start", "more"), [(b'"', b"x"), (b"[", b"1,"), (b"{", b'"a": 1,')])
def test_a_record_without_end_is_refused(monkeypatch, start, more):
    monkeypatch.setattr(json_text, "LONG", 100)
    with pytest.raises(BrokenRecordError, match="is larger than"):
        JsonText(chain([start], repeat(more * 10)), most=1000).value()


def lcb(private):
    packed = base64.b64encode(zlib.compress(private)).decode()
    return {"question_id": "sum", "public_test_cases": "[]", "private_test_cases": packed}


@pytest.mark.parametrize(
    ("problems", "samples", "message"),
    [
        (json_lines([SUM]) + b'\n{"id": ', [SAMPLE], "problems:3: the record is not JSON"),
        (b'[\n{"id": "sum", "tests": []},\n{"id"', [SAMPLE], "problems:3: the record is not JSON"),
        (json_lines([SUM]) + b'{"id": "\xe9"}', [SAMPLE], "problems:2: the record is not UTF-8"),
        (b"[" * 100_000, [SAMPLE], "problems:1: the record is nested too deeply"),
        (b"PAR1 and no more", [SAMPLE], "problems: the Parquet data is damaged"),
        (b"", [SAMPLE], "problems: the file has no problems"),
        ([SUM, 5], [SAMPLE], "problems:2: a record must be a JSON object"),
        ([SAMPLE], [SUM], r"problems:1: no layout of problems has the fields \['id', 'code'\]"),
        ([SUM, SUM], [SAMPLE], "problems:2: the problem on line 1 has the id 'sum' too"),
        ([SUM, {"id": 2, "tests": [{"input": ""}]}], [SAMPLE], "problems:2: `output` is missing"),
        ([SUM | {"time_limit": "1s"}], [SAMPLE], "problems:1: `time_limit` must be a number"),
        ([{"id": 1, "tests": [{"args": []}]}], [SAMPLE | {"id": 1}], "needs an `entry_point`"),
        (
            [{"input_output": '{"inputs": [""]}'}],
            [SAMPLE | {"id": 0}],
            "`inputs` has 1 items, but `outputs` has 0",
        ),
        ([lcb(pickle.dumps(print))], [SAMPLE], "problems:1: `private_test_cases` is neither"),
        ([lcb(pickle.dumps({}))], [SAMPLE], "it is no pickle of a string"),
        ([lcb(pickle.dumps("[]")[:-1] + b"cos\nabort\n)R.")], [SAMPLE], "more than a string"),
        ([lcb(b"\x80\x04X\0\0\0\x7f[")], [SAMPLE], "unpacks to more than 1,024 MB"),
        (b'{"id": 1, "test": "1\n' + json_lines([SUM]), [SAMPLE], "problems:1: the record is not"),
        ([{"id": 1, "test": "import re\ndef check(f):\n    assert 0"}], [SAMPLE], "only defines"),
        ([{"id": 1, "test": "if __name__ == '__main__':\n    1 / 0"}], [SAMPLE], "only defines"),
        ([{"id": 1, "test": "class T: ...\nunittest.main(exit=False)"}], [SAMPLE], "only defines"),
        ([SUM], [SAMPLE | {"test_list": [], "completion": "x"}], "samples:1: .*Remove `code` or"),
        ([SUM], None, "no solutions of their own"),
        ([SUM], b"\n", "samples: the file has no samples"),
        ([SUM], [SAMPLE, SAMPLE | {"id": 7}], "samples:2: no problem has the id '7'"),
        ([SUM], [{"code": ""}], "samples:1: the sample has no `id`"),
        ([SUM], [{"id": "sum", "text": ""}], "samples:1: the sample has none of `code`"),
        ([SUM], [SAMPLE | {"language": "cobol"}], "samples:1: no language is called 'cobol'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_record_refuses_the_file_by_line_and_cause(tmp_path, problems, samples, message):
    with pytest.raises(InputError, match=message):
        staged(tmp_path, problems, samples)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_packed_tests_are_read_in_every_protocol(tmp_path, protocol):
    tests = [{"input": "é" * 700_000, "output": "end of the tests"}] * 2
    text = json.dumps(tests, ensure_ascii=False)
    staged(tmp_path, [lcb(pickle.dumps(text, protocol))], [SAMPLE])
    stored = (tmp_path / PROBLEMS_FILE).read_bytes()
    assert stored.startswith(2 * ("é" * 700_000 + "end of the tests").encode())


def test_only_problems_with_samples_are_stored(tmp_path):
    other = {"id": "other", "tests": [{"input": "unwanted", "output": ""}]}
    staged(tmp_path, [other, SUM], [SAMPLE])
    assert b"unwanted" not in (tmp_path / PROBLEMS_FILE).read_bytes()


def test_an_odd_problem_of_a_published_set_matters_only_if_it_has_samples(tmp_path):
    problems = [{"input_output": '{"inputs": [""]}'}, {"input_output": ""}]
    assert len(staged(tmp_path, problems, [{"problem_id": 1, "code": ""}])) == 1


def test_a_sample_repeats_only_the_same_code_for_the_same_problem(tmp_path):
    samples = [
        SAMPLE,
        SAMPLE | {"id": 7.0},
        {"id": "sum", "code_list": ["print(4)", "print(3)"], "name": "a model"},
        {"id": "7", "response": "```\nprint(3)```"},
        SAMPLE | {"language": "C++"},
    ]
    stored = staged(tmp_path, [SUM, SUM | {"id": 7}], samples)
    assert [sample.same_as for sample in stored] == [0, 0, 0, 1, 2, 0]
    assert stored[3].record() == {"id": "sum", "name": "a model", "code": "print(3)"}
    assert stored[5].language == "cpp"


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("```py\r\na\r\n```\r\ntext", "a\r\n"),
        ("Here: ```python\na\n```", "a\n"),
        ("1. Run:\n   ```\n   if a:\n       b\n   ```", "if a:\n    b\n"),
        ("````\n```\na\n```\n````", "```\na\n```\n"),
        ("```\na\n```\nor\n```\ncut sho", "a\n"),
        ("Use `a`, or ```b```.", None),
    ],
)
def test_a_replys_code_is_its_last_fenced_block(reply, code):
    assert code_of({"response": reply}).text == code


def test_reading_holds_one_record_at_a_time():
    size = 2 << 20
    file = file_of([{"text": "x" * size}] * 10, "large")
    tracemalloc.start()
    file.read(lambda line, record: None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * size


@pytest.mark.parametrize("layout", ["casemill", "apps", "livecodebench", "codecontests"])
def test_a_large_record_is_held_a_test_at_a_time(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(json_text, "LONG", 100_000)
    monkeypatch.setattr(json_text, "CHUNK_BYTES", 100_000)
    texts = [random.Random(n).randbytes(20_000).hex() for n in range(100)]
    tests = [{"input": text, "output": text} for text in texts]
    record = {
        "casemill": {"id": "sum", "tests": tests},
        "apps": {
            "problem_id": "sum",
            "input_output": json.dumps({"inputs": texts, "outputs": texts}),
        },
        "livecodebench": lcb(pickle.dumps(json.dumps(tests))),
        "codecontests": {"name": "sum", "public_tests": {"input": texts, "output": texts}},
    }[layout]
    content = json_lines([record])
    tracemalloc.start()
    staged(tmp_path, content, [SAMPLE])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        (tmp_path / PROBLEMS_FILE).read_bytes().startswith("".join(2 * t for t in texts).encode())
    )
    assert peak < 4_000_000  # Half of the tests.


def test_long_integers_are_kept_and_leave_pythons_limit_alone(tmp_path):
    long, limit = b"7" * 200_000, sys.get_int_max_str_digits()
    problem = b'{"id": 1, "entry_point": "f", "tests": [{"args": [-%s], "returns": "1"}]}' % long
    [sample] = staged(tmp_path, problem, b'{"id": 1, "code": "", "seed": %s}' % long)
    assert sample.data.endswith(b'"seed": %s}' % long)
    assert (tmp_path / PROBLEMS_FILE).read_bytes().startswith(b'[-%s]"1"' % long)
    assert sys.get_int_max_str_digits() == limit


def test_pass_at_k_is_the_unbiased_estimate_over_problems_with_tests():
    counts = [
        Count("a", None, None, 1),
        Count("a", "runtime-error", "numpy", 3),
        Count("b", None, None, 3),
        Count("c", "skipped", None, 1),
    ]
    assert summary_of(counts, [1, 2, 4]) == {
        "refusals": {"runtime-error": 3, "skipped": 1},
        "missing_modules": {"numpy": 3},
        "pass@1": (1 / 4 + 1) / 2,
        "pass@2": (1 / 2 + 1) / 2,
        "pass@4": None,
        "no_tests": ["c"],
        "remarks": [
            "pass@4 needs 4 samples of each problem, and b has 3",
            "these problems have no tests, and are left out of pass@k: c",
        ],
    }
