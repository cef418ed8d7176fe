import time

import pytest

from casemill_core.execution.building import precompiled
from casemill_core.execution.cache import home
from casemill_core.execution.executable import Executable
from casemill_core.execution.program import CompileError, SourceCode
from casemill_core.execution.sandboxes.trusted import TRUSTED


def build(text, sandbox=TRUSTED):
    return SourceCode("a.cpp", "cpp", {"a.cpp": text.encode()}).build(sandbox)


@pytest.fixture
def builds(monkeypatch):
    """The outcome of each run of the compiler."""
    outcomes, run_build = [], Executable.run_build

    def noting(*arguments):
        outcomes.append(run_build(*arguments))
        return outcomes[-1]

    monkeypatch.setattr(Executable, "run_build", noting)
    return outcomes


@pytest.fixture
def small_header(tmp_path, monkeypatch):
    """A header that is quick to compile stands in, and the compiler lists those it reads."""
    (tmp_path / "l.toml").write_text(
        '[cpp]\nprecompile = "cstdio"\nbuild = "g++ -H -O2 -I. -o {program} {sources}"'
    )
    monkeypatch.setenv("CASEMILL_LANGUAGES", str(tmp_path / "l.toml"))


def test_the_second_program_has_the_header_made_and_later_ones_use_it(
    small_header, sandbox, builds, monkeypatch
):
    def program(number, top="// A program.\n#include <cstdio>\n#include <cstdio>"):
        text = f'{top}\nint main() {{ std::printf("%d", {number}); }}'
        assert build(text, sandbox).run().output == b"%d" % number
        return builds[-1].output.startswith(b"! ")

    with monkeypatch.context() as alone:
        alone.setattr(precompiled, "_start_maker", lambda *_: pytest.fail("one program is enough"))
        assert not program(1)
    assert not program(2)
    while not list(home().glob("headers/*/cstdio.gch")):
        time.sleep(0.05)
    assert program(3)
    assert not program(4, "#define _GNU_SOURCE 1\n#include <cstdio>")


@pytest.mark.parametrize("slip", ["int a = 1 return a;", "retrun 0;", "prinft(0);", "{"])
def test_a_typo_is_compiled_once(builds, slip):
    with pytest.raises(CompileError):
        build(f"int main() {{ {slip} }}")
    assert len(builds) == 1


@pytest.mark.parametrize(
    "old",
    [
        "int a, requires;",
        "void f() throw(int) {}",
        "void f(bool b) { b++; }",
        'const char *s = u8"a";',
        "template <class T> struct A { A<T>(T a) {} };",
        "struct A { A() = default; int a; } a{1};",
        "#include <cstddef>\nusing namespace std; typedef char byte; byte b;",
        "#include <cmath>\nusing namespace std; int lerp, b = lerp;",
        "#include <istream>\nvoid f(std::istream &in, char *s) { in >> s + 1; }",
        "#include <memory>\nstd::allocator<int>::pointer p;",
    ],
)
def test_what_an_older_standard_allows_still_builds(old):
    assert build(f"{old}\nint main() {{}}").run().exit_code == 0
