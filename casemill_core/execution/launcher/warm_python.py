"""A Python interpreter that has started already, and forks for each program.

This file's text is given to the programs' own `python3 -c`, of version 3.8 or later. The
interpreter reads nothing but a byte for each fork, so no fork can find a trace of another.
Standard error is a socket that brings those bytes. Standard output is one that takes the names of
the loaded modules and then each fork's id, and brings the fork its run.
"""

# ruff: noqa: E402, PTH123, UP036
import sys

_LOADED_AT_START = set(sys.modules)
if __name__ == "__main__":
    del sys.path[0]

import _socket
import _thread
import atexit
import builtins
import ctypes
import gc
import marshal
import os
import types
from importlib.machinery import SourceFileLoader

# What small programs import most. Each would cost a fork more than all the rest of it does.
_PRELOADED = """array bisect collections copy datetime decimal fractions functools heapq itertools
json math operator random re statistics string typing"""
_SYS_CLONE = 56 if os.uname().machine == "x86_64" else 220
_SYS_LANDLOCK_RESTRICT_SELF = 446
# As the C library forks, but the child is the launcher's: CLONE_PARENT, CLONE_CHILD_CLEARTID,
# CLONE_CHILD_SETTID and SIGCHLD. So it is measured and ended like any other program.
_CLONE_FLAGS = 0x8000 | 0x200000 | 0x1000000 | 17
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_GET_TID_ADDRESS = 1, 4, 40
_MESSAGE_BYTES = 64 << 10
# The frames of this file that lie below a program's own.
_OWN_FRAMES = 2
# A program that leaves more objects than this is not searched for those with finalizers.
_MOST_BLOCKS = 20_000
_PLAIN_KINDS = {tuple, list, dict, set, type(print), types.FunctionType, SourceFileLoader}

_libc = ctypes.PyDLL(None)
_syscall, _prctl, _fflush = _libc.syscall, _libc.prctl, _libc.fflush
_after_fork = ctypes.pythonapi.PyOS_AfterFork_Child
_fix_filename = sys.modules["_imp"]._fix_co_filename
_channel: _socket.socket
_own_module = sys.modules["__main__"]
_main = types.ModuleType("__main__")
_tid = ctypes.POINTER(ctypes.c_int)()
_blocks = 0


def _prepare() -> None:
    global _channel
    _channel = _socket.socket(fileno=1)
    del os.environ["LD_BIND_NOW"]  # The launcher set it, so that no fork has to link anything.
    for name in _PRELOADED.split():
        __import__(name)
    vars(_main).update({} if sys.version_info >= (3, 14) else {"__annotations__": {}})
    vars(_main).update(__builtins__=builtins)
    sys.modules["__main__"] = _main
    get_limit, set_limit = sys.getrecursionlimit, sys.setrecursionlimit

    def getrecursionlimit() -> int:
        return get_limit() - _OWN_FRAMES

    def setrecursionlimit(limit: int, /) -> None:
        fits = isinstance(limit, int) and 0 < limit < 2**31 - _OWN_FRAMES
        set_limit(limit + _OWN_FRAMES if fits else limit)

    setrecursionlimit(get_limit())
    vars(sys).update(getrecursionlimit=getrecursionlimit, setrecursionlimit=setrecursionlimit)


def _rehearse() -> None:
    """Python sets much up at its first use, and a fork pays for every page that it changes."""
    with open(os.devnull, "r+") as file:
        print(file.readline().split(), int("1"), file=file, flush=True)
    memoryview(bytes(_channel.fileno() * 4)).cast("i").tolist()
    SourceFileLoader("", "".replace("a", "").rpartition("/")[0])
    sys.modules["random"].seed()
    # The first compilation makes all the types of the syntax tree.
    marshal.dumps(compile(b"def f(x):\n assert f(x) == [x], 'x'", "", "exec"))


def _announce() -> None:
    loaded = {name.partition(".")[0] for name in sys.modules.keys() - _LOADED_AT_START}
    os.write(1, " ".join(["loaded", *loaded]).encode())


def _serve() -> None:
    """Returns only in a fork."""
    global _blocks
    _prctl(_PR_GET_TID_ADDRESS, ctypes.byref(_tid), 0, 0, 0)
    if _tid[0] != os.getpid() or _thread._count():
        sys.exit("this interpreter cannot be forked")
    _prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    _announce()
    gc.collect()
    gc.freeze()
    _blocks = sys.getallocatedblocks()
    ctypes.pythonapi.PyOS_BeforeFork()
    while os.read(2, 1):
        # The two architectures want the address in different places, and ignore the other.
        if (pid := _syscall(_SYS_CLONE, _CLONE_FLAGS, None, None, _tid, _tid)) == 0:
            return
        os.write(1, b"%d" % pid)
    os._exit(0)


def _become_program() -> types.CodeType:
    """Leaves this process as `python3 SCRIPT ...` or `python3 -c CODE ...` would find itself."""
    _prctl(_PR_SET_PDEATHSIG, 9, 0, 0, 0)
    _prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
    while True:
        message, extras, _, _ = _channel.recvmsg(_MESSAGE_BYTES, 64)
        pid, words, folder, bytecode = marshal.loads(message)
        files = memoryview(extras[0][2]).cast("i").tolist()
        if pid == os.getpid():
            break
        for fd in files:  # The run of a fork that was killed before it had read it.
            os.close(fd)
    _channel.detach()
    for number in (0, 1, 2):
        os.dup2(files[number], number)
    if len(files) > 3 and _syscall(_SYS_LANDLOCK_RESTRICT_SELF, files[3], 0):
        sys.exit("Landlock refused to confine this program")
    for fd in files:
        os.close(fd)
    os.chdir(folder)
    _after_fork()
    if sys.version_info >= (3, 10):
        sys.orig_argv = words
    if words[1] == "-c":
        sys.argv = ["-c", *words[3:]]
        sys.path.insert(0, "")
        return compile(words[2], "<string>", "exec", dont_inherit=True)
    sys.argv = words[1:]
    path = f"{folder}/{words[1]}" if sys.version_info >= (3, 9) else words[1]
    sys.path.insert(0, f"{folder}/{words[1]}".replace("/./", "/").rpartition("/")[0])
    vars(_main).update(__loader__=SourceFileLoader("__main__", path), __file__=path)
    vars(_main).update(__cached__=None)
    if not bytecode:
        with open(path, "rb") as file:
            return compile(file.read(), path, "exec", dont_inherit=True)
    code: types.CodeType = marshal.loads(bytecode)
    _fix_filename(code, path)
    return code


def _run() -> object:
    """Returns what the program would give to `sys.exit`."""
    try:
        types.FunctionType(_become_program(), vars(_main))()
    except SystemExit as stop:
        return stop.code
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def _end_quickly(status: int) -> None:
    """Exit, unless taking the interpreter apart could still have an effect. That costs far more."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    if (sys.stdout, sys.stderr) != (sys.__stdout__, sys.__stderr__):
        return
    try:
        # At once, as Python does: the last case's time ends with its output.
        sys.stdout.flush()
        sys.stderr.flush()
    except Exception:
        return  # It goes wrong again in the usual ending, which deals with it.
    if sys.getallocatedblocks() > _blocks + _MOST_BLOCKS:
        return
    for kind in set(map(type, gc.get_objects())) - _PLAIN_KINDS:
        if hasattr(kind, "__del__"):
            return
    _fflush(None)
    if abs(status) < 2**31:
        os._exit(status)


if __name__ == "__main__":
    _prepare()
    _rehearse()
    _serve()
    try:
        _status = _run()
        if _status is None or isinstance(_status, int):
            _end_quickly(_status or 0)
    finally:
        gc.unfreeze()
    raise SystemExit(_status)
