import pytest

from casemill_core.errors import SourceError
from casemill_core.execution.languages import languages
from casemill_core.execution.program import CompileError, SourceCode
from solvers.limits import Limits
from tests.support import needs
from tests.support.trees import Link, make_folder

AROUND = {
    "tests/odd.h": "",
    "tests/1.ans": "",
    ".env": "",
    ".keys/a.h": "",
    "notes.txt": "",
    "lib/sum.h": "",
    "me/table.txt": "",
    "me/2.out": "",
    "me/.secret": "",
    "me/exam/first": "",
    "me/answers.h": Link("../tests/odd.h"),
    "me/keys.h": Link("../.env"),
    "me/notes.h": Link("../notes.txt"),
    "me/up": Link(".."),
}
ALLOWED = ["../lib/sum.h", "table.txt"]
FORBIDDEN = [
    *("../tests/odd.h", "../tests/1.ans", "exam/first", "2.out", "../notes.txt", "up/notes.txt"),
    *("../.env", "../.keys/a.h", ".secret", "answers.h", "keys.h", "notes.h", "up/tests/odd.h"),
]


def taken(tmp_path, name, text, **options):
    top = make_folder(tmp_path / ".work", {**AROUND, f"me/{name}": text})
    code = SourceCode.open(top / "me" / name, tests=[top / "tests", top / "me/exam"], **options)
    return {path.rpartition("/")[2] for path in code.files} - {name}


@pytest.mark.parametrize(
    ("name", "line"),
    [("a.c", '#include "{}"\n'), ("a.rs", 'include_str!("{}");'), ("a.js", 'require("./{}");')],
)
def test_an_include_brings_no_test_and_no_hidden_file(tmp_path, name, line):
    assert taken(tmp_path, name, "".join(map(line.format, ALLOWED + FORBIDDEN))) == {
        "sum.h",
        "table.txt",
    }


def test_an_include_stays_within_the_folder_that_is_given(tmp_path):
    text = "".join(f'#include "{path}"\n' for path in [*ALLOWED, "up/lib/sum.h"])
    assert taken(tmp_path, "a.c", text, within=tmp_path / ".work/me") == {"table.txt"}


def test_a_folder_and_a_linked_source_obey_the_same_rule(tmp_path):
    top = make_folder(tmp_path / "top", {**AROUND, "me/a.c": "", "b.py": Link(".env")})
    code = SourceCode.open(top / "me", tests=[top / "tests", top / "me/exam"])
    assert set(code.files) == {"a.c", "table.txt"}
    with pytest.raises(SourceError, match=r"b\.py is a link to a hidden file"):
        SourceCode.open(top / "b.py")


def test_a_source_among_the_tests_has_its_headers_and_is_told_what_it_lacks(tmp_path):
    files = {"a.c": '#include "a.h"', "a.h": '#include "first"', "first": "int main() {}"}
    top = make_folder(tmp_path / "top", files)
    with pytest.raises(CompileError, match="first is a file among the tests"):
        SourceCode.open(top / "a.c", tests=[top]).build()


# Each prints the letter in its string. NOTE is in a comment.
PROGRAMS = {
    "c": '#include <stdio.h>\n// NOTE\nint main() { puts("LETTER"); }\n',
    "python": "# NOTE\nif True:\n    print('LETTER')\n",
    "java": "// NOTE\nclass A { public static void main(String[] a) {\n"
    'System.out.println("LETTER"); } }\n',
    "rust": '// NOTE\nfn main() { println!("LETTER"); }\n',
    "go": 'package main\n// NOTE\nimport "fmt"\nfunc main() { fmt.Println("LETTER") }\n',
    "javascript": '// NOTE\nconsole.log("LETTER")\n',
}


def built(language, content):
    for tool in languages()[language].tools:
        needs.program(tool)
    name = f"a{languages()[language].endings[0]}"
    return SourceCode(name, language, {name: content}).build()


@pytest.mark.parametrize("language", PROGRAMS)
def test_a_source_is_read_however_it_was_saved(language):
    text = PROGRAMS[language].replace("NOTE", "表").replace("\n", "\r") + "\x1a"
    assert built(language, text.replace("LETTER", "表").encode("utf-16")).run().output == (
        "表\n".encode()
    )
    assert built(language, text.encode("shift_jis")).run().output == b"LETTER\n"


@pytest.mark.parametrize("language", sorted(PROGRAMS.keys() - {"c"}))
def test_a_string_in_a_legacy_encoding_is_named(language):
    with pytest.raises(CompileError, match=r":\d: this line is not UTF-8"):
        built(language, PROGRAMS[language].replace("LETTER", "和").encode("gbk"))


def test_c_and_python_that_declares_it_keep_their_encoding():
    assert built("c", PROGRAMS["c"].replace("LETTER", "é").encode("l1")).run().output == b"\xe9\n"
    assert built("python", b"# coding: latin-1\nprint('\xe9')").run().output == "é\n".encode()


@pytest.mark.parametrize("language", PROGRAMS)
def test_unrelated_programs_are_not_one_unless_they_are_one_persons(language):
    ending = languages()[language].endings[0]
    files = dict.fromkeys((f"s1{ending}", f"s2/main{ending}"), PROGRAMS[language].encode())
    packed = {min(files): files[min(files)], "s2.zip": b""}
    for folder in (files, packed, {**files, "s3.cpp": b"", "s4.py": b""}):
        with pytest.raises(SourceError, match="--each"):
            SourceCode.from_files("class", folder)
    assert [*SourceCode.from_files("s", files, lenient=True).files] == [f"s2/main{ending}"]


def test_a_program_may_come_with_its_unit_test_and_an_unused_module():
    files = {"main.py": b"print(1)", "check.py": b"import main; print(2)", "old.py": b"N = 1"}
    assert SourceCode.from_files("sol", files).sources[0] == "main.py"


def test_a_java_neighbour_with_the_name_of_a_variable_does_no_harm(tmp_path):
    main = "public class Main { public static void main(String[] a) { int A; p.Sum s; Edge e; } }"
    files = {
        "B.java": f"import q.*; {main}".replace("p.Sum", "Sum"),
        "A.java": main,
        "Edge.java": "class Edge {}",
        "q/Sum.java": "package q; public class Sum {}",
    }
    assert (
        SourceCode.open(make_folder(tmp_path / "c", files) / "B.java").build().run().exit_code == 0
    )


def test_a_go_module_brings_the_packages_that_it_imports(tmp_path):
    files = {
        "go.mod": "module example.org/sol\ngo 1.19",
        "cmd/main.go": 'package main\nimport "example.org/sol/calc"\nfunc main() { end(calc.N) }',
        "cmd/end.go": 'package main\nimport "os"\nfunc end(n int) { os.Exit(n) }',
        "calc/n.go": "package calc\nconst N = 7",
    }
    code = SourceCode.open(make_folder(tmp_path / "m", {**files, "other/a.go": ""}) / "cmd/main.go")
    assert set(code.files) == set(files)
    assert code.build().run().exit_code == 7


# Each allocates 600 blocks of a megabyte, and keeps the last KEPT.
HOARDERS = {
    "java": "class A { public static void main(String[] a) { var k = new int[KEPT][];"
    " for (int i = 0; i < 600; i++) k[i % KEPT] = new int[262144]; } }",
    "javascript": "const k = [];"
    " for (let i = 0; i < 600; i++) k[i % KEPT] = new Array(131072).fill(i)",
    "go": "package main\nvar k [KEPT][]int\nfunc main() { for i := 0; i < 600; i++ {"
    " k[i%KEPT] = make([]int, 131072); for j := range k[i%KEPT] { k[i%KEPT][j] = j } } }",
    "pypy": "k = {}\nfor i in range(600): k[i % KEPT] = [i] * 131072",
}


@pytest.mark.parametrize("language", HOARDERS)
@pytest.mark.parametrize("verdict", [None, "memory-limit"])
def test_garbage_does_not_pass_the_memory_limit_but_what_is_kept_does(language, verdict):
    kept = 600 if verdict else 50 if language == "pypy" else 110
    program = built(language, HOARDERS[language].replace("KEPT", str(kept)).encode())
    run = program.run(limits=Limits(memory_mb=200))
    assert run.detail.verdict == verdict, run.failure()


def test_one_array_beyond_the_heap_is_out_of_memory_too():
    huge = b"class A { public static void main(String[] a) { var k = new long[2000000000]; } }"
    assert built("java", huge).run(limits=Limits(memory_mb=64)).detail.verdict == "memory-limit"
