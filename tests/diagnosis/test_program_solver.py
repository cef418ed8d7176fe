import pytest

from casemill_core.diagnosis.program_solver import ProgramSolver
from casemill_core.formats.batching import joined
from casemill_core.formats.style import Style, shown
from casemill_core.formats.text_format import TextFormat
from solvers.batch import Timing
from solvers.limits import Limits
from tests.diagnosis.programs import for_each_list, lists, python, run_job
from tests.problems.packs.making import source_of

READ_FIRST = """
    import sys, time
    for line in sys.stdin.read().split("\\n")[2::2]:
        time.sleep({sleep}); print(line.split()[0])
"""


def shared(program, count, raw=True, **style):
    format = TextFormat.parse("count", "n a[n]", style=Style(**style), raw=raw)
    cases = joined(format.read(source_of(lists(count))))
    return ProgramSolver(program, format, share=True), cases


def numbers(count):
    return [str(number) for number in range(1, count + 1)]


def test_one_process_solves_many_cases_and_the_slow_ones_are_the_slowest(tmp_path):
    body = "a[0] in (7, 500, 999) and time.sleep(0.2); print(a[0])"
    solver, cases = shared(for_each_list(tmp_path, body, "open('starts', 'a').write('.')"), 1000)
    results = solver.solve_batch(cases)
    assert (results.answers, results.timing) == (numbers(1000), Timing.PACED)
    assert set(sorted(range(1000), key=results.nanoseconds.__getitem__)[-3:]) == {6, 499, 998}
    assert len((tmp_path / "starts").read_text()) <= 6


def test_a_slow_last_case_keeps_its_own_time_where_all_is_printed_at_the_end(tmp_path):
    body = "a[0] == 40 and time.sleep(0.3); out += a[:1]"
    program = for_each_list(tmp_path, body, "out = []", "print(*out, sep='\\n')")
    results = run_job(program, lists(40)).results
    assert results.timing is Timing.PACED
    assert max(results.nanoseconds) == results.nanoseconds[-1]


def test_a_bound_above_the_limit_fails_no_case(tmp_path):
    program = python(tmp_path, READ_FIRST.format(sleep=0.1))
    results = run_job(program, lists(12), Limits(seconds=1)).results
    assert results.answers == numbers(12)
    assert results.timing is Timing.AT_MOST
    assert max(results.nanoseconds) <= 1e9


def test_work_that_follows_the_last_read_is_not_the_last_cases(tmp_path):
    program = for_each_list(
        tmp_path, "out += a[:1]", "out = []", "time.sleep(0.2); print(*out, sep='\\n')"
    )
    results = run_job(program, lists(30)).results
    assert (results.answers, results.timing) == (numbers(30), Timing.AT_MOST)


def test_a_crash_fails_one_case_of_a_program_that_reads_everything_first(tmp_path):
    code = READ_FIRST.format(sleep="1 / (int(line.split()[0]) != 11) * 0")
    solver, cases = shared(python(tmp_path, code), 16)
    results = solver.solve_batch(cases)
    assert results.answers == [None if n == "11" else n for n in numbers(16)]
    assert "ZeroDivisionError" in results.details[10].stderr
    assert results.remarks == []


def test_a_crash_that_no_case_causes_alone_gets_a_remark(tmp_path):
    solver, cases = shared(for_each_list(tmp_path, "t == 5 and os._exit(9); print(a[0])"), 7)
    results = solver.solve_batch(cases)
    assert results.answers == numbers(len(results))
    assert "exited with code 9 when cases shared a process" in results.remarks[0]


def test_cases_that_overrun_their_budget_are_left_to_other_workers(tmp_path):
    solver, cases = shared(
        for_each_list(tmp_path, "a[0] > 20 and time.sleep(0.3); print(a[0])"), 60
    )
    results = solver.solve_batch(cases, budget=0.1)
    assert len(results) < 30
    assert results.answers == numbers(len(results))


def test_slow_cases_travel_alone(tmp_path):
    solver, cases = shared(for_each_list(tmp_path, "time.sleep(1); print(a[0])"), 9)
    results = solver.solve_batch(cases, budget=0)
    assert solver.start_up_seconds == 0
    assert (results.answers, results.timing) == (["1"], Timing.ALONE)


@pytest.mark.parametrize("label", ["", "Case {case}: "])
@pytest.mark.parametrize("when", ["print(out.pop())", "pass"], ids=["at once", "at the end"])
def test_a_pack_that_shares_but_keeps_state_gets_each_cases_own_answer(tmp_path, label, when):
    body = f"total += a[0]; out += [{label!r}.format(case=t) + str(total)]; {when}"
    program = for_each_list(tmp_path, body, "total, out = 0, []", "for x in out: print(x)")
    solver, cases = shared(program, 12, raw=False, label=label)
    results = solver.solve_batch(cases)
    assert results.answers == numbers(12)
    assert "share = true" in results.remarks[0]


def test_a_total_of_lines_that_fits_by_chance_cuts_nothing(tmp_path):
    body = "out += [a[0]] * [1, 1, 2, 0, 1][a[0] - 1]"
    program = for_each_list(tmp_path, body, "out = []", "for x in out: print(x)")
    solver, cases = shared(program, 5, raw=False)
    answers = solver.solve_batch(cases).answers
    assert Style().output(answers, 1, 5) == b"1\n2\n3\n3\n5\n"
    for answer, own in zip(answers, ["1", "2", "3\n3", "", "5"], strict=True):
        assert shown(answer) in (None, own)


@pytest.mark.parametrize("body", ["print(f'Case {t}: {a[0]}\\n')", "print(a[0])"])
def test_a_pack_gets_its_label_and_separator_whether_or_not_its_solver_prints_them(tmp_path, body):
    style = {"label": "Case {case}: ", "separator": "\n"}
    solver, cases = shared(for_each_list(tmp_path, body), 40, raw=False, **style)
    results = solver.solve_batch(cases)
    assert (results.answers, results.timing) == (numbers(40), Timing.PACED)
