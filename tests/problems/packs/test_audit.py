import json
import sys
from array import array

import pytest

from casemill_core.problems.packs.pack import Pack
from solvers.errors import ProblemError
from tests.problems.packs.making import make_pack, source_of

PYTHON = f"{sys.executable} -I -S sol.py"


def pack_of(folder, body, before="", after="", **keys):
    code = f"{before}\nfor t in range(1, int(input()) + 1):\n n = int(input()); {body}\n{after}\n"
    return make_pack(folder, {"sol.py": code}, command=PYTHON, **keys)


def audited(pack, total=2, nanoseconds=None):
    """The output and the remarks."""
    (cases,) = pack.read(source_of("2\n3\n4\n"))
    results = pack.solve_batch(cases)
    results.nanoseconds = array("q", [nanoseconds or 100_000_000]) * 2
    remarks = pack.audit(cases, results, total)
    return pack.format.output(results.answers, 1, 2).decode(), "\n".join(remarks)


@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize(
    ("code", "keys", "output"),
    [
        (("print(n)", "print('TOP')", "print('END')"), {}, "TOP\n3\n4\nEND\n"),
        (("print(f'Case {t}: {n}')",), {"label": "Case #{case}: "}, "Case 1: 3\nCase 2: 4\n"),
        (("print('--\\n' * (t > 1) + f'{t:03}. {n}')",), {}, "001. 3\n--\n002. 4\n"),
    ],
)
def test_what_a_pack_does_not_declare_is_refused_with_the_lines_that_mend_it(
    tmp_path, code, keys, output, share
):
    with pytest.raises(ProblemError, match="does not declare") as refusal:
        audited(pack_of(tmp_path, *code, share=share, **keys), nanoseconds=10**9)
    lines = (line.strip().split(" = ") for line in str(refusal.value).split("\n")[1:])
    mended = {key: json.loads(value) for key, value in lines}
    assert audited(pack_of(tmp_path, *code, share=share, **mended)) == (output, "")


def test_a_pack_may_add_what_its_solver_leaves_out(tmp_path):
    keys = {"label": "{case:2}: ", "separator": "\n", "header": "TOP", "footer": "END"}
    assert audited(pack_of(tmp_path, "print(n)", **keys)) == ("TOP\n 1: 3\n\n 2: 4\nEND\n", "")


@pytest.mark.parametrize(
    ("code", "remark"),
    [
        (("s += n; print(s)", "s = 0"), "it prints other answers"),
        (("print(n); break",), "it prints other answers"),
        (("print(n); assert t == 1",), "it exited with code 1"),
        (("print('\\n' * (t > 1) + str(n))",), 'separator = "\\n"'),
    ],
)
def test_any_other_difference_gets_a_remark(tmp_path, code, remark):
    output, remarks = audited(pack_of(tmp_path, *code))
    assert output == "3\n4\n"
    assert remark in remarks


def test_a_solver_that_answers_in_a_file_of_its_own_is_named(tmp_path):
    pack = pack_of(tmp_path, "open('output.txt', 'w').write(str(n))", label="Case {case}: ")
    assert "printed nothing, but wrote output.txt" in audited(pack)[1]


def test_share_is_suggested_where_start_ups_are_the_job(tmp_path):
    pack = pack_of(tmp_path, "print(n)", "import time; time.sleep(0.1)")
    assert "share = true" in audited(pack, total=1000, nanoseconds=140_000_000)[1]


def test_slow_cases_with_unlike_answers_are_not_run_again(tmp_path):
    pack_of(tmp_path, "print(n)", "open('starts', 'a').write('.')")
    assert audited(Pack(tmp_path), nanoseconds=5 * 10**9) == ("3\n4\n", "")
    assert (tmp_path / "starts").read_text() == ".."
