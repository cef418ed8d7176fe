"""The whole file runs first, and few cases run alone."""

import subprocess
from pathlib import Path

import pytest

from casemill_core.diagnosis.check import Check
from casemill_core.execution.executable import Executable
from casemill_core.formats.file_bytes import FileBytes
from solvers.limits import Limits
from tests.diagnosis.checks import bad_cases, checked, reference_of, shell

WRONG, LEFTOVER, CRASH = "wrong-answer", "leftover-state", "runtime-error"
READERS = pytest.mark.parametrize("reader", ["scanf", "slurp"])


@pytest.fixture(scope="session")
def echo_binary(tmp_path_factory):
    program = tmp_path_factory.mktemp("programs") / "echo"
    subprocess.run(["cc", "-o", program, Path(__file__).with_name("echo.c")], check=True)
    return program


class Echo:
    """A file of `count` numbered cases, with the given words planted in some of them."""

    def __init__(self, binary, folder):
        self.binary, self.folder = binary, folder

    def program(self, reader="scanf", shape="one"):
        return Executable((str(self.binary), reader, shape, "runs"), self.folder)

    def check(self, count, planted, reader="scanf", shape="one", **setting):
        def text(words):
            return f"{count}\n" + "".join(
                f"{n} {words.get(n, 'ok')}\n" for n in range(1, count + 1)
            )

        program = self.program(reader, shape)
        if "reference" not in setting:
            setting["expected"] = program.run([text({}).encode()]).output
        (self.folder / "runs").write_text("")
        pack = {"layout": "n word", **setting.pop("pack", {})}
        return checked(text(planted), pack, True, program=program, slots=2, **setting)

    @property
    def runs(self):
        return (self.folder / "runs").stat().st_size


@pytest.fixture
def echo(echo_binary, tmp_path):
    return Echo(echo_binary, tmp_path)


@pytest.mark.parametrize(("reader", "timing"), [("scanf", "paced"), ("slurp", "at-most")])
def test_every_case_of_a_right_program_has_a_time_or_a_bound(echo, reader, timing):
    conclusion = echo.check(300, {}, reader)
    assert (bad_cases(conclusion), conclusion.verdict) == ({}, "accepted")
    assert conclusion.results.timing == timing
    assert conclusion.results.answers[:3] == ["1", "2", "3"]
    assert echo.runs < 40


@pytest.mark.parametrize("shape", ["one", "two", "yes", "list", "free", "label"])
def test_three_wrong_cases_among_many_are_named_with_few_runs(echo, shape):
    pack = {"label": "Case #{case}: "} if shape == "label" else {}
    conclusion = echo.check(2000, dict.fromkeys([7, 1000, 2000], "wrong"), shape=shape, pack=pack)
    assert bad_cases(conclusion) == dict.fromkeys([7, 1000, 2000], WRONG)
    assert conclusion.report()["whole_file"]["verdict"] == WRONG
    assert echo.runs < (150 if shape in ("yes", "list", "free") else 40)


@READERS
@pytest.mark.parametrize("shape", ["one", "yes", "free"])
def test_a_crash_fails_one_case_and_the_rest_are_judged(echo, reader, shape):
    conclusion = echo.check(
        200, {1: "crash", 50: "wrong", 90: "crash", 150: "wrong"}, reader, shape
    )
    assert bad_cases(conclusion) == {1: CRASH, 50: WRONG, 90: CRASH, 150: WRONG}
    assert "SIGSEGV" in conclusion.report()["bad"][0]["why"]
    assert conclusion.report()["whole_file"]["verdict"] == conclusion.verdict == CRASH


@READERS
def test_a_hang_fails_one_case(echo, reader):
    conclusion = echo.check(4, {2: "hang", 4: "wrong"}, reader, limits=Limits(0.3))
    assert bad_cases(conclusion) == {2: "time-limit", 4: WRONG}
    slowest = [case["case"] for case in conclusion.report()["slowest"]]
    assert slowest[:1] == ([2] if conclusion.is_timed else [])


@READERS
@pytest.mark.parametrize("shape", ["one", "free"])
@pytest.mark.parametrize("effect", ["stale", "fragile"])
def test_a_case_that_an_earlier_one_upsets_is_leftover_state(echo, reader, shape, effect):
    conclusion = echo.check(100, {40: "dirty", 43: effect}, reader, shape)
    assert bad_cases(conclusion) == {43: LEFTOVER}
    assert conclusion.report()["leftover_range"] == [40, 43]
    assert conclusion.report()["leftover_cases"] == [40, 43]


@pytest.mark.parametrize(("reader", "isolate"), [("scanf", False), ("slurp", True)])
def test_three_slow_cases_are_the_three_slowest(echo, reader, isolate):
    conclusion = echo.check(60, dict.fromkeys([1, 40, 41], "slow"), reader, isolate=isolate)
    assert {case["case"] for case in conclusion.report()["slowest"]} == {1, 40, 41}


def test_no_slowest_case_is_named_from_the_few_that_happened_to_be_timed(echo):
    conclusion = echo.check(60, {1: "slow", 7: "wrong"}, "slurp")
    assert conclusion.report()["slowest"] == []
    assert "--isolate" in conclusion.results.remarks[0]


@pytest.mark.parametrize("label", ["", "Case %d: "])
@pytest.mark.parametrize("flush", ["fflush()", ""])
def test_a_forgotten_line_end_is_that_cases_wrong_answer(tmp_path, label, flush):
    number = "NR - 1, " * bool(label)
    line = f'printf "{label}%d%s", {number}$1, $1 == 3 ? "" : "\\n"; {flush}'
    setting = {"program": Executable(("awk", f"NR > 1 {{ {line} }}"), tmp_path)}
    setting["expected"] = "".join(f"{label % n if label else ''}{n}\n" for n in range(1, 31))
    pack = {"label": label.replace("%d", "{case}")}
    conclusion = checked("".join(f"{n}\n" for n in (30, *range(1, 31))), pack, True, **setting)
    assert bad_cases(conclusion) == {3: WRONG}
    assert "line end" in conclusion.report()["bad"][0]["why"]


@pytest.mark.parametrize("unended", [{1}, {15}, {29}, {7, 8}])
@pytest.mark.parametrize("answer", ["%d", "YES\\n%d"])
def test_a_forgotten_line_end_in_an_output_file_is_that_cases_alone(tmp_path, answer, unended):
    code = f'NR > 1 {{ printf "{answer}\\n", $1 }}'
    reference = reference_of(Executable(("awk", code), tmp_path))
    answers = (answer.replace("\\n", "\n") % (n + 100 * (n == 20)) for n in range(1, 31))
    output = "".join(text + "\n" * (n not in unended) for n, text in enumerate(answers, 1))
    text = "".join(f"{n}\n" for n in (30, *range(1, 31)))
    conclusion = checked(text, output=output, reference=reference)
    assert bad_cases(conclusion) == dict.fromkeys({20, *unended}, WRONG)
    assert "line end" in conclusion.bad[min(unended) - 1].reason


@READERS
def test_cases_that_pass_the_limit_only_together_are_accepted_with_a_hint(echo, reader):
    planted = dict.fromkeys(range(1, 7), "slow")
    conclusion = echo.check(6, planted, reader, limits=Limits(0.4))
    assert (bad_cases(conclusion), conclusion.verdict) == ({}, "accepted")
    assert max(conclusion.results.nanoseconds) <= 0.4e9
    assert "--file-time-limit" in conclusion.results.remarks[0]


def test_the_file_has_a_time_limit_of_its_own(echo):
    conclusion = echo.check(3, dict.fromkeys([1, 2, 3], "slow"), file_seconds=0.2)
    assert (bad_cases(conclusion), conclusion.verdict) == ({}, "time-limit")


def test_a_program_that_always_crashes_is_not_run_for_every_case(tmp_path):
    program = shell(tmp_path, "exit 1")
    text, expected = "500\n" + "1\n" * 500, "1\n" * 500
    conclusion = checked(text, inferred=True, program=program, expected=expected)
    assert set(bad_cases(conclusion).values()) == {CRASH, "unknown"}
    assert (conclusion.report()["accepted"], conclusion.verdict) == (0, CRASH)


def test_the_reference_runs_on_the_file_and_cuts_what_the_program_cannot(echo, tmp_path):
    reference = Executable((str(echo.binary), "faultless", "free", "/dev/null"), tmp_path)
    setting = {"reference": reference_of(reference, layout="n word", raw=True)}
    assert bad_cases(echo.check(60, {31: "short"}, shape="free", **setting)) == {31: WRONG}


@pytest.mark.parametrize("isolate", [False, True], ids=["shared", "isolated"])
def test_cases_that_depend_on_each_other_accuse_nobody(tmp_path, isolate):
    total = shell(tmp_path, "read t; s=0; while read n; do s=$((s + n)); echo $s; done")
    setting = {"program": total, "expected": "1\n3\n6\n", "isolate": isolate}
    assert checked("3\n1\n2\n3\n", inferred=True, **setting).verdict == "accepted"


def test_a_wrong_split_does_not_turn_a_wrong_answer_into_a_crash(tmp_path):
    program = shell(tmp_path, '[ "$(head -1)" = 3 ] && printf "1\\n5\\n3\\n"')
    conclusion = checked("3\n1\n2\n3\n", inferred=True, program=program, expected="1\n2\n3\n")
    assert bad_cases(conclusion) == {2: WRONG}


def test_the_program_gets_the_files_own_bytes(tmp_path):
    text = b" 2 \r\n1\r\n2\r\n\r\n"
    program = shell(tmp_path, "wc -c; echo 2")
    conclusion = checked(text, inferred=True, program=program, expected=f"{len(text)}\n2\n")
    assert conclusion.verdict == "accepted"


@pytest.mark.parametrize(
    ("text", "answers", "total", "label"),
    [
        ("3\n2\n1 2\n1\n5\n3\n4 5 6\n", "3\n5\n15\n", 3, ""),
        ("2\n2\n1 2\n3\n4 5 6\n", "Case 1: 3\nCase 2: 15\n", 2, "Case {case}: "),
        ("once upon\na time there\nwas\n", "12\n", 1, ""),
        ("", "hi\n", 1, ""),
    ],
)
def test_without_a_reference_the_answers_help_to_find_the_cases(
    tmp_path, text, answers, total, label
):
    check = Check(output=answers.encode(), expected=FileBytes.of([answers.encode()]))
    file = check.judge_inferred(FileBytes.of([text.encode()]), "in").file
    assert (len(file), file.format.style.label) == (total, label)


@pytest.mark.parametrize(("printed", "verdict"), [("", "accepted"), ("x", WRONG)])
def test_a_file_without_cases_is_judged_as_a_whole(tmp_path, printed, verdict):
    for subject in ({"program": shell(tmp_path, f"printf '{printed}'")}, {"output": printed}):
        conclusion = checked("0\n", expected="", **subject)
        assert (bad_cases(conclusion), conclusion.verdict) == ({}, verdict)


def test_a_huge_line_is_one_case_at_once():
    check = Check(output=b"1\n", expected=FileBytes.of([b"1\n"]))
    sheet = check.judge_inferred(FileBytes.of([b"13000000\n", *[b"7 " * 10**6] * 13]), "in")
    assert (len(sheet.file), sheet.verdict) == (1, "accepted")
    assert "a line of more than 24 MB" in sheet.results.remarks[0]
