import os
import zipfile

import pytest

from casemill_core.errors import FileError
from casemill_core.problems.hand_ins import read_hand_ins
from tests.support.trees import Link, make_folder, make_zip

SUM = "print(sum(map(int, input().split())))\n"
JAVA = "public class Main { public static void main(String[] a) { Util.go(); } }"


@pytest.fixture(params=[make_folder, make_zip], ids=["folder", "zip"])
def read(request, tmp_path):
    """Gives each entry's file names, or else its fault."""

    def entries(files, language=None):
        found = read_hand_ins(request.param(tmp_path / "class", files), language)
        return {name: sorted(code.files) if code else fault for name, code, fault in found}

    return entries


@pytest.fixture
def zipped(tmp_path):
    return lambda files: make_zip(tmp_path / "inner.zip", files).read_bytes()


def test_a_moodle_export_has_a_folder_for_each_person(read, zipped):
    first, second, third = (f"{n}_assignsubmission_file" for n in ("s 2_7", "s 10_8", "\xe9_9"))
    inner = {"hw/main.py": "import util", "hw/util.py": "", "__MACOSX/hw/._main.py": ""}
    files = {
        f"Week 3/{second}/hw.ZIP": zipped(inner | {"hw/venv/bin/python": Link("/usr/bin/python")}),
        f"Week 3/{first}/my sum.py": SUM,
        f"Week 3/{first}/report.pdf": bytes(300_000),
        "Week 3/e\u0301_9_assignsubmission_file/a.cpp": "",
        "Week 3/.DS_Store": "",
        "__MACOSX/Week 3/._a": "",
    }
    assert list(read(files).items()) == [
        (third, ["a.cpp"]),
        (first, ["my sum.py"]),
        (second, ["main.py", "util.py"]),
    ]


@pytest.mark.parametrize(
    ("first", "second", "glue"),
    [
        ("sone_101", "stwo_LATE_102", "_7654321_"),
        ("HW 1_s1_attempt_2026-01-02-03-04-05", "HW 1_s2_attempt_2026-01-02-03-04-06", "_"),
        ("s 1_101_assignsubmission_file", "s 2_102_assignsubmission_file", "_"),
    ],
    ids=["Canvas", "Blackboard", "Moodle"],
)
def test_an_export_with_no_folders_is_grouped_by_person(read, first, second, glue):
    files = {f"{first}{glue}Main.java": JAVA, f"{first}{glue}Util.java": "class Util {}"}
    files |= {f"{second}{glue}sum.py": SUM, f"{second}{glue}notes.txt": ""}
    files |= {f"{first}.txt": "A receipt"} if "attempt" in first else {}
    assert read(files) == {first: ["Main.java", "Util.java"], second: ["notes.txt", "sum.py"]}


def test_a_file_that_was_handed_in_again_gets_its_name_back(read):
    files = {"sone_1_7654321_main-1.py": "import util", "sone_1_7654322_util-1.py": ""}
    assert read(files) == {"sone_1": ["main.py", "util.py"]}


def test_names_that_merely_hold_numbers_are_not_grouped(read):
    assert len(read({"hw_2026_01_s1.py": SUM, "hw_2026_02_s2.py": SUM})) == 2


def test_a_repository_is_read_without_its_unit_tests_and_tools(read):
    files = ["sum.py", "test_sum.py", "tests/all.py", ".git/hooks/x.py", ".github/run.js"]
    repositories = {f"hw-s1/{file}": "import sum" for file in files} | {"hw-s2/.git/HEAD": ""}
    found = read(repositories | {"hw.c/test_it.py": SUM})
    assert found == {
        "hw-s1": ["sum.py"],
        "hw-s2": "there is no source file",
        "hw.c": ["test_it.py"],
    }


def test_one_persons_folder_is_not_taken_for_a_wrapper(read):
    assert read({"s1/src/main.py": SUM}) == {"s1": ["main.py"]}


def test_a_bad_entry_costs_only_itself(read, zipped):
    nested = zipped({"a.py": SUM})
    for _ in range(3):
        nested = zipped({"a.zip": nested})
    files = {
        "good.py": SUM,
        "broken.zip": zipped({"a.py": SUM})[:-30],
        "bomb.zip": zipped({"a.py": bytes(65 << 20)}),
        "climber.zip": zipped({"../a.py": SUM}),
        "copier/main.py": Link("../good.py"),
        "link.py": Link("/etc/passwd"),
        "mixed/a.py": "",
        "mixed/b.java": "",
        "nested.zip": nested,
        "run.sh": "#!/bin/sh\n",
    }
    found = read(files)
    assert found.pop("good.py") == ["good.py"]
    causes = ["too large", "damaged", "outside", "link", "link", "Python and Java", "a.zip", ".sh"]
    for fault, cause in zip(found.values(), causes, strict=True):
        assert cause in fault


def test_zips_in_zips_are_opened_three_deep_and_only_one_at_a_time(read, zipped):
    once = zipped({"src/a.py": SUM})
    thrice = zipped({"x/b.zip": zipped({"c.ZIP": once, "report.pdf": ""})})
    files = {"s1/a.zip": thrice, "s2/a.zip": zipped({"d.zip": thrice})}
    files |= {"s3/a.zip": once, "s3/a (1).zip": once, "s4/a.py": SUM, "s4/b.py": SUM}
    found = read(files)
    assert found["s1"] == ["a.py"]
    assert "c.ZIP lies within 3 other zips" in found["s2"]
    assert "several zips" in found["s3"]
    assert found["s4"].endswith("a.py, b.py. Only one that is called `main` can be chosen")


def test_what_compilers_and_editors_leave_is_not_taken_for_the_program(read):
    c = "int main() {}"
    files = {"s1/src/main.rs": "fn main() {}", "s1/target/debug/build/probe.rs": "fn main() {}"}
    files |= {"s2/sol.c": c, "s2/tempCodeRunnerFile.c": c}
    files |= {"s3/sol.c": c, "s3/util.h": "", "s3/util.c": "", "s3/s3": b"\x7fELF\2\1\1\0"}
    assert read(files) == {"s1": ["main.rs"], "s2": ["sol.c"], "s3": ["sol.c", "util.c", "util.h"]}


def test_another_kind_of_archive_is_not_called_a_damaged_zip(tmp_path):
    with pytest.raises(FileError, match="neither a folder nor a zip"):
        read_hand_ins(make_folder(tmp_path, {"class.rar": "Rar!"}) / "class.rar")


def test_a_language_goes_to_the_entries_that_it_fits(tmp_path):
    folder = make_folder(tmp_path / "class", {"a.py": "", "b.cpp": "", "c.txt": ""})
    found = read_hand_ins(folder, "pypy")
    assert [each.program.language for each in found] == ["pypy", "cpp", "pypy"]


def test_an_empty_folder_in_a_zip_has_its_row(tmp_path):
    with zipfile.ZipFile(make_zip(tmp_path / "c.zip", {"s1.py": SUM}), "a") as archive:
        archive.mkdir("s2")
    assert [each.name for each in read_hand_ins(tmp_path / "c.zip")] == ["s1.py", "s2"]


def test_a_file_name_that_is_not_utf_8_is_still_judged(tmp_path):
    folder = make_folder(tmp_path / "class", {os.fsdecode(b"caf\xe9.py"): SUM})
    assert list(read_hand_ins(folder)[0].program.files) == ["caf_.py"]


def test_nothing_to_judge_is_refused(read):
    with pytest.raises(FileError, match="no entry"):
        read({".DS_Store": ""})
