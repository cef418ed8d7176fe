import gzip
import random

import pytest

from casemill_core.diagnosis.plan import plan_check
from casemill_core.formats.inference import ranking
from casemill_core.formats.style import Style
from casemill_core.grading.files import NamedFile
from casemill_core.solving import plan, quick_run
from casemill_core.solving.verification import verify
from solvers.batch import Timing
from solvers.limits import NO_LIMITS, Limits
from tests.solving.jobs import for_each_list, lists, plain_output, python, run_job


@pytest.fixture(params=["whole", "split"])
def route(request, monkeypatch):
    """A file is run whole if it is quick, which a test's files always are."""
    if request.param == "split":
        monkeypatch.setattr(quick_run, "_QUICK_BYTES", 0)
    else:
        monkeypatch.setattr(quick_run, "_QUICK_SECONDS", 100)
    return request.param


@pytest.mark.parametrize(
    ("body", "before", "after"),
    [
        ("print(sum(a))", "", ""),
        ("print(f'Case #{t}: {sum(a)}')", "print('REPORT')", "print('END', end='')"),
        ("print(f'Case{t:2}:', *a, sep='\\r\\n', end='\\r\\n')", "", ""),
        ("print('\\n' * (t > 1) + f'Set {t}:', *a, sep='\\n')", "", ""),
        ("print(*a, sep='\\n', end='\\n\\n')", "", ""),
        ("print(sum(a), end=' ')", "", "print()"),
        ("sys.stdout.buffer.write(bytes([0, 255, sum(a), 10]))", "", ""),
        ("for x in a[1:]: print(x)", "", ""),
    ],
)
def test_the_output_is_the_plain_runs_byte_for_byte(tmp_path, route, body, before, after):
    program = for_each_list(tmp_path, body, before, after)
    job = run_job(program, lists(24))
    assert job.output == plain_output(program, lists(24))
    assert job.plan.total == 24, job.remarks
    assert "big.in: found 24 cases" in job.remarks


def test_each_case_gets_its_answer_without_the_label(tmp_path, route):
    job = run_job(for_each_list(tmp_path, "print(f'Case #{t}: {a[0]}')"), lists(20))
    assert job.shown == [str(number) for number in range(1, 21)]
    assert job.plan.format.style == Style("Case #{case}: ", lines=1)


def test_answers_that_cannot_be_cut_are_never_guessed(tmp_path, route):
    body = "out += [f'YES\\n{a[0]}' if a[0] % 3 else 'NO']"
    program = for_each_list(tmp_path, body, "out = []", "print(*out, sep='\\n')")
    job = run_job(program, lists(30))
    assert job.output == plain_output(program, lists(30))
    assert None in job.shown
    for number, answer in enumerate(job.shown, 1):
        assert answer in (None, f"YES\n{number}" if number % 3 else "NO")


@pytest.mark.parametrize(
    ("body", "before", "after"),
    [
        ("total += sum(a); print(total)", "total = 0", ""),
        ("print(sum(a))", "", "print(t, 'cases')"),
        ("seen[: len(a)] = a; print(sum(seen))", "seen = [0] * 9", ""),
        ("out.append(a[0])", "out = []", "print(*out[::-1], sep='\\n')"),
    ],
)
def test_cases_that_depend_on_each_other_are_run_as_one(tmp_path, route, body, before, after):
    program = for_each_list(tmp_path, body, before, after)
    job = run_job(program, lists(21))
    assert (job.plan.total, job.output) == (1, plain_output(program, lists(21)))
    assert "big.in: run as one case, because " in job.remarks


@pytest.mark.parametrize(
    "data", [lists(9) + b"a note\n", lists(9) + b"1\n5\n", b"", b"\0\xff\xfe", lists(1), b"0\n"]
)
def test_a_file_that_cannot_be_split_reaches_the_program_unchanged(tmp_path, data):
    program = python(tmp_path, "import sys; print(len(sys.stdin.buffer.read()))")
    job = run_job(program, data)
    assert (job.plan.total, job.output) == (1, b"%d\n" % len(data))


def test_gzip_and_a_byte_order_mark_are_undone_and_windows_line_ends_named(tmp_path, route):
    code = "import sys; print(*map(repr, sys.stdin.buffer.readlines()[2::2]), sep='\\n')"
    program, data = python(tmp_path, code), lists(12, "\r\n").removesuffix(b"\r\n")
    job = run_job(program, gzip.compress(b"\xef\xbb\xbf" + data))
    assert job.output == plain_output(program, data)
    assert "Windows line ends" in job.remarks


def test_the_program_confirms_a_format_that_the_file_alone_leaves_unsure(tmp_path, route):
    program = python(tmp_path, "import sys\nfor line in sys.stdin: print(int(line) ** 2)")
    job = run_job(program, b"".join(b"%d\n" % n for n in range(100, 130)))
    assert job.shown == [str(n**2) for n in range(100, 130)]


@pytest.fixture(params=[2 << 20, 4000], ids=["seen", "past the sample"])
def with_zeros_inside(request, monkeypatch):
    monkeypatch.setattr(ranking, "_SAMPLES", ((request.param, 200_000),))
    sizes = enumerate(random.Random(1).choices(range(6), k=4999), 1)
    cases = [b"%d\n%s%d\n" % (size + 1, b"7 " * size, n) for n, size in sizes]
    return b"".join([*cases[:4000], b"0\n\n", *cases[4000:]])


def test_a_sentinel_that_no_sample_holds_still_ends_the_input(tmp_path, route, with_zeros_inside):
    code = "for _ in iter(input, '0'): print(input().split()[-1])"
    program = python(tmp_path, f"try:\n {code}\nexcept EOFError: pass")
    job = run_job(program, with_zeros_inside)
    assert (job.plan.total, job.output) == (1, plain_output(program, with_zeros_inside))
    assert "looks like a sentinel" in job.remarks


def test_a_line_of_zeros_that_the_program_answers_is_a_case(tmp_path, route, with_zeros_inside):
    code = "while input(): print(len(input().split()))"
    program = python(tmp_path, f"try:\n {code}\nexcept EOFError: pass")
    job = run_job(program, with_zeros_inside)
    assert (job.plan.total, job.output) == (5000, plain_output(program, with_zeros_inside))


def test_a_check_does_not_split_past_a_sentinel_that_its_answers_stop_at(
    tmp_path, with_zeros_inside
):
    (file := tmp_path / "big.in").write_bytes(with_zeros_inside)
    (answers := tmp_path / "big.ans").write_text("".join(f"{n}\n" for n in range(1, 4001)))
    found = plan_check(
        NamedFile("big.in", file),
        reference=None,
        expected=NamedFile("big.ans", answers),
        solver_seconds=None,
        slots=1,
    )
    assert found.total == 1
    assert "looks like a sentinel" in found.remarks[0]


def test_a_probe_that_never_ends_loses_to_the_plain_run(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "_PATIENCE", 0.1)
    monkeypatch.setattr(plan, "_LESS_PATIENCE", 0.1)
    program = python(tmp_path, "import time\nif int(input()) < 9: time.sleep(600)\nprint('ok')")
    job = run_job(program, lists(9))
    assert (job.plan.total, job.output) == (1, b"ok\n")


@pytest.mark.parametrize("bad", [1, 8, 15])
def test_a_crash_fails_its_own_case_even_in_the_sample(tmp_path, route, bad):
    program = for_each_list(tmp_path, f"a[0] == {bad} and os._exit(3); print(f'#{{t}}: {{a[0]}}')")
    job = run_job(program, lists(15))
    assert job.errors == {bad: "exited with code 3"}
    assert job.shown == [None if n == bad else str(n) for n in range(1, 16)]


def test_a_case_that_logs_to_a_file_and_then_crashes_fails_alone(tmp_path):
    body = "a[0] == 1 and (open('log', 'w').close(), os._exit(3)); print(a[0])"
    job = run_job(for_each_list(tmp_path, body), lists(15))
    assert (job.plan.total, list(job.errors)) == (15, [1])


def test_a_hang_fails_its_own_case(tmp_path):
    program = for_each_list(tmp_path, "a[0] == 9 and time.sleep(600); print(a[0])")
    assert run_job(program, lists(9), Limits(seconds=1)).errors == {
        9: "passed the time limit of 1 s"
    }


def test_a_limit_that_no_case_keeps_fails_each_on_its_own(tmp_path):
    program = for_each_list(tmp_path, "time.sleep(0.1); print(a[0])")
    assert list(run_job(program, lists(3), Limits(seconds=0.05)).errors) == [1, 2, 3]


def test_a_plain_run_that_would_crash_does_not_end_in_silence(tmp_path, monkeypatch):
    monkeypatch.setattr(quick_run, "_QUICK_SECONDS", 100)
    program = for_each_list(tmp_path, "t > 90 and os._exit(4); print(a[0])")
    assert "exited with code 4" in run_job(program, lists(100), per_task=50).remarks


def test_isolate_gives_every_case_a_process(tmp_path):
    program = for_each_list(tmp_path, "print(f'Case {t}: {a[0]}')")
    job = run_job(program, lists(11), isolate=True)
    assert job.output == plain_output(program, lists(11))
    assert [timing for timing, _ in job.timings.values()] == [Timing.ALONE] * 11


@pytest.mark.parametrize(
    ("code", "said"),
    [("pass", "printed nothing."), ("open('output.txt', 'w').write('5')", "wrote output.txt")],
)
def test_a_solver_that_prints_nothing_is_named(tmp_path, code, said):
    job = run_job(python(tmp_path, code), lists(5))
    assert job.output == b""
    assert said in job.remarks


def test_verify_names_the_first_line_that_differs(tmp_path):
    program, file = for_each_list(tmp_path, "print(a[0])"), tmp_path / "in"
    file.write_bytes(lists(3))
    assert verify(program, file, NO_LIMITS, [b"1\n", b"2\n3\n"]) is None
    assert "line 2: the plain run has '2" in verify(program, file, NO_LIMITS, [b"1\n7\n3\n"])
    assert "gave nothing more" in verify(program, file, NO_LIMITS, [b"1\n2\n"])
