"""Moves the launcher into a sandbox that bubblewrap has made, to stay there for many runs.

Bubblewrap builds the read-only root, the namespaces, and a second user namespace inside its first
in which no more can be made. Its own command only keeps these open. The launcher joins the outer
user namespace, where it may mount a new scratch disk for each run, and programs join the inner one,
where they may do nothing. It is process 1 of a process namespace of its own. So a program cannot
signal, trace or even see it, and all programs end when it does.
"""

import _signal  # type: ignore[import-not-found]
import ctypes
import fcntl
import os
import stat

from casemill_core.execution.launcher.messages import SandboxConfig
from casemill_core.execution.launcher.native import guard_calls

_CLONE_NEWNS = 0x20000
_CLONE_NEWPID = 0x20000000
_NS_GET_USERNS = 0xB701
_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_MNT_DETACH = 2
# Any folder that exists, and that bubblewrap does not need.
_STAGE = b"/sys"
_MS_BIND, _MS_REC, _MS_SLAVE = 1 << 12, 1 << 14, 1 << 19
_MS_RDONLY, _MS_NOSUID, _MS_NODEV, _MS_NOEXEC = 1, 2, 4, 8

_libc = ctypes.CDLL(None, use_errno=True)


def enter_sandbox(config: SandboxConfig) -> int:
    """Returns in a child, with the user namespace for programs. Raises OSError, with the reason."""
    with open("/proc/self/oom_score_adj", "wb") as file:  # noqa: PTH123 (pathlib is slow to import)
        file.write(b"1000")
    words = [*config.bubblewrap]
    if config.user:
        words = _within_reach(words, [*config.readable])
        # Before bubblewrap starts: the limit on processes does not hold for root's namespaces.
        os.setgroups([])
        os.setgid(config.user[1])
        os.setuid(config.user[0])
    keeper = _start_bubblewrap(words)
    inner, *others = (
        os.open(f"/proc/{keeper}/ns/{kind}", os.O_RDONLY)
        for kind in ("user", "net", "ipc", "uts", "cgroup", "mnt")
    )
    outer = fcntl.ioctl(others[-1], _NS_GET_USERNS)
    for namespace in (outer, *others):
        _check(_libc.setns(namespace, 0), "join bubblewrap's namespaces")
        os.close(namespace)
    _check(_libc.unshare(_CLONE_NEWNS | _CLONE_NEWPID), "make a process namespace")
    if child := os.fork():
        os.close(0)  # Else the caller would not see the child's end.
        os.waitpid(child, 0)
        os._exit(0)
    _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(_signal.SIGKILL))
    _libc.prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0))
    mount(b"proc", b"/proc", _MS_RDONLY | _MS_NOEXEC, b"hidepid=ptraceable")
    os.umask(0o022)
    guard_calls()
    return inner


def mount(kind: bytes, target: bytes, flags: int, options: bytes) -> None:
    result = _libc.mount(
        kind, target, kind, ctypes.c_ulong(flags | _MS_NOSUID | _MS_NODEV), options
    )
    _check(result, f"mount {target.decode()}")


def unmount(target: bytes) -> None:
    _check(_libc.umount2(target, _MNT_DETACH), f"unmount {target.decode()}")


def _within_reach(words: list[bytes], paths: list[bytes]) -> list[bytes]:
    """Bubblewrap's words, with paths that its user can reach even if they lie in root's home.

    They are mounted where only this process sees them. Root in a container may not be allowed to.
    """
    if _libc.unshare(_CLONE_NEWNS) or _libc.mount(None, b"/", None, _MS_REC | _MS_SLAVE, None):
        return words
    sources = [os.open(path, os.O_PATH) for path in paths]
    mount(b"tmpfs", _STAGE, 0, b"mode=755")
    moved = {}
    for path, fd in zip(paths, sources, strict=True):
        moved[path] = target = _STAGE + b"/%d" % fd
        os.mkdir(target) if stat.S_ISDIR(os.fstat(fd).st_mode) else os.mknod(target)  # noqa: PTH102
        bound = _libc.mount(b"/proc/self/fd/%d" % fd, target, None, _MS_BIND | _MS_REC, None)
        _check(bound, f"mount {os.fsdecode(path)}")
        os.close(fd)
    pairs = zip([b"", *words], words, strict=False)
    return [moved.get(word, word) if last == b"--ro-bind" else word for last, word in pairs]


def _start_bubblewrap(words: list[bytes]) -> int:
    """Returns the id of its command, which lives until this process ends."""
    stdin, stdout, stderr, info = os.pipe(), os.pipe(), os.pipe(), os.pipe()
    theirs = (stdin[0], stdout[1], stderr[1], info[1])
    actions = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate(theirs)]
    os.write(stdin[1], b"\n")  # `cat` echoes it once the sandbox is complete.
    command = [*words, b"--info-fd", b"3", b"--", b"/bin/cat"]
    os.posix_spawn(words[0], command, {}, file_actions=actions)
    for fd in theirs:
        os.close(fd)
    if not os.read(stdout[0], 1):
        said = os.read(stderr[0], 2000).decode(errors="replace").strip()
        raise OSError(0, said or "bubblewrap ended without a word")
    described = os.read(info[0], 4096)
    return int(described.partition(b'"child-pid":')[2].split(b",")[0].rstrip(b"}\n "))


def _check(result: int, purpose: str) -> None:
    if result:
        number = ctypes.get_errno()
        raise OSError(number, f"cannot {purpose}: {os.strerror(number)}")
