import gc
import multiprocessing
import os
import sys

import pytest

from casemill_core.errors import SourceError
from casemill_core.execution.cache import cached_folder
from casemill_core.execution.executable import StartError
from casemill_core.execution.program import Command, CompileError, SourceCode, program_from
from casemill_core.execution.sandboxes.trusted import Trusted
from tests.support.trees import make_folder


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    """A language whose compiler copies a shell script, and counts its own runs in `log`."""
    tool = tmp_path / "cc"
    tool.write_text(f'#!/bin/sh\necho >> {tmp_path}/log; cp "$1" "$2"\n')
    tool.chmod(0o755)
    (tmp_path / "l.toml").write_text(
        f'[toy]\nendings = [".toy"]\nincludes = "c"\n'
        f'build = "{tool} {{main}} {{program}}"\nrun = "sh {{program}}"\n'
    )
    monkeypatch.setenv("CASEMILL_LANGUAGES", str(tmp_path / "l.toml"))
    return lambda: len((tmp_path / "log").read_text())


def test_a_build_is_repeated_only_when_source_includes_compiler_or_flags_change(compiler, tmp_path):
    make_folder(
        tmp_path / "s", {"a.toy": '#include "b.h"\necho 1', "b.h": '#include "c.h"', "c.h": ""}
    )

    def builds():
        assert SourceCode.open(tmp_path / "s" / "a.toy").build().run().output == b"1\n"
        return compiler()

    assert [builds(), builds()] == [1, 1]
    for count, name in enumerate(("s/a.toy", "s/c.h", "cc"), 2):
        with (tmp_path / name).open("a") as file:
            file.write("\n")
        assert [builds(), builds()] == [count, count]
    languages = tmp_path / "l.toml"
    languages.write_text(languages.read_text().replace('{program}"\nrun', '{program} -O3"\nrun'))
    assert builds() == 5


def test_a_shim_is_asked_once_and_a_cache_hit_starts_no_process(tmp_path, monkeypatch):
    shims = make_folder(tmp_path / "shims", {"python3": f'#!/bin/sh\nexec {sys.executable} "$@"'})
    (shims / "python3").chmod(0o755)
    monkeypatch.setenv("PATH", f"{shims}:{os.environ['PATH']}")
    code = SourceCode("a.py", "python", {"a.py": b"print(1)"})
    assert code.build().words[0] == sys.executable
    monkeypatch.setattr(Trusted, "run", lambda *_: pytest.fail("a process was started"))
    assert code.build().words[0] == sys.executable


def test_processes_that_ask_together_build_once(compiler):
    code = SourceCode("a.toy", "toy", {"a.toy": b"exit 7"})
    context = multiprocessing.get_context("fork")
    racers = [
        context.Process(target=lambda: os._exit(code.build().run().exit_code)) for _ in range(4)
    ]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert ([racer.exitcode for racer in racers], compiler()) == ([7] * 4, 1)


def test_the_cache_drops_what_was_used_longest_ago_but_nothing_in_use(monkeypatch):
    monkeypatch.setenv("CASEMILL_CACHE_MB", "1")

    def entry(key):
        return cached_folder(key, lambda folder: (folder / "data").write_bytes(b"x" * 300_000))

    in_use = entry("in-use")
    for age, key in enumerate(("in-use", "used-again", "old")):
        os.utime(entry(key).path, (age, age))
    entry("used-again")
    gc.collect()
    entry("new")
    kept = {path.name for path in in_use.path.parent.iterdir() if path.is_dir()}
    assert kept == {"in-use", "used-again", "new"}


def test_a_failed_build_leaves_nothing_in_the_cache(tmp_path):
    with pytest.raises(CompileError):
        SourceCode("a.c", "c", {"a.c": b"?"}).build()
    assert list((tmp_path / "home" / "builds").iterdir()) == []


def test_a_folder_is_built_from_all_its_sources(tmp_path):
    files = {
        "x.cc": '#include "y.h"\nint main() { return y(); }',
        "y.h": "int y();",
        "y.cc": "int y() { return 9; }",
    }
    assert SourceCode.open(make_folder(tmp_path / "c", files)).build().run().exit_code == 9
    files = {"aid.py": "N = 8", "validate.py": "import aid; exit(aid.N)"}
    assert SourceCode.open(make_folder(tmp_path / "p", files)).build().run().exit_code == 8


def test_a_source_runs_in_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(make_folder(tmp_path / "here", {"data": "7", "a.py": "print(*open('data'))"}))
    assert program_from("a.py").build().run().output == b"7\n"


def test_a_digest_follows_content_and_not_place(tmp_path):
    def digests(name, text):
        folder = make_folder(tmp_path / name, {"a.sh": text, "a.py": text})
        return [program_from(word, folder=folder).digest for word in ("a.py", f"sh {folder}/a.sh")]

    first, moved, edited = digests("x", "1"), digests("y", "1"), digests("z", "2")
    assert first == moved
    assert not set(first) & set(edited)


def test_a_word_is_a_source_if_its_ending_says_so_and_else_a_command(tmp_path):
    files = {"a.py": "", "it's mine.cpp": "", "run.py": "#!/bin/sh\n", "notes": "text"}
    folder = make_folder(tmp_path / "f", files)
    (folder / "run.py").chmod(0o755)
    for word in ("python3 a.py", "env ./run.py", "cat"):
        assert isinstance(program_from(word, folder=folder), Command)
    assert program_from("./run.py", folder=folder).language == "python"
    assert program_from("./run.py", "pypy", folder).language == "pypy"
    assert program_from("it's mine.cpp", folder=folder).language == "cpp"
    assert program_from("notes", "c", folder).language == "c"
    for word in ("absent.cpp", "./notes", "a | b", ""):
        with pytest.raises(StartError):
            program_from(word, folder=folder)


@pytest.mark.parametrize("name", ["../a.c", "/a.c", "a//b.c", "a\0.c", "", "x" * 300])
def test_no_file_name_leads_out_of_the_build(name):
    with pytest.raises(SourceError, match="cannot name a source file"):
        SourceCode("a.c", "c", {name: b""})
