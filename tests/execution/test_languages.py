import json

import pytest

from casemill_core.errors import SourceError
from casemill_core.execution.languages import language_of, languages
from casemill_core.execution.program import CompileError, SourceCode
from casemill_core.execution.sandboxes.toolchains import MissingToolchainError
from casemill_core.execution.self_test import language_trouble
from casemill_core.execution.syntax.java import java_classes
from tests.support import needs
from tests.support.trees import make_folder

# Each recurses 200,000 deep, mostly in a second file, and prints the depth.
# The first file is the main one.
PROGRAMS = {
    "c": {
        "a b.c": '#include <stdio.h>\n#include "lib/d.h"\n#ifdef ONLINE_JUDGE\n'
        'int main() { printf("%d\\n", d(200000)); }\n#endif',
        "lib/d.h": "int d(int n) { volatile char pad[99] = {1}; return n ? d(n - 1) + *pad : 0; }",
    },
    "cpp": {
        "src/-a.cc": '#include <cstdio>\n#include "../d.cpp"\n#ifdef ONLINE_JUDGE\n'
        'int main() { printf("%d\\n", d(200000)); }\n#endif',
        "d.cpp": "int d(int n) { volatile char pad[99] = {1}; return n ? d(n - 1) + *pad : 0; }",
    },
    "python": {
        "a.py": "import sys; sys.setrecursionlimit(10**6)\nfrom lib import d\nprint(d.d(200000))",
        "lib/d.py": "from .one import ONE\ndef d(n): return n and d(n - 1) + ONE",
        "lib/one.py": "ONE = 1",
    },
    "pypy": {
        "a.py": "import sys, d; sys.setrecursionlimit(10**6); print(d.d(200000))",
        "d.py": "def d(n): return n and d(n - 1) + 1",
    },
    "java": {
        "sol-1.java": "package a.b; // public class Not {\npublic class Other {"
        " public static void main(String[] a) { System.out.println(Deep.d(200000)); } }",
        "Deep.java": "package a.b;"
        "class Deep { static int d(int n) { return n > 0 ? d(n-1)+1 : 0; } }",
    },
    "rust": {
        "a.1.rs": 'mod d; fn main() { println!("{}", d::d(200000)); }',
        "d.rs": "pub fn d(n: u32) -> u32 { if n > 0 { d(n - 1) + 1 } else { 0 } }",
    },
    "go": {
        "a_test.go": 'package main\nimport "fmt"\nfunc main() { fmt.Println(d(200000)) }\n'
        "func d(n int) int { if n == 0 { return 0 }; return d(n-1) + 1 }",
    },
    "javascript": {
        "a.js": 'console.log(require("./d")(200000))',
        "d.js": "module.exports = function d(n) { return n && d(n - 1) + 1 }",
    },
}


def installed(name):
    for tool in languages()[name].tools:
        needs.program(tool)
    return languages()[name]


@pytest.mark.parametrize("name", languages())
def test_each_language_builds_a_source_of_several_files_and_recurses_deeply(tmp_path, name):
    installed(name)
    files = PROGRAMS[name]
    folder = make_folder(tmp_path / "sent", {**files, "unrelated.txt": "x"})
    code = SourceCode.open(folder / next(iter(files)), name)
    assert set(code.files) == set(files)
    run = code.build().run()
    assert (run.detail.error, run.output) == (None, b"200000\n"), run.failure()


@pytest.mark.parametrize("name", languages())
def test_each_language_works_in_the_sandbox(bubblewrap, name):
    assert language_trouble(installed(name), bubblewrap) is None


@pytest.mark.parametrize("name", ["c", "python", "javascript"])
def test_a_compile_error_keeps_the_compilers_words_as_text(name):
    ending = installed(name).endings[0]
    code = SourceCode(f"a{ending}", name, {f"a{ending}": b"\n\nwrong wrong \x1b[2J \xff ("})
    with pytest.raises(CompileError, match=f"a{ending} does not compile") as caught:
        code.build()
    assert f"a{ending}" in caught.value.messages
    assert "3" in caught.value.messages
    assert "\x1b" not in str(caught.value)


def test_a_source_written_for_an_older_compiler_still_builds():
    old = b"#include <stdio.h>\nint concept; int main() { char s[9]; puts(gets(s)); }"
    assert SourceCode("a.cpp", "cpp", {"a.cpp": old}).build().run([b"hi\n"]).output == b"hi\n"


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert languages()["java"].missing == ("javac", "java")
    with pytest.raises(MissingToolchainError, match=r"C\+\+ needs g\+\+"):
        SourceCode("a.cpp", "cpp", {"a.cpp": b""}).build()


@pytest.mark.parametrize(
    ("source", "public", "main"),
    [
        ("class A { public static void main(String[] a) {} }", None, "A"),
        ("package p.q; public final class A<T> { static void main(String... a) {} }", "A", "p.q.A"),
        ("class H { void main(int a[]) {} } class B { void main(String a[]) {} }", None, "B"),
        ("public class A { static class In { static void main(String[] a) {} } }", "A", "A$In"),
        ('/* class X { */ class A { char c = \'{\'; String s = "}"; void main() {} }', None, "A"),
        ("class T { void main() {} } public class A { void main() {} }", "A", "A"),
        ("public class A { Object o = A.class; public class B {} }", "A", None),
    ],
)  # fmt: skip
def test_the_classes_of_a_java_file_are_found(source, public, main):
    classes = java_classes(source.encode())
    assert (classes.public, classes.main) == (public, main)


def test_a_file_of_the_users_adds_a_language_and_changes_flags(tmp_path, monkeypatch):
    (tmp_path / "l.toml").write_text(
        '[shell]\nendings = [".sh"]\nrun = "sh {main}"\n'
        '[c]\nbuild = "gcc -DN=7 -o {program} {main}"'
    )
    monkeypatch.setenv("CASEMILL_LANGUAGES", str(tmp_path / "l.toml"))
    assert language_of("a.sh").name == "shell"
    assert SourceCode("a.sh", "shell", {"a.sh": b"echo hi"}).build().run().output == b"hi\n"
    assert SourceCode("a.c", "c", {"a.c": b"int main() { return N; }"}).build().run().exit_code == 7


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[x", "line 1|end of document"),
        ("run = 'a'", "under a language's name"),
        ("[x]\nrun = 'a'", "needs `endings`"),
        ("[c]\nflags = '-O3'", "`flags` is no key"),
        ("[c]\nendings = 'c'", "list of strings"),
        ("[c]\nrun = '{binary}'", "has {binary}"),
        ("[c]\nrun = '\"'", "cannot be split"),
    ],
)
def test_a_bad_languages_file_is_named_with_its_fault(tmp_path, monkeypatch, text, said):
    (tmp_path / "l.toml").write_text(text)
    monkeypatch.setenv("CASEMILL_LANGUAGES", str(tmp_path / "l.toml"))
    with pytest.raises(SourceError, match=f"l.toml .*({said})"):
        languages()


def test_the_command_lists_languages_and_what_they_lack(cli, tmp_path):
    (tmp_path / "l.toml").write_text('[odd]\nendings = [".odd"]\nrun = "no-such-tool {main}"')
    cli.env["CASEMILL_LANGUAGES"] = str(tmp_path / "l.toml")
    records = {record["name"]: record for record in json.loads(cli("languages", "--json").stdout)}
    assert (records["cpp"]["installed"], records["odd"]["installed"]) == (True, False)
    assert "no, needs no-such-tool" in cli("languages").stdout


def test_a_class_that_no_file_can_be_named_after_does_not_compile():
    needs.program("javac")
    source = b"public class %s { public static void main(String[] a) {} }" % (b"A" * 300)
    with pytest.raises(CompileError, match="too long"):
        SourceCode("a.java", "java", {"a.java": source}).build()
