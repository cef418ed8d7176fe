"""The keys beyond a command and a layout, and packs that were uploaded."""

import pytest

from casemill_core.execution.sandboxes.bubblewrap import Bubblewrap
from casemill_core.execution.sandboxes.ceilings import Ceilings
from casemill_core.problems.packs.manifest import read_manifest
from casemill_core.problems.packs.pack import Pack
from solvers.errors import BuildError, ProblemError
from tests.problems.packs.making import judge_output, make_pack, source_of, write_pack
from tests.support.needs import program

DOUBLE = {
    "sol.c": '#include <stdio.h>\n#include "k.h"\nint main() { int t, n; scanf("%d", &t);\n'
    'while (t-- && scanf("%d", &n)) printf("%d\\n", K * n); }',
    "k.h": "#define K 2\n",
}


@pytest.fixture
def sandbox():
    program("bwrap")
    return Bubblewrap(Ceilings.from_env())


def test_a_source_is_compiled_and_what_it_includes_counts_towards_the_version(tmp_path):
    program("gcc")
    pack = make_pack(tmp_path, DOUBLE, source="sol.c", share=True)
    assert judge_output(pack, "3\n1\n2\n3\n") == "2\n4\n6\n"
    (tmp_path / "k.h").write_text("#define K 3\n")
    assert Pack(tmp_path).version != pack.version


def test_a_released_pack_keeps_its_version(tmp_path):
    pack = make_pack(tmp_path, {"s.py": "f = str\r\n", "a.h": "x"}, python="s:f", sources=["*.h"])
    assert pack.version == "c4bb551b44b6e592"


@pytest.mark.parametrize("solver", [{"command": "cat"}, {"python": "s:f"}])
def test_every_case_gets_the_preamble_with_its_own_count(tmp_path, solver):
    pack = make_pack(tmp_path, {"s.py": "f = str"}, cases="count t", preamble="m t", **solver)
    assert judge_output(pack, "9 2\n3\n4\n") == "9 1\n3\n9 1\n4\n"


def test_generated_cases_keep_the_preamble(tmp_path):
    keys = {"cases": "count t", "preamble": "m t", "generator": "sh g.sh"}
    pack = make_pack(tmp_path, {"g.sh": "echo $2 1; echo $1"}, **keys)
    assert b"".join(pack.generate(2, 9, 5)) == b"9 2\n5\n1000008\n"
    (tmp_path / "g.sh").write_text("echo $1 1; echo 7")
    with pytest.raises(ProblemError, match="another preamble for each seed"):
        list(pack.generate(2, 9, 5))


def test_a_pack_of_tests_needs_no_format(tmp_path):
    (tmp_path / "data").mkdir()
    keys = {"tests": "data", "tokens": True, "checker_style": "kattis"}
    pack = make_pack(tmp_path, cases=None, layout=None, **keys)
    assert pack.manifest.tests == tmp_path / "data"
    assert pack.rules == {"tokens": True, "checker_style": "kattis"}


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"source": "gone.c"}, ":4: `source` names gone.c, but"),
        ({"source": "k.h"}, ":4: `source` cannot be used: cannot tell the language"),
        ({"source": "sol.c", "command": "x"}, ":4: `source` and `command` both name the solver"),
        ({"share": "yes"}, ":4: `share` must be true or false"),
        ({"checker_style": "domjudge"}, ":4: `checker_style` must be one of testlib"),
        ({"tests": "gone"}, ":4: `tests` names gone, but"),
        ({"preamble": "a[k]"}, ":4: in `preamble`: `k` is not read"),
        ({"label": "{case:x}"}, ":4: `label` must hold"),
    ],
)
def test_a_mistake_in_one_of_them_is_named_by_line(tmp_path, keys, reason):
    with pytest.raises(ProblemError, match=reason):
        make_pack(tmp_path, DOUBLE, **keys)


def test_a_function_may_return_an_integer_of_any_length(tmp_path):
    pack = make_pack(tmp_path, {"s.py": "f = lambda case: 10 ** int(case)"}, python="s:f")
    assert pack.solve(b"5000") == "1" + "0" * 5000


def test_an_uploaded_pack_reads_nothing_outside_its_folder(tmp_path):
    (tmp_path / "outside.h").write_text("private")
    folder = write_pack(tmp_path / "p", {"a.c": '#include "../outside.h"\n'}, source="a.c")
    assert list(read_manifest(folder, confined=True).source.files) == ["a.c"]
    for keys in ({"sources": ["../outside.h"]}, {"source": "../outside.h"}, {"tests": ".."}):
        with pytest.raises(ProblemError, match="outside the pack's folder"):
            read_manifest(write_pack(folder, **keys), confined=True)


def test_an_uploaded_function_is_never_imported_here(tmp_path, sandbox, monkeypatch):
    monkeypatch.setenv("ONLY_IN_THE_WORKER", "1")
    code = (
        "import os\nprint('loaded')\ndef f(case):\n    n = int(case); print('debug')\n"
        "    if n == 3: os._exit(7)\n"
        "    return f\"{8 // n}\\n{os.environ.get('ONLY_IN_THE_WORKER')}\""
    )
    pack = Pack(write_pack(tmp_path / "p", {"s.py": code}, python="s:f"), sandbox)
    results = pack.solve_batch(next(pack.read(source_of("4\n1\n0\n3\n4\n"))))
    assert results.answers == ["8\nNone", None, None, "2\nNone"]
    assert "ZeroDivisionError" in results.details[1].error
    assert results.details[2].error == "exited with code 7"
    with pytest.raises(BuildError, match="cannot load s:g"):
        Pack(write_pack(tmp_path / "p", python="s:g"), sandbox).prepare()


def test_an_uploaded_pack_is_built_outside_its_bundle_and_without_its_tests(tmp_path, sandbox):
    keys = {"build": "cp list.sh built.sh", "command": "sh built.sh", "tests": "secret"}
    folder = write_pack(tmp_path / "p", {"list.sh": "echo *"}, **keys)
    (folder / "secret").mkdir()
    assert Pack(folder, sandbox).solve(b"1\n") == "built.sh list.sh problem.toml"
    assert not (folder / "built.sh").exists()
