"""A source file as the problem, through the real commands."""

import gzip

import pytest

from casemill.cli.problems import choose_problem, solver_code
from casemill.errors import BadProblemError
from casemill.settings import Settings
from tests.diagnosis.programs import lists
from tests.problems.packs.making import write_pack

LOOP = """import os, time
state = 0
for t in range(1, int(input()) + 1):
    input(); a = list(map(int, input().split()))
    {}
"""


def given(cli, body, cases):
    (cli.folder / "sol.py").write_text(LOOP.format(body))
    (cli.folder / "big.in").write_bytes(lists(cases))


def labelled(count):
    return "".join(f"Case #{n}: {n}\n" for n in range(1, count + 1))


def test_a_solution_runs_with_no_pack_and_init_writes_the_pack(cli):
    given(cli, "print(f'Case #{t}: {a[0]}')", 200)
    done = cli("run", "sol.py", "big.in", "--split", "--verify")
    assert done.stdout == labelled(200)
    assert "big.in: found 200 cases" in done.stderr
    assert cli("solve", "sol.py", stdin=lists(3)).stdout == labelled(3)

    cli("init", "sol.py", "big.in")
    assert cli("solve", "sol", "big.in").stdout == labelled(200)
    assert "exists already" in cli("init", "sol.py", "big.in", code=2).stderr


def test_an_answer_too_large_for_a_row_is_printed_whole(cli):
    given(cli, "print(str(t) * (17 << 20 if t == 2 else 1))", 5)
    done = cli("run", "sol.py", "big.in")
    assert "too large to be shown by case" in done.stderr
    assert done.stdout.split("\n") == ["1", "2" * (17 << 20), "3", "4", "5", ""]


def test_a_crash_is_named_by_case_and_a_mended_solution_finishes_the_job(cli):
    given(cli, "a[0] == 17 and os._exit(3); print(f'Case #{t}: {a[0]}')", 30)
    assert (
        "big.in:34: case 17: exited with code 3" in cli("solve", "sol.py", "big.in", code=1).stderr
    )
    assert "case 17 (line 34): exited" in cli("run", "sol.py", "big.in", code=1).stderr
    given(cli, "print(f'Case #{t}: {a[0]}')", 30)
    cli("retry", "last", "--pack", "sol.py", "--accept-changed")
    assert cli("resume", "last", "--pack", "sol.py").stdout == labelled(30)


def test_a_slow_plain_run_suggests_the_split_and_its_cases_come_from_the_stored_file(cli):
    given(cli, "print('odd' if a[0] == 77 else f'#{t}: {a[0]}'); time.sleep(0.021)", 100)
    (cli.folder / "big.in").write_bytes(gzip.compress(b"\xef\xbb\xbf" + lists(100)))
    done = cli("run", "sol.py", "big.in")
    assert done.stdout == labelled(100).replace("Case ", "").replace("#77: 77", "odd")
    assert done.stderr.count("--split") == 1
    assert cli("case", "last", "5-6").stdout == "2\n1\n5\n3\n6 0 1\n"


def test_verify_finds_what_a_sample_cannot(cli):
    write_pack(cli.folder / "p", command="awk 'NR > 1 { print $1 + (NR == 15) }'")
    done = cli("run", "p", "-", "--verify", stdin="20\n" + "5\n" * 20, code=1)
    assert "on line 14: the plain run has '6" in done.stderr


def test_a_function_may_use_multiprocessing_under_run(cli):
    code = (
        "import multiprocessing\ndef f(case):\n    with multiprocessing.Pool(2) as pool:\n"
        "        return sum(pool.map(square, range(int(case))))\n"
        "def square(n):\n    return n * n\n"
    )
    write_pack(cli.folder / "p", {"s.py": code}, python="s:f")
    assert cli("run", "p", "-", stdin="2\n3\n4\n").stdout == "5\n14\n"


def test_an_installed_name_wins_over_a_file_or_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = Settings.from_env()
    write_pack(tmp_path / "hole-of-black")
    write_pack(tmp_path / "folder")
    for name in ("runaway-robot", "sol.py"):
        (tmp_path / name).write_text("print(1)\n")
    assert choose_problem("hole-of-black", settings).name == "hole-of-black"
    assert choose_problem("./hole-of-black", settings).name == "mine"
    assert choose_problem("folder", settings).name == "mine"
    assert solver_code("runaway-robot", settings, "python") is None
    assert solver_code("./runaway-robot", settings, "python").language == "python"
    with pytest.raises(BadProblemError, match=r"casemill init sol\.py"):
        choose_problem("sol.py", settings)
    with pytest.raises(BadProblemError, match=r"sol\.cpp: there is no such file"):
        choose_problem("sol.cpp", settings)


def test_a_retry_is_a_plain_run_again(cli):
    given(cli, "state += a[0]; os.path.exists('gate') or t < 9 or os._exit(3); print(state)", 12)
    assert "case 9 " in cli("run", "sol.py", "big.in", code=1).stderr
    (cli.folder / "gate").touch()
    cli("retry", "last", "--pack", "sol.py")
    sums = "".join(f"{n * (n + 1) // 2}\n" for n in range(1, 13))
    assert cli("result", "last").stdout == sums
