import os
import zipfile

import pytest

from casemill_core.file_tree import FileTree
from casemill_core.problems.testsets.pairs import find_elsewhere, find_pairs
from casemill_core.zips import zip_tree
from solvers.errors import InputError
from tests.support.trees import Link, make_folder, make_zip


@pytest.fixture(params=["folder", "zip"])
def tree_of(request, tmp_path):
    def make(files):
        files = dict.fromkeys(files.split(), "") if isinstance(files, str) else files
        if request.param == "folder":
            return FileTree.of_folder(make_folder(tmp_path / "set", files), "set")
        return zip_tree(make_zip(tmp_path / "set.zip", files), "set")

    return make


@pytest.mark.parametrize(
    "pairs",
    [
        "1.in=1.ans 2.in=2.out a/b/10.IN=a/b/10.OUT",
        "input1.txt=output1.txt input2.txt=output2.txt input10.txt=output10.txt",
        "in_1.txt=out_1.txt",
        "tests/01=tests/01.a tests/02=tests/02.a",
        "in/1.in=out/1.out in/sub/1.in=out/sub/1.ans",
        "input/input00.txt=output/output00.txt",
        "in/in_1.txt=out/out_1.txt",
        "inputs/1.txt=answers/1.txt",
        "in/01=out/01.a",
        "a/in/1.in=a/out/1.out b/in/1.in=b/out/1.out",
        "in1/1.in=out1/1.out in2/1.in=out2/1.out",
        "1/input.txt=1/output.txt 2/input.txt=2/output.txt",
        "p.in.1=p.out.1 p.in.2a=p.out.2a",
        "1.in.txt=1.out.txt",
        "input1.in=output1.out",
        "all-in.in=all-in.ans all-out.in=all-out.ans",
    ],
)
def test_the_usual_ways_to_name_tests_pair_up_without_a_remark(tree_of, pairs):
    litter = " README.txt gen_input.py __MACOSX/._1.in .git/objects/12"
    found = find_pairs(tree_of(pairs.replace("=", " ") + litter))
    assert [f"{file}={answer}" for file, answer in found.answers.items()] == pairs.split()
    assert found.remarks == []


@pytest.mark.parametrize(
    ("files", "answer"),
    [
        ("in/1.in in/1.out in/1.ans", "in/1.ans"),
        ("in/1.in in/1.out out/1.ans", "in/1.out"),
        ("in/1.in out/1.out ans/1.ans", "ans/1.ans"),
        ("in/1.in output/1.out expected/1.out", "expected/1.out"),
    ],
)
def test_a_partner_beside_the_file_wins_and_then_an_answer_over_an_output(tree_of, files, answer):
    found = find_pairs(tree_of(files))
    assert (found.answers, found.remarks) == ({"in/1.in": answer}, [])


def test_answers_from_a_sibling_with_another_name_are_taken_with_a_remark(tree_of):
    found = find_pairs(tree_of("data/1.in results/1.out"))
    assert found.answers == {"data/1.in": "results/1.out"}
    assert found.remarks == ["set: answers are taken from: results/"]


@pytest.mark.parametrize(
    "pairs",
    [
        "a1.in=a1.sol a2.in=a2.sol",
        "SUM01.INP=SUM01.OUT",
        "t1.input=t1.result",
        "1.i=1.o",
        "1.dat=1.res",
        "1.in=1.txt",
        "1.tst=1.ans",
        "01=01.corr",
        "1.in.gz=1.ans.gz",
        "in1.txt=res1.txt",
        "p.in.1=p.ok.1",
        "1.in.txt=1.cor.txt",
        "in/1.txt=good/1.txt",
        "in/01=ref/01",
        "t1_input.txt=t1_expected_output.txt",
        "1/input.txt=1/correct.txt 2/input.txt=2/correct.txt",
    ],
)
def test_an_answer_differs_from_its_input_by_any_one_word(tree_of, pairs):
    found = find_pairs(tree_of(pairs.replace("=", " ") + " README.txt 1.py 1.md"))
    assert [f"{file}={answer}" for file, answer in found.answers.items()] == pairs.split()


@pytest.mark.parametrize("files", ["1.in 1.ans 2.in 2.txt", "2.in 2.sol 2.res", "2.in 2.log 2.c"])
def test_a_stray_file_is_no_answer(tree_of, files):
    assert find_pairs(tree_of(files)).unanswered == ["2.in"]


@pytest.mark.parametrize(
    ("files", "strays"),
    [
        ("a/1.in b/1.in out/1.out", "out/1.out"),
        ("a/1.in alice/1.out bob/1.out", "alice/1.out, bob/1.out"),
        ("a/1.in secret/2.in secret/1.ans", "secret/1.ans"),
    ],
)
def test_a_doubtful_pair_is_not_made(tree_of, files, strays):
    found = find_pairs(tree_of(files))
    assert not any(found.answers.values())
    assert found.remarks == [f"set: no input goes with: {strays}"]


def test_what_has_no_partner_or_is_no_input_is_named(tree_of):
    found = find_pairs(tree_of("1.in 1.out 2.in 3.out input4.txt"))
    assert found.unanswered == ["2.in"]
    assert [remark.split(": ")[-1] for remark in found.remarks] == ["3.out", "input4.txt"]


def test_links_are_followed_and_those_that_cannot_be_are_named(tree_of):
    links = {"b": Link("a"), "2.in": Link("a/1.in"), "3.in": Link("gone"), "a/loop": Link(".")}
    found = find_pairs(tree_of({"a/1.in": "", **links}))
    assert list(found.answers) == ["2.in", "a/1.in", "b/1.in"]
    places = [remark.split(": ")[0] for remark in found.remarks]
    assert places == ["set/3.in", "set/a/loop", "set/b/loop"]


def test_a_folder_may_link_to_tests_elsewhere_and_a_pipe_is_never_opened(tmp_path):
    make_folder(tmp_path, {"kept/1.in": "", "set/more": Link("../kept"), "set/all": Link("/")})
    os.mkfifo(tmp_path / "set/2.in")
    found = find_pairs(FileTree.of_folder(tmp_path / "set", "set"))
    assert list(found.answers) == ["more/1.in"]
    assert [remark.split(": ")[0] for remark in found.remarks] == ["set/2.in", "set/all"]


@pytest.mark.parametrize("bad", [{"../2.in": ""}, {"2.in": Link("/x")}, {"./1.ans": ""}])
def test_a_zip_with_an_unsafe_or_doubled_test_is_refused(tmp_path, bad):
    path = make_zip(tmp_path / "set.zip", {"1.in": "", "1.ans": "", **bad})
    with pytest.raises(InputError, match=r"outside the zip|two files"):
        find_pairs(zip_tree(path, "set.zip"))


def test_a_set_with_no_input_is_refused(tree_of):
    with pytest.raises(InputError, match=r"set: holds no \*\.in file"):
        find_pairs(tree_of("notes.txt 1.out"))


def test_a_zip_is_opened_once_for_all_its_members(tmp_path, monkeypatch):
    path = make_zip(tmp_path / "set.zip", {f"{n}.in": str(n) for n in range(3)})
    tree = zip_tree(path, "set.zip")
    monkeypatch.delattr(zipfile, "ZipFile")
    for name, member in tree.members.items():
        with member.open() as stream:
            assert stream.read() == name[:1].encode()


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", "Łukasz"),
        ("cp850", "José Muñoz"),
        ("cp850", "João Søren"),
        ("cp866", "Иванов Иван"),
        ("gbk", "测试数据"),
        ("cp932", "テスト表"),
    ],
)
def test_a_zips_names_are_read_in_the_code_page_that_they_were_written_in(tmp_path, encoding, name):
    stand_in = "x" * len(name.encode(encoding))
    path = make_zip(tmp_path / "set.zip", {f"{stand_in}/1.in": "1"})
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), name.encode(encoding)))
    with zip_tree(path, "set.zip").members[f"{name}/1.in"].open() as stream:
        assert stream.read() == b"1"


def test_outputs_in_another_folder_are_found_by_any_of_the_usual_names(tree_of):
    inputs = ["in/1.in", "input2.txt", "03", "4.in"]
    found = find_elsewhere(inputs, tree_of("1.out output2.txt 03.a"), [".out"])
    assert found == {"in/1.in": "1.out", "input2.txt": "output2.txt", "03": "03.a"}
