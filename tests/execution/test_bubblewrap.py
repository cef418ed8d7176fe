"""Each guard, probed against files and listeners that the test makes itself."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from casemill_core.execution.bubblewrap import Bubblewrap
from casemill_core.execution.builds import CompileError, build_copy
from casemill_core.execution.ceilings import Ceilings
from casemill_core.execution.executable import Executable
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandbox_test import sandbox_trouble, self_test
from casemill_core.execution.trusted import TRUSTED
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


def test_code_cannot_reach_a_listener_of_this_machine(python, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        name = f"\0casemill-test-{os.getpid()}"
        unix.bind(name)
        unix.listen()
        for family, address in (("AF_INET", tcp.getsockname()), ("AF_UNIX", name)):
            code = f"import socket; socket.socket(socket.{family}).connect({address!r})"
            assert Executable((sys.executable, "-c", code), tmp_path).run().exit_code == 0
            assert python(code).run().exit_code == 1


def test_code_sees_no_file_variable_or_process_of_the_worker(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "secret")
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "own" / "link").symlink_to(tmp_path / "secret")
    run = shell(f"cat {tmp_path}/secret link; env; echo /proc/[0-9]*; echo /proc/$$").run()
    *variables, seen, own = run.output.decode().splitlines()
    assert {line.split("=")[0] for line in variables} == {
        "PATH",
        "HOME",
        "LANG",
        "PWD",
        "GOMAXPROCS",
    }
    assert seen == own
    assert shell("ls /proc/self/fd").run().output == b"0\n1\n2\n3\n"


def test_a_failure_to_start_does_not_tell_which_files_the_worker_has(bubblewrap, folder, tmp_path):
    program = Executable((str(tmp_path / "file"),), folder, bubblewrap)
    absent = program.run().detail.error
    (tmp_path / "file").touch()
    assert program.run().detail.error == absent


def test_code_is_not_root_and_cannot_become_it(shell):
    assert int(shell("id -u").run().output) != 0
    assert shell("unshare --user true").run().exit_code != 0


def test_a_compiler_cannot_include_a_file_of_the_worker(bubblewrap, tmp_path):
    (tmp_path / "secret.h").write_text("the_password")
    source = SourceCode("a.c", "c", {"a.c": f'#include "{tmp_path}/secret.h"\n'.encode()})
    with pytest.raises(CompileError, match="No such file") as caught:
        source.build(bubblewrap)
    assert "the_password" not in caught.value.messages


def test_a_run_leaves_nothing_for_the_next(shell, folder):
    (folder / "data").write_text("as sent")
    script = "echo changed > data; mkdir -p /tmp/a/b /dev/shm/c; chmod 0 /tmp/a; setsid sleep 600 &"
    assert shell(script).run().exit_code == 0
    assert shell("touch /x || touch /dev/x || touch /etc/x || touch /usr/x").run().exit_code == 1
    run = shell("cat data; echo /tmp/*; set /proc/[0-9]*; echo $#").run()
    assert run.output == b"as sent/tmp/files /tmp/work\n1\n"
    assert (folder / "data").read_text() == "as sent"


def test_code_cannot_make_kernel_objects_that_outlive_it(python):
    code = "import ctypes; c = ctypes.CDLL(None)\n"
    code += "print(c.shmget(0, 4096, 0o1600), c.msgget(0, 0o1600), c.memfd_create(b'm', 0))"
    assert python(code).run().output == b"-1 -1 -1\n"


def test_code_cannot_change_its_input_or_the_files_that_it_is_given(shell, tmp_path):
    (test := tmp_path / "1.in").write_text("input")
    test.chmod(0o666)
    run = shell('echo x > /dev/stdin; cat; echo x > "$1"').run(test, files={"answer": test})
    assert run.output == b"input"
    assert test.read_text() == "input"


def test_a_checkers_files_are_gone_when_the_next_program_runs(shell):
    assert shell('cat "$1"').run(files={"answer": b"42"}).output == b"42"
    assert shell("find /tmp -type f").run().output == b""


def test_what_code_leaves_is_read_without_following_its_links(shell, tmp_path):
    (tmp_path / "secret").write_text("secret")
    script = f'echo hi > "$1note"; ln -s {tmp_path}/secret "$1link"; mkfifo "$1pipe"\n'
    script += f'rmdir "$2"; ln -s {tmp_path} "${{2%/}}"; ln -s {tmp_path} out; ln -s out/secret s'
    run = shell(script).run(files={"feedback": None, "swapped": None}, fetch=["out/secret", "s"])
    assert (run.exit_code, run.written, run.fetched) == (0, {"note": b"hi\n"}, {})


def test_code_cannot_stop_slow_or_limit_what_measures_it(python):
    code = """
import os, resource, signal, time
for number in (signal.SIGSTOP, signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
    os.kill(1, number)
for attempt in (
    lambda: os.setpriority(os.PRIO_PROCESS, 1, 19),
    lambda: os.sched_setaffinity(1, {0}),
    lambda: resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0)),
    lambda: open("/proc/1/mem", "rb"),
):
    try: attempt()
    except OSError: print("refused", flush=True)
time.sleep(600)
"""
    run = python(f"import os; assert os.getppid() == 1 and os.uname()[1] == 'sandbox'{code}").run(
        limits=Limits(seconds=1)
    )
    assert (run.output, run.detail.verdict) == (b"refused\n" * 4, "time-limit")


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
def test_the_sandbox_also_holds_for_a_worker_that_is_not_root():
    python = needs.program(f"/usr/bin/python{sysconfig.get_python_version()}")
    code = "from casemill_core.execution.sandbox_test import *\n"
    code += "from casemill_core.execution import ceilings\n"
    code += "box = Bubblewrap(ceilings.Ceilings())\n"
    code += "print(sandbox_trouble(box), language_trouble(languages()['c'], box))"
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        for package in ("casemill_core", "solvers"):
            shutil.copytree(ROOT / package, Path(home, package))
        os.chown(home, 65534, 65534)
        env = {"PATH": os.defpath, "CASEMILL_HOME": home}
        ids = {"user": 65534, "group": 65534, "extra_groups": []}
        assert (
            subprocess.check_output([python, "-c", code], cwd=home, env=env, **ids)
            == b"None None\n"
        )


def test_the_self_test_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "bubblewrap is not installed" in sandbox_trouble(Bubblewrap(Ceilings()))


def test_the_self_test_notices_a_guard_that_does_not_hold(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        assert "can see the worker's files" in sandbox_trouble(TRUSTED)


def test_ceilings_come_from_the_environment():
    env = {"CASEMILL_SANDBOX_SECONDS": "2.5", "CASEMILL_SANDBOX_PROCESSES": "9"}
    assert Ceilings.from_env(env) == Ceilings(seconds=2.5, processes=9)
    for bad in ("0", "-1", "inf", "many", "1.5"):
        with pytest.raises(ProblemError, match="CASEMILL_SANDBOX_DISK_MB must be a whole number"):
            Ceilings.from_env({"CASEMILL_SANDBOX_DISK_MB": bad})
