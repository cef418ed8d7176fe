"""A source file on a file whose format is inferred: the plain run, and `--split`."""

import random

import pytest

from casemill_core.diagnosis import plain_run, reference
from casemill_core.diagnosis.check import Check
from casemill_core.diagnosis.plain_run import verify
from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.inference import ranking
from casemill_core.formats.style import Style
from solvers.batch import Timing
from solvers.limits import Limits
from tests.diagnosis.checks import bad_cases, reference_of
from tests.diagnosis.programs import for_each_list, lists, plain_output, python, run_job


@pytest.fixture(params=[False, True], ids=["plain", "split"])
def split(request):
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
def test_the_output_is_the_plain_runs_byte_for_byte(tmp_path, split, body, before, after):
    program = for_each_list(tmp_path, body, before, after)
    job = run_job(program, lists(24), split=split)
    assert job.output == plain_output(program, lists(24))
    assert len(job.file) == 24, job.remarks
    assert "big.in: found 24 cases" in job.remarks


def test_each_case_gets_its_answer_without_the_label(tmp_path, split):
    job = run_job(for_each_list(tmp_path, "print(f'Case #{t}: {a[0]}')"), lists(20), split=split)
    assert job.shown == [str(number) for number in range(1, 21)]
    assert job.file.format.style == Style("Case #{case}: ")


@pytest.mark.parametrize("pause", [0, 0.2], ids=["quick", "slow at the end"])
def test_a_program_that_writes_a_file_starts_once_even_if_it_never_flushes(tmp_path, pause):
    after = f"time.sleep({pause}); print(*out, sep='\\n'); print(t, file=open('log', 'a'))"
    job = run_job(for_each_list(tmp_path, "out += a[:1]", "out = []", after), lists(20))
    assert (tmp_path / "log").read_text() == "20\n"
    assert (len(job.file), job.output.split()) == (20, [b"%d" % n for n in range(1, 21)])


@pytest.mark.parametrize("large", [50, 5], ids=["answers", "filed"])
def test_a_large_output_of_a_reference_still_names_the_wrong_case(tmp_path, monkeypatch, large):
    for module in (plain_run, reference):
        monkeypatch.setattr(module, "LARGE_BYTES", large)
    right, program = (
        for_each_list(tmp_path, f"print(f'Case {{t}}: {{a[0] + (a[0] == {bad})}}')")
        for bad in (0, 7)
    )
    check = Check(reference=reference_of(right), program=program)
    sheet = check.judge_inferred(FileBytes.of([lists(20)]), "big.in")
    assert bad_cases(sheet) == {7: "wrong-answer"}


def test_answers_that_cannot_be_cut_are_never_guessed(tmp_path, split):
    body = "out += [f'YES\\n{a[0]}' if a[0] % 3 else 'NO']"
    program = for_each_list(tmp_path, body, "out = []", "print(*out, sep='\\n')")
    job = run_job(program, lists(30), split=split)
    assert job.output == plain_output(program, lists(30))
    assert None in job.shown
    for number, answer in enumerate(job.shown, 1):
        assert answer in (None, f"YES\n{number}" if number % 3 else "NO")


@pytest.mark.parametrize(
    ("body", "before", "after"),
    [
        ("total += sum(a); print(total)", "total = 0", ""),
        ("print(sum(a))", "", "print(t, 'cases')"),
        ("out.append(a[0])", "out = []", "print(*out[::-1], sep='\\n')"),
    ],
)
def test_cases_that_depend_on_each_other_give_the_plain_output(
    tmp_path, split, body, before, after
):
    program = for_each_list(tmp_path, body, before, after)
    job = run_job(program, lists(21), split=split)
    assert job.output == plain_output(program, lists(21))
    assert ("together and another apart" in job.remarks) == split


@pytest.mark.parametrize(
    "data", [lists(9) + b"a note\n", lists(9) + b"1\n5\n", b"", b"\0\xff\xfe", lists(1), b"0\n"]
)
def test_a_file_that_cannot_be_split_reaches_the_program_unchanged(tmp_path, data):
    program = python(tmp_path, "import sys; print(len(sys.stdin.buffer.read()))")
    job = run_job(program, data)
    assert (len(job.file), job.output) == (1, b"%d\n" % len(data))


def test_windows_line_ends_reach_the_program_and_are_named(tmp_path, split):
    code = "import sys; print(*map(repr, sys.stdin.buffer.readlines()[2::2]), sep='\\n')"
    program, data = python(tmp_path, code), lists(12, "\r\n").removesuffix(b"\r\n")
    job = run_job(program, data, split=split)
    assert job.output == plain_output(program, data)
    assert "Windows line ends" in job.remarks


def test_the_program_confirms_a_format_that_the_file_alone_leaves_unsure(tmp_path, split):
    program = python(tmp_path, "import sys\nfor line in sys.stdin: print(int(line) ** 2)")
    job = run_job(program, b"".join(b"%d\n" % n for n in range(100, 130)), split=split)
    assert job.shown == [str(n**2) for n in range(100, 130)]


@pytest.fixture(params=[2 << 20, 4000], ids=["seen", "past the sample"])
def with_zeros_inside(request, monkeypatch):
    monkeypatch.setattr(ranking, "_SAMPLES", ((request.param, 200_000),))
    sizes = enumerate(random.Random(1).choices(range(6), k=4999), 1)
    cases = [b"%d\n%s%d\n" % (size + 1, b"7 " * size, n) for n, size in sizes]
    return b"".join([*cases[:4000], b"0\n\n", *cases[4000:]])


def test_a_sentinel_that_no_sample_holds_still_ends_the_input(tmp_path, split, with_zeros_inside):
    code = "for _ in iter(input, '0'): print(input().split()[-1])"
    program = python(tmp_path, f"try:\n {code}\nexcept EOFError: pass")
    job = run_job(program, with_zeros_inside, split=split)
    assert (len(job.file), job.output) == (1, plain_output(program, with_zeros_inside))
    assert "looks like a sentinel" in job.remarks


def test_a_line_of_zeros_that_the_program_answers_is_a_case(tmp_path, split, with_zeros_inside):
    code = "while input(): print(len(input().split()))"
    program = python(tmp_path, f"try:\n {code}\nexcept EOFError: pass")
    job = run_job(program, with_zeros_inside, split=split)
    assert (len(job.file), job.output) == (5000, plain_output(program, with_zeros_inside))


def test_a_check_does_not_split_past_a_sentinel_that_its_answers_stop_at(with_zeros_inside):
    answers = b"".join(b"%d\n" % n for n in range(1, 4001))
    check = Check(output=answers, expected=FileBytes.of([answers]))
    sheet = check.judge_inferred(FileBytes.of([with_zeros_inside]), "big.in")
    assert len(sheet.file) == 1
    assert "looks like a sentinel" in sheet.results.remarks[0]


def test_a_program_that_shows_its_answers_as_it_goes_is_started_once(tmp_path):
    program = for_each_list(tmp_path, "print(a[0])", "open('starts', 'a').write('.')")
    job = run_job(program, lists(200))
    assert (job.shown[-1], job.results.timing) == ("200", Timing.PACED)
    assert (tmp_path / "starts").read_text() == "."


@pytest.mark.parametrize(("lines", "is_cut"), [([1] * 5, True), ([1, 1, 2, 0, 1], False)])
def test_a_count_of_lines_alone_never_cuts_an_output(tmp_path, lines, is_cut):
    body = f"out += [a[0]] * {lines}[a[0] - 1]"
    job = run_job(for_each_list(tmp_path, body, "out = []", "for x in out: print(x)"), lists(5))
    assert job.shown == (["1", "2", "3", "4", "5"] if is_cut else [None] * 5)


def test_one_test_that_looks_like_many_cases_is_one_case(tmp_path):
    program = python(tmp_path, "print(sum(int(input()) for _ in range(int(input()))))")
    job = run_job(program, b"50\n" + b"".join(b"%d\n" % (n * 37 % 101) for n in range(50)))
    assert (len(job.file), job.shown) == (1, [job.output.decode().strip()])


@pytest.mark.parametrize("bad", [1, 8, 15])
def test_a_crash_fails_its_own_case(tmp_path, split, bad):
    program = for_each_list(tmp_path, f"a[0] == {bad} and os._exit(3); print(f'#{{t}}: {{a[0]}}')")
    job = run_job(program, lists(15), split=split)
    assert job.errors == {bad: "exited with code 3"}
    assert job.shown == [None if n == bad else str(n) for n in range(1, 16)]


def test_a_case_that_logs_to_a_file_and_then_crashes_fails_alone(tmp_path):
    body = "a[0] == 1 and (open('log', 'w').close(), os._exit(3)); print(a[0])"
    job = run_job(for_each_list(tmp_path, body), lists(15))
    assert (len(job.file), list(job.errors)) == (15, [1])


def test_a_hang_fails_its_own_case(tmp_path):
    program = for_each_list(tmp_path, "a[0] == 9 and time.sleep(600); print(a[0])")
    assert run_job(program, lists(9), Limits(seconds=1)).errors == {
        9: "passed the time limit of 1 s"
    }


def test_a_limit_that_no_case_keeps_fails_each_on_its_own(tmp_path):
    program = for_each_list(tmp_path, "time.sleep(0.1); print(a[0])")
    assert list(run_job(program, lists(3), Limits(seconds=0.05)).errors) == [1, 2, 3]


def test_a_crash_that_needs_the_earlier_cases_fails_the_case_in_hand(tmp_path):
    program = for_each_list(tmp_path, "t > 90 and os._exit(4); print(a[0])")
    assert run_job(program, lists(100)).errors == {
        91: "passes alone, but after other cases it exited with code 4"
    }


def test_isolate_gives_every_case_a_process(tmp_path):
    program = for_each_list(tmp_path, "print(f'Case {t}: {a[0]}')")
    job = run_job(program, lists(11), split=True, share=False)
    assert job.output == plain_output(program, lists(11))
    assert list(map(job.results.timing_of, range(11))) == [Timing.ALONE] * 11


@pytest.mark.parametrize(
    ("code", "said"),
    [("pass", "printed nothing."), ("open('output.txt', 'w').write('5')", "wrote output.txt")],
)
def test_a_solver_that_prints_nothing_is_named(tmp_path, code, said):
    job = run_job(python(tmp_path, code), lists(5))
    assert job.output == b""
    assert said in job.remarks


def test_verify_names_the_first_line_that_differs(tmp_path):
    program, file = for_each_list(tmp_path, "print(a[0])"), FileBytes.of([lists(3)])
    assert verify(program, file, None, [b"1\n", b"2\n3\n"]) is None
    assert "line 2: the plain run has '2" in verify(program, file, None, [b"1\n7\n3\n"])
    assert "gave nothing more" in verify(program, file, None, [b"1\n2\n"])
