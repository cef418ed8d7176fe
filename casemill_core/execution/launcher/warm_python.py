"""A Python interpreter that has started already, and forks for each program.

This file's text is given to the programs' own `python3 -c`, of version 3.8 or later. The
interpreter reads nothing but a byte for each fork, so no fork can find a trace of another.
Standard error is a socket that brings those bytes. Standard output is one that takes the names of
the loaded modules and then each fork's id, and brings the fork its run. Standard input is the
compiled forking.c, since a sandbox shows none of casemill's files.
"""

# ruff: noqa: E402, PTH123, UP036
import sys

_LOADED_AT_START = set(sys.modules)
if __name__ == "__main__":
    del sys.path[0]

import _thread
import atexit
import builtins
import gc
import marshal
import os
import types
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader

# What small programs import most. Each would cost a fork more than all the rest of it does.
_PRELOADED = """__future__ array bisect collections copy datetime decimal fractions functools heapq
itertools json math operator random re statistics string typing"""
# The frames of this file that lie below a program's own.
_OWN_FRAMES = 2
# A program that leaves more objects than this is not searched for those with finalizers.
_MOST_BLOCKS = 20_000
_PLAIN_KINDS = {tuple, list, dict, set, type(print), types.FunctionType, SourceFileLoader}

_fix_filename = sys.modules["_imp"]._fix_co_filename
_own_module = sys.modules["__main__"]
_main = types.ModuleType("__main__")
_forking: types.ModuleType
_blocks = 0


def _prepare() -> None:
    global _forking
    loader = ExtensionFileLoader("forking", "/proc/self/fd/0")
    _forking = loader.create_module(ModuleSpec(loader.name, loader, origin=loader.path))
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
    SourceFileLoader("", "".replace("a", "").rpartition("/")[0])
    sys.modules["random"].seed()
    # The first compilation makes all the types of the syntax tree.
    marshal.dumps(compile(b"def f(x):\n assert f(x) == [x], 'x'", "", "exec"))


def _announce() -> None:
    loaded = {name.partition(".")[0] for name in sys.modules.keys() - _LOADED_AT_START}
    os.write(1, " ".join(["loaded", *loaded]).encode())


def _serve() -> bytes:
    """Returns only in a fork, with its run."""
    global _blocks
    if _thread._count() or not _forking.prepare():
        sys.exit("this interpreter cannot be forked")
    _announce()
    gc.collect()
    gc.freeze()
    _blocks = sys.getallocatedblocks()
    run: bytes = _forking.serve()
    return run


def _become_program(run: bytes) -> types.CodeType:
    """Leaves this process as `python3 SCRIPT ...` or `python3 -c CODE ...` would find itself."""
    words, folder, bytecode = marshal.loads(run)
    os.chdir(folder)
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


def _run(run: bytes) -> object:
    """Returns what the program would give to `sys.exit`."""
    try:
        types.FunctionType(_become_program(run), vars(_main))()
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
    try:  # noqa: SIM105 (`suppress` would touch further pages)
        atexit._run_exitfuncs()
    except BaseException:
        pass  # Before 3.10 it raises what it has printed, which a real exit does not.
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
    if abs(status) < 2**31:
        _forking.leave(status)


if __name__ == "__main__":
    _prepare()
    _rehearse()
    _given = _serve()
    try:
        _status = _run(_given)
        if _status is None or isinstance(_status, int):
            _end_quickly(_status or 0)
    finally:
        gc.unfreeze()
    raise SystemExit(_status)
