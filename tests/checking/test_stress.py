import subprocess

import pytest

from tests.packs.making import write_pack


def stress(cli, program, *args, problem="hole-of-black", seed=1, code=1):
    options = ("--program", program, "--seed", seed, "--cases", 1200)
    return cli("stress", problem, *options, *args, code=code)


def sides(text):
    return [int(line) for line in text.splitlines() if line.isdigit()][:-1]


def is_wrong(cli, command, text):
    got = subprocess.run(command, input=text, capture_output=True, text=True).stdout
    return got != cli("solve", "hole-of-black", stdin=text).stdout


@pytest.mark.parametrize("seed", [1, 2])
def test_a_wrong_tie_rule_shrinks_to_one_small_case(cli, hole, seed):
    done = stress(cli, f"{hole} tie", seed=seed)
    (side,) = sides(done.stdout)
    assert side <= 5
    assert is_wrong(cli, [hole, "tie"], done.stdout)
    assert "expected: Wodex lost the game!" in done.stderr
    assert f"seed {seed}" in done.stderr
    assert stress(cli, f"{hole} tie", seed=seed).stdout == done.stdout


def test_shrinking_removes_every_wall_that_the_fault_does_not_need(cli, hole):
    done = stress(cli, f"{hole} segfault")
    assert sides(done.stdout) == [7]
    assert "X" not in done.stdout
    assert "SIGSEGV" in done.stderr


@pytest.mark.parametrize("fault", ["stale", "stale-crash"])
def test_a_fault_that_needs_two_cases_is_found(cli, hole, fault):
    done = stress(cli, f"{hole} {fault}")
    first, second = sides(done.stdout)
    assert (first, second <= 4) == (7, True)
    assert is_wrong(cli, [hole, fault], done.stdout)
    assert done.stderr.startswith("leftover-state")


def test_a_right_program_gives_no_input(cli, hole):
    done = stress(cli, hole, "-o", "found.in", code=0)
    assert "no fault in" in done.stderr
    assert not (cli.folder / "found.in").exists()


def test_a_program_that_is_wrong_only_once_is_called_unsteady(cli, hole):
    done = stress(cli, f"sh -c '[ -e ran ] || echo oops; touch ran; exec {hole}'")
    assert "right on a second run" in done.stderr


def test_a_pack_is_stressed_through_its_generator(cli):
    pack = cli.folder / "pack"
    write_pack(pack, cases="eof", command="cat", generator="sh g.sh")
    (pack / "g.sh").write_text("echo $2; echo 1")
    assert stress(cli, "sed s/4/x/", problem=pack).stdout == "4\n"
    write_pack(pack, cases="eof", command="cat")
    assert "has no generator" in stress(cli, "cat", problem=pack, code=2).stderr


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["--program", "./absent"], "--program: cannot start ./absent"),
        (["--program", "cat < in"], "no shell runs it"),
        (["--program", "cat", "--size", "5000"], "must be 2 to 4,096"),
        (["--program", "cat", "--seconds", "nan"], "finite"),
    ],
)
def test_bad_usage_is_refused(cli, args, reason):
    assert reason in cli("stress", "hole-of-black", *args, code=2).stderr
