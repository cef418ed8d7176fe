"""What is particular to the isolated sandbox. test_guards.py has what it shares with the other."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
import venv
from contextlib import closing
from pathlib import Path

import pytest

from casemill_core.execution import self_test as sandbox_test
from casemill_core.execution.building.builds import CompileError, build_copy
from casemill_core.execution.executable import Executable
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandboxes.bubblewrap import Bubblewrap
from casemill_core.execution.sandboxes.ceilings import Ceilings
from casemill_core.execution.sandboxes.trusted import TRUSTED
from casemill_core.execution.self_test import sandbox_trouble, self_test
from solvers.errors import ProblemError
from solvers.limits import Limits
from tests.support import needs
from tests.support.commands import ROOT


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "own").mkdir()
    return tmp_path / "own"


@pytest.fixture
def shell(bubblewrap, folder):
    return lambda script, sandbox=bubblewrap: Executable(
        ("sh", "-c", script, "sh"), folder, sandbox
    )


@pytest.fixture
def python(bubblewrap, folder):
    return lambda code, sandbox=bubblewrap: Executable(("python3", "-Sc", code), folder, sandbox)


@pytest.fixture(scope="module")
def tight():
    needs.program("bwrap")
    sandbox = Bubblewrap(Ceilings(seconds=2, memory_mb=100, processes=20, output_mb=1, disk_mb=2))
    yield sandbox
    sandbox.close()


def test_code_sees_no_other_process_and_can_write_only_its_scratch_disk(shell):
    seen, own = shell("echo /proc/[0-9]*; echo /proc/$$").run().output.splitlines()
    assert seen == own
    assert shell("touch /x || touch /dev/x || touch /etc/x || touch /usr/x").run().exit_code == 1


def test_an_operator_offers_an_environment_and_needs_may_lie_under_tmp(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        venv.create(top := Path(name), symlinks=True)
        [packages] = top.glob("lib/*/site-packages")
        (packages / "library.py").write_text("print('imported')")
        for file in ("needed", "secret"):
            (top / file).write_text(file)
        (top / "l.toml").write_text(f'[c]\nneeds = ["{top}/needed"]')
        monkeypatch.setenv("CASEMILL_LANGUAGES", str(top / "l.toml"))
        code = f"import library; print(open('{top}/needed').read()); open('{top}/secret')"
        with closing(Bubblewrap(Ceilings.from_env({"CASEMILL_SANDBOX_PYTHON": name}))) as sandbox:
            run = SourceCode("a.py", "python", {"a.py": code.encode()}).build(sandbox).run()
    assert (run.output, run.exit_code) == (b"imported\nneeded\n", 1), run.failure()
    monkeypatch.delenv("CASEMILL_LANGUAGES")
    assert "must name a Python environment" in sandbox_trouble(Bubblewrap(Ceilings(python=name)))


def test_a_failure_to_start_does_not_tell_which_files_the_worker_has(bubblewrap, folder, tmp_path):
    program = Executable((str(tmp_path / "file"),), folder, bubblewrap)
    absent = program.run().detail.error
    (tmp_path / "file").touch()
    assert program.run().detail.error == absent


def test_code_is_not_root_and_cannot_become_it(shell):
    assert int(shell("id -u").run().output) != 0
    assert shell("unshare --user true").run().exit_code != 0


def test_time_memory_and_output_are_bounded_whatever_a_job_asks(shell, python, tight):
    wide = Limits(seconds=1000, memory_mb=10_000)
    assert shell("sleep 60", tight).run(limits=wide).detail.error == "passed the time limit of 2 s"
    hog = python("x = b'x' * (150 << 20); import time; time.sleep(1)", tight)
    assert hog.run().detail.error == "passed the memory limit of 100 MB"
    flood = shell("head -c 5000000 /dev/zero", tight).run()
    assert (flood.detail.error, len(flood.output)) == ("printed more than 1 MB", 1 << 20)


def test_processes_and_disk_are_bounded(shell, python, tight):
    code = "import os, time\nfor count in range(1, 40):\n"
    code += "    try: os.fork() or (time.sleep(60), os._exit(0))\n    except OSError: break\n"
    assert python(code + "print(count)", tight).run().output == b"20\n"
    filled = shell("head -c 5000000 /dev/zero > big; wc -c < big", tight).run()
    assert int(filled.output) == 2 << 20


def test_a_pack_builds_in_a_copy_and_its_commands_run_there(bubblewrap, folder, tmp_path):
    (folder / "tests").mkdir()
    (folder / "tests" / "1.ans").write_text("42")
    (folder / "build").write_text(f"#!/bin/sh\necho 'echo made' > made; ln -s {tmp_path} out\n")
    held = build_copy("p", "digest", folder, ["./build"], bubblewrap, [folder / "tests"])
    run = Executable(("sh", "-c", "sh made; ls"), held.path, bubblewrap, held).run()
    assert run.output == b"made\nbuild\nmade\n"
    assert sorted(path.name for path in folder.iterdir()) == ["build", "tests"]


def test_a_build_cannot_fill_the_cache_with_a_sparse_file(tight, folder):
    with pytest.raises(CompileError, match="more than 2 MB"):
        build_copy("p", "digest", folder, ["truncate", "-s", "50M", "hole"], tight)


def test_the_self_test_offers_only_languages_that_work_inside(bubblewrap, tmp_path, monkeypatch):
    off = "".join(f'[{name}]\ntest = ""\n' for name in ("cpp", "java", "rust", "go", "pypy", "c"))
    (tmp_path / "l.toml").write_text(off + '[javascript]\ntest = "console.log(41)"\n')
    monkeypatch.setenv("CASEMILL_LANGUAGES", str(tmp_path / "l.toml"))
    report = self_test(bubblewrap)
    assert (report.trouble, report.languages) == (None, ("python",))
    assert "printed `41" in report.unusable["javascript"]


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs without root")
def test_both_sandboxes_also_hold_for_a_user_who_is_not_root():
    python = needs.program(f"/usr/bin/python{sysconfig.get_python_version()}")
    code = "from casemill_core.execution.self_test import *\n"
    code += "from casemill_core.execution.sandboxes.bubblewrap import *\n"
    code += "from casemill_core.execution.sandboxes.confined import Confined\n"
    code += "for box in (Bubblewrap(Ceilings()), Confined(), Confined(abi=1)):\n"
    code += "  print(sandbox_trouble(box), language_trouble(languages()['python'], box))"
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        for package in ("casemill_core", "solvers"):
            shutil.copytree(ROOT / package, Path(home, package))
        os.chown(home, 65534, 65534)
        env = {"PATH": os.defpath, "CASEMILL_HOME": home}
        ids = {"user": 65534, "group": 65534, "extra_groups": []}
        assert (
            subprocess.check_output([python, "-c", code], cwd=home, env=env, **ids)
            == b"None None\n" * 3
        )


def test_the_self_test_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "bubblewrap is not installed" in sandbox_trouble(Bubblewrap(Ceilings()))


def test_the_self_test_notices_each_guard_that_does_not_hold(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setattr(Bubblewrap, "run", lambda _, request: TRUSTED.run(request))
    trouble = sandbox_trouble(Bubblewrap(Ceilings()))
    assert all(words in trouble for words in ("read", "write", "network", "see the process"))


@pytest.mark.parametrize(
    ("offers", "restricted", "remedy"),
    [("", 0, "0.8 or later"), ("--disable-userns", 1, "sysctl kernel.apparmor"),
     ("--disable-userns", 0, "max_user_namespaces")],
)  # fmt: skip
def test_the_self_test_names_the_remedy(monkeypatch, offers, restricted, remedy):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (top := Path(name)).chmod(0o755)
        (top / "bwrap").write_text(f"#!/bin/sh\n[ $1 = --help ] && echo {offers} || echo no >&2")
        (top / "bwrap").chmod(0o755)
        (top / "switch").write_text(f"{restricted}\n")
        monkeypatch.setenv("PATH", f"{top}:{os.defpath}")
        monkeypatch.setattr(sandbox_test, "_APPARMOR_SWITCH", top / "switch")
        assert remedy in sandbox_trouble(Bubblewrap(Ceilings()))


def test_ceilings_come_from_the_environment():
    env = {"CASEMILL_SANDBOX_SECONDS": "2.5", "CASEMILL_SANDBOX_PROCESSES": "9"}
    assert Ceilings.from_env(env) == Ceilings(seconds=2.5, processes=9)
    for bad in ("0", "-1", "inf", "many", "1.5"):
        with pytest.raises(ProblemError, match="CASEMILL_SANDBOX_DISK_MB must be a whole number"):
            Ceilings.from_env({"CASEMILL_SANDBOX_DISK_MB": bad})
