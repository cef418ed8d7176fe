"""What is particular to the confined sandbox. test_guards.py has what it shares with the other."""

import os
import shutil
import subprocess
import sys
import venv
from contextlib import closing

import pytest

from casemill_core.execution.executable import Executable, Stop
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandboxes import confined as module
from casemill_core.execution.sandboxes.confined import Confined
from casemill_core.execution.self_test import sandbox_trouble
from solvers.limits import Limits
from tests.support.commands import eventually

READER = b"""import sys, library
for name in sys.argv[1:]:
    try: print(open(name).read())
    except OSError: pass
"""


def test_an_environment_in_the_projects_folder_opens_nothing_else_there(tmp_path, monkeypatch):
    venv.create(tmp_path, symlinks=True)
    [packages] = tmp_path.glob("lib/*/site-packages")
    (packages / "library.py").write_text("print('imported')")
    (packages / "editable.pth").write_text(str(tmp_path))
    (tests := packages / "tests").mkdir()
    secrets = [tmp_path / ".env", tests / "1.ans", tmp_path / "include" / "home" / "casemill.db"]
    for path in (*secrets, tmp_path / "include" / "open.h"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(path.name)
    monkeypatch.setenv("CASEMILL_HOME", str(tmp_path / "include" / "home"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.defpath}")
    with closing(Confined([tests, tmp_path / "bin" / "python3"])) as sandbox:
        program = SourceCode("a.py", "python", {"a.py": READER}).build(sandbox)
        run = program.given(*secrets, tmp_path / "include" / "open.h").run()
    assert run.output == b"imported\nopen.h\n", run.failure()


def test_too_many_threads_and_too_large_a_file_end_a_program(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_MOST_THREADS", 10)
    monkeypatch.setattr(module, "_DISK_BYTES", 1 << 20)
    with closing(Confined()) as sandbox:
        many = "for n in $(seq 12); do setsid sleep 600 & done; wait"
        assert Executable(("sh", "-c", many), tmp_path, sandbox).run().stop == Stop.PROCESSES
        large = Executable(("sh", "-c", "exec yes > large"), tmp_path, sandbox).run()
        assert "File size limit" in large.detail.error


@pytest.mark.parametrize(
    "script",
    [
        "mkdir a; for n in 1 2 3; do head -c 700000 /dev/zero > a/$n; done",
        "exec 3>a 4>b; rm a b; head -c 700000 /dev/zero | tee /dev/fd/3 >&4",
        "mkdir -m 300 unlistable",
    ],
)
def test_files_are_bounded_in_total(tmp_path, monkeypatch, script):
    monkeypatch.setattr(module, "_DISK_BYTES", 1 << 20)
    with closing(Confined()) as sandbox:
        run = Executable(("sh", "-c", f"{script}; sleep 60"), tmp_path, sandbox).run()
        assert run.detail.error == "wrote too many or too large files"
        given = {"input": bytes(3 << 20)}
        assert Executable(("sleep", "0.1"), tmp_path, sandbox).run(work_files=given).exit_code == 0


def test_the_scratch_folder_goes_when_the_caller_is_killed(tmp_path):
    code = "import os; from casemill_core.execution.sandboxes.confined import *\n"
    code += "from casemill_core.execution.program import SourceCode\n"
    code += "SourceCode('a.py', 'python', {'a.py': b''}).build(Confined())\n"
    code += "print(len(os.listdir(os.environ['TMPDIR'])), flush=True); os.kill(os.getpid(), 9)"
    (scratch := tmp_path / "scratch").mkdir()
    env = {**os.environ, "TMPDIR": str(scratch)}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, check=False)
    assert done.stdout == b"1\n", done.stderr
    eventually(lambda: not any(scratch.iterdir()), "the scratch folder to go")


def test_a_scratch_folder_that_a_cleaner_removed_costs_no_verdict(tmp_path):
    with closing(Confined()) as sandbox:
        program = Executable(("sh", "-c", "echo $HOME"), tmp_path, sandbox)
        shutil.rmtree(program.run().output.decode().strip())
        assert program.run().exit_code == 0


def test_a_program_gains_no_time_by_keeping_the_launcher_waiting(confined):
    code = b"""import socket
server = socket.create_server("s", family=socket.AF_UNIX, backlog=0)
while True: socket.socket(socket.AF_UNIX).connect_ex("s")"""
    run = SourceCode("a.py", "python", {"a.py": code}).build(confined).run(limits=Limits(0.5))
    assert (run.stop, run.nanoseconds < 5e9) == (Stop.TIME, True)


def test_the_self_test_passes_or_says_that_landlock_is_missing(confined):
    assert sandbox_trouble(confined) is None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "landlock_abi", lambda: 0)
        assert "Linux 5.13" in sandbox_trouble(Confined())
