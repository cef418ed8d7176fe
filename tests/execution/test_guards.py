"""Each guard of the confined and the isolated sandbox, against a program that tries it.

The targets are files, sockets and processes that the test makes itself. An attempt is first made
outside any sandbox, where it must succeed.
"""

import ctypes
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from casemill_core.execution.building.builds import CompileError
from casemill_core.execution.executable import Executable, Stop
from casemill_core.execution.program import SourceCode
from solvers.limits import Limits

PRELUDE = """
import ctypes, fcntl, os, resource, signal, socket, sys
def c(name, *arguments):
    if getattr(ctypes.CDLL(None), name)(*arguments) == -1: raise OSError
for attempt in sys.stdin.read().splitlines():
    try: exec(attempt)
    except OSError: continue
    print(attempt)
"""


def python(code, sandbox):
    return SourceCode("a.py", "python", {"a.py": code.encode()}).build(sandbox)


@pytest.fixture
def refuses(guarded, tmp_path):
    """Checks a fork of the warm interpreter, and a program that is started afresh."""

    def check(*attempts):
        given = ["\n".join(attempts).encode()]
        warm = python(PRELUDE, guarded)
        (own := tmp_path / "own").mkdir()
        for program in (warm, Executable((warm.words[0], "-c", PRELUDE), own, guarded)):
            run = program.run(given)
            assert (run.output.decode(), run.exit_code) == ("", 0), run.failure()
        free = Executable((sys.executable, "-c", PRELUDE), own).run(given)
        assert free.output.decode().splitlines() == list(attempts), free.failure()

    return check


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as process:
        yield process.pid
        process.kill()


def test_code_can_neither_read_nor_change_a_file_of_the_user(refuses, tmp_path):
    (file := tmp_path / "1.ans").write_text("42")
    (tmp_path / "empty").mkdir()
    refuses(
        f"open('{file}')",
        f"os.listdir('{tmp_path}')",
        f"os.symlink('{file}', 'link'); open('link')",
        f"open('/proc/self/fd/%d' % os.open('{file}', os.O_PATH))",
        f"os.link('{file}', 'hard')",
        f"open('{file}', 'a')",
        f"open('{file}', 'r+')",
        f"os.open('{file}', os.O_ACCMODE | os.O_TRUNC)",
        f"os.truncate('{file}', 1)",
        f"os.chmod('{file}', 0o666)",
        "os.chmod('link', 0o666)",
        f"os.chmod('1.ans', 0o666, dir_fd=os.open('{tmp_path}', os.O_PATH))",
        f"os.chmod(os.getcwd() + '/..' * 20 + '{file}', 0o666)",
        f"os.utime('{file}', (1, 1))",
        f"c('inotify_add_watch', ctypes.CDLL(None).inotify_init(), b'{tmp_path}', 1)",
        f"open('{tmp_path}/new', 'w')",
        f"os.rmdir('{tmp_path}/empty')",
        f"os.rename('{file}', '{tmp_path}/moved')",
    )


def test_code_cannot_change_a_file_that_it_may_read(guarded, tmp_path):
    (file := tmp_path / "given").write_text("input")
    before = file.stat()
    attempts = """
open(sys.argv[1], "w")
os.open(sys.argv[1], os.O_RDONLY | os.O_TRUNC)
os.fchmod(os.open(sys.argv[1], os.O_RDONLY), 0o666)
os.utime(os.open(sys.argv[1], os.O_RDONLY), (1, 1))
os.chown(sys.argv[1], os.getuid(), os.getgid())
os.setxattr(sys.argv[1], "user.note", b"x")
fcntl.ioctl(os.open(sys.argv[1], os.O_RDONLY), 0x40086602, (0x80040).to_bytes(8, "little"))
os.unlink(sys.argv[1])
"""
    warm, given = python(PRELUDE, guarded), [f"assert open(sys.argv[1]).read(){attempts}".encode()]
    (own := tmp_path / "own").mkdir()
    for program in (warm, Executable((warm.words[0], "-c", PRELUDE), own, guarded)):
        run = program.run(given, files={"answer": file})
        assert run.output.startswith(b"assert open")
        assert (run.exit_code, file.stat().st_ctime_ns) == (0, before.st_ctime_ns)


def test_code_cannot_use_a_file_in_the_machines_shared_memory(refuses):
    name = f"/dev/shm/casemill-test-{os.getpid()}"
    os.mknod(name, 0o666)
    try:
        refuses(f"open('{name}')", f"open('{name}', 'r+')", f"os.unlink('{name}')")
    finally:
        Path(name).unlink(missing_ok=True)


def test_code_cannot_reach_a_listener_of_this_machine(refuses, tmp_path):
    path, abstract = str(tmp_path / "s"), f"\0casemill-test-{os.getpid()}"
    kinds = [
        ("AF_INET", "SOCK_STREAM", ("127.0.0.1", 0)),
        ("AF_INET", "SOCK_DGRAM", ("127.0.0.1", 0)),
        *(("AF_UNIX", "SOCK_STREAM", name) for name in (path, abstract)),
        *(("AF_UNIX", "SOCK_DGRAM", name + "d") for name in (path, abstract)),
    ]
    listeners, attempts = [], []
    for family, kind, address in kinds:
        listeners.append(each := socket.socket(getattr(socket, family), getattr(socket, kind)))
        each.bind(address)
        if kind == "SOCK_STREAM":
            each.listen()
        attempts.append(
            f"socket.socket(socket.{family}, socket.{kind}).connect({each.getsockname()!r})"
        )
    refuses(
        *attempts,
        f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{path}d')",
        f"os.symlink('{path}', 'link'); socket.socket(socket.AF_UNIX).connect('link')",
    )
    for each in listeners:
        each.close()


def test_code_can_neither_look_into_nor_affect_another_process(refuses, bystander):
    refuses(
        *(f"open('/proc/{bystander}/{name}')" for name in ("environ", "cmdline", "mem", "status")),
        f"os.readlink('/proc/{bystander}/cwd')",
        f"os.kill({bystander}, signal.SIGCONT)",
        f"os.killpg({bystander}, signal.SIGCONT)",
        f"c('tgkill', {bystander}, {bystander}, signal.SIGCONT)",
        f"c('sigqueue', {bystander}, signal.SIGCONT, 0)",
        f"signal.pidfd_send_signal(os.pidfd_open({bystander}), signal.SIGCONT)",
        f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {bystander})",
        f"resource.prlimit({bystander}, resource.RLIMIT_CORE, (0, 0))",
        f"os.setpriority(os.PRIO_PROCESS, {bystander}, 19)",
        f"os.setpriority(os.PRIO_PGRP, {bystander}, 19)",
        f"os.sched_setaffinity({bystander}, os.sched_getaffinity(0))",
        f"os.sched_setscheduler({bystander}, os.SCHED_BATCH, os.sched_param(0))",
    )


def test_code_cannot_use_or_leave_objects_of_the_kernel(refuses):
    libc = ctypes.CDLL(None)
    memory, queue = libc.shmget(0, 4096, 0o1666), libc.msgget(0, 0o1666)
    try:
        refuses(
            f"c('shmat', {memory}, None, 0)",
            f"c('msgsnd', {queue}, b'\\1' + bytes(8), 1, 0)",
            "c('shmctl', ctypes.CDLL(None).shmget(0, 4096, 0o1600), 0, None)",
            "os.memfd_create('m')",
            "c('ptrace', 0, 0, 0, 0)",
        )
    finally:
        libc.shmctl(memory, 0, None)
        libc.msgctl(queue, 0, None)


def test_code_has_no_privilege_variable_or_open_file_of_the_user(guarded, monkeypatch):
    monkeypatch.setenv("MINE", "secret")
    code = """import os, subprocess
print(open("/proc/self/status").read().split("CapPrm:")[1].split()[0].strip("0") or "none")
print("MINE" in os.environ, os.readlink("/proc/self/fd/0"), *os.listdir("/proc/self/fd"))
print(subprocess.call(["unshare", "--user", "true"]) != 0)"""
    said = "none\nFalse /memfd:casemill (deleted) 0 1 2 3\nTrue\n"
    assert python(code, guarded).run().output.decode() == said


def test_code_cannot_stop_or_read_what_measures_it(guarded):
    code = """import os, signal, time
for number in (signal.SIGSTOP, signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
    try: os.kill(os.getppid(), number)
    except OSError: pass
for name in ("mem", "environ", "fd/0"):
    try: open(f"/proc/{os.getppid()}/{name}", "rb")
    except OSError: print("refused", flush=True)
time.sleep(600)"""
    run = python(code, guarded).run(limits=Limits(seconds=0.3))
    assert (run.output, run.stop) == (b"refused\n" * 3, Stop.TIME)


def test_a_compiler_cannot_include_a_file_of_the_user(guarded, tmp_path):
    (tmp_path / "secret.h").write_text("the_password")
    source = SourceCode("a.c", "c", {"a.c": f'#include "{tmp_path}/secret.h"\n'.encode()})
    with pytest.raises(CompileError, match=r"secret\.h") as caught:
        source.build(guarded)
    assert "the_password" not in caught.value.messages


def test_a_run_leaves_nothing_for_the_next(guarded, tmp_path):
    (tmp_path / "data").write_text("as sent\n")

    def shell(script, **options):
        return Executable(("sh", "-c", script), tmp_path, guarded).run(**options)

    mess = "echo x > data; mkdir -p ~/a/b/c; touch ~/a/b/c/d; chmod 0 ~/a/b ~/a"
    left = shell(f"setsid sleep 600 & echo $!; {mess}", files={"answer": b"42"})
    # A run that lasts until the launcher's first look is stopped for its unreadable folder.
    assert left.exit_code == 0 or left.stop == Stop.FILES
    after = shell(f"cat data; ls ~; kill -0 {int(left.output)} || echo gone")
    assert after.output == b"as sent\nwork\ngone\n"
    assert (tmp_path / "data").read_text() == "as sent\n"


@pytest.mark.parametrize(
    "change",
    [
        ":",
        "echo more >> data",
        "echo more > ~/hidden",
        "rm data",
        "mv data d; mkdir data",
        "echo more >> data; touch -r old data",
        "echo more > new; touch -r old .",
        "chmod +x data",
    ],
)
def test_the_same_files_are_given_anew_whatever_the_last_run_did(either, tmp_path, change):
    (own := tmp_path / "own").mkdir()
    (own / "old").touch()
    look = Executable(("sh", "-c", "cat data; ls -F ~ . | grep -v :"), own, either)
    (own / "data").write_text("a longer text\n")
    assert Executable(("sh", "-c", change), own, either).run().exit_code == 0
    (own / "data").write_text("short\n")
    assert look.run().output.split() == [b"short", b"data", b"old", b"work/"]


@pytest.mark.parametrize(
    "change",
    [
        "pass",
        "open('a.py', 'a').write('#')",
        "os.truncate('a.py', 1)",
        "file = open('a.py', 'r+b'); mmap.mmap(file.fileno(), 0)[0] = 35",
        "before = os.stat('a.py'); open('a.py', 'w'); os.utime('a.py', (0, before.st_mtime))",
        "os.rename('a.py', 'b.py')",
    ],
)
def test_a_program_that_changes_its_own_file_has_it_whole_in_the_next_run(either, change):
    code = f"import mmap, os\nprint(open('a.py').read(), end='', flush=True)\n{change}\n"
    program = python(code, either)
    runs = [program.run() for _ in range(3)]
    assert [(run.output.decode(), run.exit_code) for run in runs] == [(code, 0)] * 3
    other = code.replace("mmap, os", "os, mmap")
    assert python(other, either).run().output.decode() == other


def test_code_cannot_change_its_input(guarded, tmp_path):
    (test := tmp_path / "1.in").write_text("input")
    test.chmod(0o666)
    run = Executable(("sh", "-c", "echo x > /dev/stdin; cat"), tmp_path, guarded).run(test)
    assert (run.output, test.read_text()) == (b"input", "input")


def test_what_code_leaves_is_read_without_following_its_links(guarded, tmp_path):
    (tmp_path / "secret").write_text("secret")
    script = f'echo hi > "$1note"; ln -s {tmp_path}/secret "$1link"; mkfifo "$1pipe"\n'
    script += f'rmdir "$2"; ln -s {tmp_path} "${{2%/}}"; ln -s {tmp_path} out; ln -s out/secret s'
    program = Executable(("sh", "-c", script, "sh"), tmp_path, guarded)
    run = program.run(files={"feedback": None, "swapped": None}, fetch=["out/secret", "s"])
    assert (run.exit_code, run.written, run.fetched) == (0, {"note": b"hi\n"}, {})


def test_ordinary_things_work(guarded):
    code = """
import asyncio, concurrent.futures, ctypes, getpass, mimetypes, multiprocessing, os, shutil
import subprocess, tempfile, time

def square(n): return n * n

if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map(square, [2, 3]) == [4, 9]
    with multiprocessing.Manager() as manager:
        assert manager.list([7])[0] == multiprocessing.Value("i", 7).value
    assert concurrent.futures.ThreadPoolExecutor().submit(square, 2).result() == 4
    asyncio.run(asyncio.sleep(0))
    with tempfile.TemporaryDirectory() as folder, open("tool", "w") as file:
        file.write("#!/bin/sh\\nexit 7")
        file.close()
        os.chmod("tool", 0o755)
        os.utime("tool", (5, 6))
        copy = shutil.copy2("tool", folder)
        assert (subprocess.call([copy]), os.stat(copy).st_mtime) == (7, 6)
        os.truncate(copy, 1)
    sleeper = subprocess.Popen(["sleep", "600"], start_new_session=True)
    sleeper.terminate()
    assert sleeper.wait() == -15
    assert ctypes.CDLL(None).tmpfile() and getpass.getuser() and mimetypes.guess_type("a.txt")
    os.nice(1)
"""
    run = python(code, guarded).run(limits=Limits(60))
    assert run.exit_code == 0, run.failure()


@pytest.mark.parametrize(
    ("either", "file"),
    [
        ("confined", "-1"),
        ("bubblewrap", "-1"),
        ("bubblewrap", "os.open('/dev/shm/m', os.O_RDWR | os.O_CREAT)"),
    ],
    indirect=["either"],
)
def test_pages_of_a_shared_mapping_count_although_they_were_let_go(either, file):
    code = f"""import mmap, os, sys, time
(fd := {file}) < 0 or os.ftruncate(fd, 200 << 20)
shared = mmap.mmap(fd, 200 << 20)
for start in range(0, int(sys.argv[1]) << 20, 1 << 20):
    shared[start : start + (1 << 20)] = bytes(1 << 20)
    shared.madvise(mmap.MADV_DONTNEED)
time.sleep(float(sys.argv[2]))"""
    program, limits = python(code, either), Limits(30, memory_mb=40)
    assert program.run(limits=limits, arguments=["70", "60"]).stop == Stop.MEMORY
    assert program.run(limits=limits, arguments=["10", "0.1"]).exit_code == 0
