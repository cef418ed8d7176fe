import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from casemill_core.execution.executable import Executable, StartError, Stop
from casemill_core.execution.sandboxes.launcher_pool import RunLostError
from solvers.errors import ProblemError
from solvers.limits import Limits
from tests.support.commands import ROOT, eventually


def shell(script, folder):
    return Executable(("sh", "-c", script), folder)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_words_reach_the_program_as_text(tmp_path):
    program = Executable.parse("printf '%s,' $HOME 'a b' * '|'", tmp_path)
    assert program.run().output == b"$HOME,a b,*,|,"


def test_a_program_need_not_read_its_input(tmp_path):
    assert Executable(("echo", "hi"), tmp_path).run([b"x" * (8 << 20)]).output == b"hi\n"


def test_memory_is_the_programs_own_and_not_its_callers(tmp_path):
    ballast = b"x" * (150 << 20)
    small = Executable(("true",), tmp_path).run()
    large = Executable((sys.executable, "-c", "b'x' * (80 << 20)"), tmp_path).run()
    assert small.detail.memory_mb < 15 < 80 < large.detail.memory_mb < 120 < len(ballast) >> 20


def test_the_memory_limit_counts_children_and_ignores_mere_reservations(tmp_path):
    limits = Limits(memory_mb=60)
    hog = f"{sys.executable} -c \"x = b'x' * (35 << 20); import time; time.sleep(600)\""
    assert shell(f"{hog} & {hog}", tmp_path).run(limits=limits).detail.verdict == "memory-limit"
    reserving = Executable((sys.executable, "-c", "import mmap; mmap.mmap(-1, 1 << 30)"), tmp_path)
    assert reserving.run(limits=limits).detail.error is None


def test_floods_are_bounded(tmp_path):
    assert Executable(("yes",), tmp_path).run(max_output=1 << 20).detail.error == (
        "printed more than 1 MB"
    )
    run = shell("head -c 5000000 /dev/zero >&2; printf '\\377end' >&2", tmp_path).run()
    assert run.detail.stderr.endswith("\\x00\\xffend")
    assert len(run.detail.stderr) < 10_000


def test_children_end_with_the_program_even_outside_its_group(tmp_path):
    run = shell("sleep 600 & echo $!; setsid sleep 600 & echo $!", tmp_path).run()
    assert [alive(int(pid)) for pid in run.output.split()] == [False, False]


def test_a_program_that_kills_itself_fails_and_one_that_kills_its_parent_is_given_up(tmp_path):
    assert "SIGKILL" in shell("kill -9 0", tmp_path).run().detail.error
    assert shell("kill $$", tmp_path).run().detail.verdict == "runtime-error"
    with pytest.raises(RunLostError):
        shell("kill -9 $PPID; exec sleep 600", tmp_path).run()
    assert shell("echo fine", tmp_path).run().output == b"fine\n"


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_program_ends_when_its_caller_is_killed(tmp_path, kill):
    script = "sleep 600 & echo $PPID $$ $! > draft; mv draft pids; wait"
    code = (
        "import sys; from pathlib import Path; from casemill_core.execution.executable import *\n"
    )
    code += "Executable(('sh', '-c', sys.argv[1]), Path(sys.argv[2])).run()"
    arguments = [sys.executable, "-c", code, script, tmp_path]
    with subprocess.Popen(arguments, cwd=ROOT, start_new_session=True) as caller:
        try:
            eventually((tmp_path / "pids").exists, "the program to start")
            pids = (tmp_path / "pids").read_text().split()
            assert all(map(alive, pids))
        finally:
            kill(caller.pid, signal.SIGKILL)
    eventually(lambda: not any(map(alive, pids)), "the program, its child and its launcher to end")


def test_a_program_inherits_no_secret_open_file_or_ignored_signal(tmp_path, monkeypatch):
    monkeypatch.setenv("CASEMILL_TOKEN", "secret")
    monkeypatch.setenv("MINE", "kept")
    assert shell("echo $CASEMILL_TOKEN$MINE", tmp_path).run().output == b"kept\n"
    # The fourth is the folder that ls is reading.
    assert Executable(("ls", "/proc/self/fd"), tmp_path).run().output == b"0\n1\n2\n3\n"
    assert "SIGPIPE" in shell("kill -PIPE $$", tmp_path).run().detail.error


@pytest.mark.parametrize(
    ("command", "text", "mode", "hint"),
    [
        ("a", "#!/bin/sh\n", 0o755, "write ./a"),
        ("./a", "print(1)\n", 0o644, "put its interpreter first"),
        ("./a", "print(1)\n", 0o755, "put its interpreter first"),
        ("./a", "#!/bin/sh\r\n", 0o755, "CRLF"),
    ],
)
def test_a_program_that_cannot_start_says_why(tmp_path, command, text, mode, hint):
    (tmp_path / "a").write_text(text)
    (tmp_path / "a").chmod(mode)
    program = Executable.parse(command, tmp_path)
    with pytest.raises(StartError, match=hint):
        program.require()
    assert hint in program.run().detail.error


def test_no_setting_of_casemill_or_postgres_reaches_a_program(tmp_path, monkeypatch):
    for name in ("PGPASSWORD", "PGPASSFILE", "CASEMILL_WEBHOOK_SECRET", "CASEMILL_URL"):
        monkeypatch.setenv(name, "hunter2")
    script = "env; cat /proc/$PPID/environ"
    assert b"hunter2" not in shell(script, tmp_path).run().output


def test_pages_that_forks_share_count_once(tmp_path):
    code = "import os, time; x = b'x' * (60 << 20); os.fork(); os.fork(); time.sleep(0.3)"
    run = Executable((sys.executable, "-Sc", code), tmp_path).run(limits=Limits(memory_mb=120))
    assert run.detail.error is None
    assert run.detail.memory_mb > 60


def test_files_become_arguments_and_a_folder_is_read_back(tmp_path, sandbox):
    (given := tmp_path / "given").write_text("two ")
    (tmp_path / "own").mkdir()
    script = 'cat "$1" "$2" -; echo "$4" > "$3note"'
    program = Executable(("sh", "-c", script, "sh"), tmp_path / "own", sandbox)
    run = program.run(given, files={"a": b"one ", "b": given, "c": None}, arguments=["flag"])
    assert (run.output, run.written) == (b"one two two ", {"note": b"flag\n"})


def test_files_are_copied_into_the_working_folder_and_fetched_from_it(tmp_path, sandbox):
    (own := tmp_path / "own").mkdir()
    (own / "run").write_text("cat in d/e > out; echo changed > in; mkdir x; echo y > x/y")
    (own / "in").write_text("replaced")
    (given := tmp_path / "given").write_text("one ")
    program = Executable(("sh", "run"), own, sandbox)
    run = program.run(work_files={"in": given, "d/e": b"two"}, fetch=["out", "x/y", "absent"])
    assert run.fetched == {"out": b"one two", "x/y": b"y\n"}
    assert (given.read_text(), len(list(own.iterdir()))) == ("one ", 2)
    assert (
        program.run((), max_output=3, work_files={"in": given}, fetch=["out"]).stop == Stop.OUTPUT
    )
    for bad in ({"../up": b""}, {"/etc/a": b""}, {"a": b"", "a/b": b""}, {"a/b": b"", "a": b""}):
        with pytest.raises(ProblemError):
            program.run(work_files=bad)


def test_a_folder_may_start_with_files_and_is_read_back_whole(tmp_path, sandbox):
    script = 'cat "$1state" "$1state" > "$1next"; head -c 9000 /dev/zero >&2'
    program = Executable(("sh", "-c", script, "sh"), tmp_path, sandbox)
    run = program.run(files={"feedback": {"state": b"x" * 99_999}}, max_stderr=5000)
    assert run.written == {"next": b"x" * 199_998, "state": b"x" * 99_999}
    assert run.stderr == bytes(5000)


def test_a_run_on_the_callers_pipes_is_charged_only_its_cpu_time(tmp_path, sandbox):
    (stdin, ask), (hear, stdout) = os.pipe(), os.pipe()

    def run(script, **options):
        program = Executable(("sh", "-c", script), tmp_path, sandbox)
        with os.fdopen(os.dup(stdout), "wb") as copy:
            return program.run(limits=Limits(0.2), pipes=(stdin, copy.fileno()), **options)

    os.write(ask, b"hi\n")
    before = time.monotonic_ns()
    ended = run("sleep 0.3; head -n1 /dev/stdin; kill -SEGV $$")
    assert (os.read(hear, 9), ended.stop, ended.signal) == (b"hi\n", Stop.NONE, signal.SIGSEGV)
    assert before < ended.ended_ns < time.monotonic_ns()
    assert run("while :; do :; done").stop == Stop.TIME
    assert run("cat", wall_seconds=0.1).stop == Stop.WALL_TIME
    for fd in (stdin, ask, hear, stdout):
        os.close(fd)


def test_a_program_that_prints_nothing_shows_the_files_that_it_wrote(tmp_path, sandbox):
    (tmp_path / "old.txt").write_text("old")
    os.utime(tmp_path / "old.txt", (1, 1))
    program = Executable(("sh", "-c", "echo 7 > output.txt"), tmp_path, sandbox)
    assert program.run().written == {"output.txt": b"7\n"}


def test_a_large_input_is_a_file_too(tmp_path):
    run = shell("stat -L -c %s /dev/stdin; wc -c", tmp_path).run([b"x" * (7 << 20)] * 3)
    assert run.output.split() == [b"%d" % (21 << 20)] * 2


def test_a_run_can_be_called_off_from_another_thread(tmp_path):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        program = shell("echo $$ > draft; mv draft pid; exec sleep 600", tmp_path)
        running = pool.submit(program.run, stop=stop)
        eventually((tmp_path / "pid").exists, "the program to start")
        stop.set()
        assert running.result().detail.error == "was called off"
    assert not alive(int((tmp_path / "pid").read_text()))


def test_threads_may_share_a_program(tmp_path, sandbox):
    program = Executable(("cat",), tmp_path, sandbox)
    inputs = [b"%d" % number for number in range(40)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda given: program.run([given]).output, inputs)) == inputs
