import subprocess

import pytest

from tests.problems.packs.making import write_pack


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


# The greatest sum of neighbouring numbers. The faults keep a sum too long, or drop it too soon.
SUMS = """#include <stdio.h>
int main(void) {
    int cases = 1, n, x;
    long sum = 0;
    if (%(counted)d) scanf("%%d", &cases);
    while (cases-- && scanf("%%d", &n) == 1) {
        long best = -1000;
        if (n < 2) return 1;
        if (%(resets)d) sum = 0;
        while (n-- && scanf("%%d", &x) == 1) {
            sum = sum > %(least)d ? sum + x : x;
            if (sum > best) best = sum;
        }
        printf("%%ld\\n", best);
    }
}
"""
LISTS = """import random, sys
random.seed(int(sys.argv[1]))
cases = random.randint(2, 5) if %(counted)d else 1
if %(counted)d: print(cases)
for _ in range(cases):
    n = random.randint(5, 25)
    print(n)
    print(*(random.randint(-20, 20) for _ in range(n)))
"""


def stress_with_no_pack(cli, counted, **fault):
    right = {"counted": counted, "resets": 1, "least": 0}
    (cli.folder / "right.c").write_text(SUMS % right)
    (cli.folder / "mine.c").write_text(SUMS % (right | fault))
    (cli.folder / "gen.py").write_text(LISTS % right)
    return stress(cli, "mine.c", "--generator", "gen.py", problem="right.c")


def test_with_no_pack_a_list_shrinks_as_far_as_the_reference_accepts(cli):
    done = stress_with_no_pack(cli, counted=0, least=5)
    assert done.stdout == "2\n1 1\n"
    count, numbers = done.stderr.split("before that it was:\n")[1].splitlines()[:2]
    assert int(count) == len(numbers.split()) >= 5


def test_with_no_pack_a_forgotten_reset_shrinks_to_two_short_cases(cli):
    done = stress_with_no_pack(cli, counted=1, resets=0)
    lines = done.stdout.splitlines()
    assert (len(lines), lines[0], lines[1], lines[3]) == (5, "2", "2", "2")
    assert done.stderr.startswith("leftover-state")


def test_a_packs_case_shrinks_by_its_layout(cli):
    write_pack(
        cli.folder, {"g.sh": "echo 1 4 $(($1 % 9)) 17 12 30"}, layout="n a[n]", command="cat"
    )
    done = stress(cli, "sed s/17/x/", "--generator", "sh g.sh", problem=".")
    assert done.stdout.split() == ["1", "1", "17"]


def test_a_reference_that_hangs_inside_the_command_is_broken_off(cli):
    files = {"ref.py": "def f(case):\n    while True:\n        pass", "g.sh": "echo 1 $2"}
    write_pack(cli.folder, files, python="ref:f", generator="sh g.sh")
    done = stress(cli, "cat", "--solver-time-limit", "0.1", problem=".", code=None)
    assert done.returncode > 0
    assert done.stderr.startswith("judge-error")
    assert "--solver-time-limit" in done.stderr


def test_a_generator_that_ignores_its_seed_proves_nothing(cli):
    arguments = ("/bin/cat", "--program", "cat", "--generator", "sh -c 'echo 1'", "--cases", 5)
    assert "must be its seed" in cli("stress", *arguments, code=2).stderr
