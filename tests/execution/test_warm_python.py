"""A fork of the warm interpreter must do what a plain start does."""

import random
from array import array
from contextlib import closing

import pytest

from casemill_core.execution.building.builds import CompileError, build_source
from casemill_core.execution.executable import Executable
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandboxes.bubblewrap import Bubblewrap, Ceilings
from solvers.limits import Limits

READS = [
    "n = int(input())",
    "n = len(sys.stdin.read())",
    "n = sum(map(int, sys.stdin.buffer.read().split()))",
    "read = open(0).readline; n = int(read())",
    "n = len(open('/dev/stdin').read())",
    "n = os.fstat(0).st_size + sys.stdin.tell()",
]
BODIES = [
    "print(__name__, os.path.basename(__file__), sys.argv, list(globals()), __spec__, __doc__)",
    "print(sys.path[0] == os.getcwd(), sys.path[1:], sys.flags, sys.getrecursionlimit())",
    "print(sys.stdout.encoding, sys.stdout.errors, sys.stdout.isatty(), 'é', n)",
    "print(sys.stdout.line_buffering, sys.stdin.name, sys.stdout.seekable(), os.listdir())",
    "def f(k):\n try: return f(k + 1)\n except RecursionError: return k\nprint(f(0))",
    "sys.setrecursionlimit(n + 60); f = lambda k: k and f(k - 1); print(f(n + 58)); f(n + 59)",
    "sys.setrecursionlimit(2**31 - 1); f = lambda k: k and sum(map(f, [k - 1])); print(f(400))",
    "import threading, time; threading.Thread(target=lambda: (time.sleep(0.02), print(n))).start()",
    "import threading, time; threading.Thread(target=time.sleep, args=[99], daemon=True).start()",
    "import atexit; atexit.register(print, 'at exit'); atexit.register(lambda: 1 / 0)",
    "out = open(1, 'w', closefd=False); sys.stdout.flush(); out.write('never flushed')",
    "import io; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(n)",
    "import io; print(1); sys.stdout = io.StringIO(); print(2)",
    "class A:\n def __del__(self): print('finalized')\na = A()",
    "def g():\n try: yield\n finally: print('closed')\nh = g(); next(h)",
    "import ctypes; ctypes.CDLL(None).printf(b'from C')",
    "import pickle; C = type('C', (), {}); print(type(pickle.loads(pickle.dumps(C()))))",
    "import random; random.seed(n); print(random.random())",
    "from collections import *; from typing import *; from statistics import *; print(mean([n]))",
    "import json, re, decimal; print(json.dumps(re.findall('.', str(decimal.Decimal(n) / 7))))",
    "import signal, threading; signal.pthread_kill(threading.get_ident(), 0)",
    "import resource; print(resource.getrlimit(resource.RLIMIT_STACK)[0], os.umask(0))",
    "sys.stdout.flush(); os.fork() or os._exit(3); print(os.wait()[1])",
    "big = [[k] for k in range(50_000)]; print(len(big))",
    "sys.excepthook = lambda *error: print('hooked', error[0])",
    "sys.stdout.close()",
    "print('lost'); os.close(1)",
]
ENDS = [
    "",
    "print(n, end='')",
    "sys.exit(n)",
    "exit()",
    "sys.exit('a reason')",
    "sys.exit(2**70)",
    "raise ValueError(n)",
    "raise KeyboardInterrupt",
    "raise GeneratorExit",
    "os._exit(4)",
    "os.abort()",
    "input(); input()",
    "x = bytearray(1 << 50)",
]


def build(sandbox, text, **others):
    files = {"a.py": text, **{f"{name}.py": other for name, other in others.items()}}
    return SourceCode("a.py", "python", {k: v.encode() for k, v in files.items()}).build(sandbox)


def programs(rng):
    for index, body in enumerate(BODIES * 2):
        end = rng.choice(ENDS) if index >= len(BODIES) else ""
        yield "\n".join(["import os, sys", rng.choice(READS), body, end])
    yield from (f"import os, sys\nn = 3\nprint(n)\n{end}" for end in ENDS)


def test_varied_programs_end_as_they_do_after_a_plain_start(either, tmp_path):
    rng = random.Random(type(either).__name__)
    (folder := tmp_path / "own").mkdir()
    for text in programs(rng):
        warm, given = build(either, text), [b"%d\n5\n" % rng.randrange(200)]
        (folder / "a.py").write_text(text)
        results = [
            (run.output, run.exit_code, run.signal, run.detail.verdict)
            for run in (warm.run(given), Executable(warm.words, folder, either).run(given))
        ]
        assert results[0] == results[1], text


def test_a_program_is_a_fork_but_finds_nothing_of_the_one_before(either):
    code = "import json, random, sys\nprint(hasattr(json, 'mark'), 'heapq' in sys.modules)\n"
    program = build(either, code + "json.mark = 1; print(random.random())")
    first, second = (program.run().output.split() for _ in range(2))
    assert first[:2] == second[:2] == [b"False", b"True"]
    assert first[2] != second[2]


def test_a_programs_own_module_wins_over_a_loaded_one(either):
    assert build(either, "import fractions", fractions="print('mine')").run().output == b"mine\n"
    run = build(either, "import heapq").run(work_files={"heapq.py": b"print('given')"})
    assert run.output == b"given\n"


def test_a_missing_import_is_not_made_up_for_by_a_loaded_module(either):
    program = build(either, "import collections; collections.abc.Iterable")
    assert program.warm is None


def test_one_file_is_checked_for_its_syntax_and_leaves_no_build(either):
    with pytest.raises(CompileError, match=r"(?s)a\.py does not compile.*line 2.*SyntaxError"):
        build(either, "\nprint(")
    assert build(either, "print(1)").holds is None


def test_a_script_that_was_not_checked_fails_as_python_says(either):
    code = SourceCode("a.py", "python", {"a.py": b"print("})
    run = build_source(code, either, checked=False).run()
    first, *_, last = run.detail.stderr.splitlines()
    assert (run.exit_code, last[:11]) == (1, "SyntaxError")
    assert first.endswith('a.py", line 1')


def test_a_script_can_be_paced(bubblewrap):
    program = build(bubblewrap, "for _ in range(2): print(input(), flush=True)")
    paced = program.run_paced([b"a\nb\n"], array("q", [0, 2, 4]))
    assert (paced.run.output, paced.reached) == (b"a\nb\n", 2)


def test_limits_and_tracebacks_are_those_of_the_program(either):
    hog = build(either, "import time; x = b'x' * (int(input()) << 20); time.sleep(0.05)")
    assert 30 < hog.run([b"30"]).detail.memory_mb < 55
    assert hog.run([b"70"], Limits(memory_mb=60)).detail.verdict == "memory-limit"
    assert build(either, "while 1: pass").run((), Limits(0.05)).detail.verdict == "time-limit"
    lines = build(either, "\n1 / 0").run().detail.stderr.splitlines()
    assert lines[1].endswith('/work/a.py", line 2, in <module>')
    assert lines[2].strip() == "1 / 0"


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSTOP"])
def test_a_program_that_signals_the_warm_interpreter_harms_no_later_one(name):
    code = "import os, signal\nassert os.getppid() == 1 and os.uname()[1] == 'sandbox'\n"
    with closing(Bubblewrap(Ceilings())) as sandbox:
        assert build(sandbox, f"{code}os.kill(-1, signal.{name})").run().exit_code == 0
        assert [build(sandbox, "print(1)").run().output for _ in range(2)] == [b"1\n"] * 2
