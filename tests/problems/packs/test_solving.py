import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from casemill.service.jobs import Service
from casemill.settings import Settings
from casemill_core.diagnosis.answers import answer_alone
from casemill_core.formats.style import Style
from casemill_core.formats.text_format import TextFormat
from casemill_core.problems.packs.pack import Pack
from casemill_core.problems.registry import all_problems, get_problem
from solvers.errors import BuildError, ProblemError
from solvers.limits import Limits
from tests.problems.packs.making import judge_output, make_pack, source_of, split, write_pack
from tests.support.requests import request_for
from worker.catalog import Catalog

BUILT = {"build": "sh build.sh", "sources": ["solver.sh"], "command": "./solver"}
BUILT_FILES = {
    "build.sh": "echo built >> log; cp solver.sh solver; chmod +x solver",
    "solver.sh": "#!/bin/sh\necho first\n",
}


def solve(pack, text, *args):
    return pack.solve_batch(next(pack.read(source_of(text))), *args)


@pytest.mark.parametrize(
    ("label", "separator", "printed", "second"),
    [
        ("Case #{case}: ", "", "Case #1: 5\n", "Case #2: 5\n"),
        ("Case #{case}: ", "", "Case #1:5", "Case #2: 5\n"),
        ("Case #{case}:", "", "Case #1: 5\n", "Case #2: 5\n"),
        ("Case #{case}: ", "", "5\n", "Case #2: 5\n"),
        ("Case #{case}: ", "", "Case #1:\na\nCase #1: b\n", "Case #2:\na\nCase #1: b\n"),
        ("Case #{case}: ", "", "Case #1:\n", "Case #2:\n"),
        ("Case {case}:\n", "", "Case 1: \n a\n", "Case 2:\n a\n"),
        ("Case {case}:\n", "", "a\n", "Case 2:\na\n"),
        ("{case} ", "", "1 15\n", "2 15\n"),
        ("{case} ", "", "15\n", "2 15\n"),
        ("{case} ", "", "1\n", "2 1\n"),
        ("{{case}}. ", "", "x\n", "{2}. x\n"),
        ("", "", "5\n\n", "5\n\n"),
        ("", "", "\n", "\n"),
        ("", "", "", ""),
        ("", "\n", "a\nb\n\n", "\na\nb\n"),
        ("Set {case}: ", "---", "Set 1: a\n", "---\nSet 2: a\n"),
    ],
)
def test_what_a_solver_printed_alone_is_set_out_for_its_place(label, separator, printed, second):
    style = Style(label, separator)
    answer = answer_alone(TextFormat.parse("one", style=style), printed.encode())
    assert style.join([answer], 2) == second
    assert style.join([answer] * 2) == style.join([answer]) + second


def test_a_command_gets_a_one_case_file_in_the_packs_folder(tmp_path):
    pack = make_pack(tmp_path, {"mark": "here\n"}, cases="until 0 *", command="cat mark -")
    assert judge_output(pack, "5\r\n 6\r\n0 9") == "here\n5\n0 0\nhere\n 6\n0 0\n"


def test_a_failing_command_costs_its_own_case(tmp_path):
    script = "read t; read n; [ $n = 2 ] && { echo why >&2; exit 4; }; [ $n = 3 ] && sleep 600; "
    pack = make_pack(tmp_path, {"s.sh": script + "echo $n"}, command="sh s.sh")
    results = solve(pack, "4\n1\n2\n3\n4\n", Limits(seconds=1.5))
    assert results.answers == ["1", None, None, "4"]
    assert (results.details[1].error, results.details[1].stderr) == ("exited with code 4", "why\n")
    assert results.details[2].verdict == "time-limit"
    assert len(solve(pack, "2\n1\n1\n", Limits(), 0)) == 1


def test_a_function_gets_the_case_and_its_prints_stay_out_of_the_output(tmp_path, capsys):
    code = "def f(case):\n    print('debug')\n    return {1: 'a\\0\\ud800', 2: None}[int(case)]"
    results = solve(make_pack(tmp_path, {"s.py": code}, python="s:f"), "3\n1\n2\n3\n")
    assert results.answers == ["a\\x00\\ud800", None, None]
    assert "returned None" in results.details[1].error
    assert results.details[2].error == "KeyError: 3"
    assert capsys.readouterr().out == ""


def test_packs_with_equal_module_names_keep_apart(tmp_path):
    import db

    packs = [
        make_pack(
            tmp_path / word,
            {"db.py": "from extra import WORD\nf = lambda _: WORD", "extra.py": f"WORD = {word!r}"},
            python="db:f",
            name=word,
        )
        for word in ("one", "two")
    ]
    assert [pack.solve(b"1") for pack in packs] == ["one", "two"]
    assert sys.modules["db"] is db


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("\n1 / 0", "s.py:2: ZeroDivisionError"),
        ("def f(:", "SyntaxError"),
        ("g = 1", "has no function f"),
        ("def f(): pass", "must take one argument"),
    ],
)
def test_a_function_that_cannot_be_loaded_says_why(tmp_path, code, reason):
    with pytest.raises(BuildError, match=reason):
        make_pack(tmp_path, {"s.py": code}, python="s:f").prepare()


def test_a_version_is_built_once_however_many_ask(tmp_path):
    def builds():
        with ThreadPoolExecutor(4) as pool:
            answers = set(pool.map(lambda _: Pack(tmp_path).solve(b"1\n"), range(4)))
        return answers, (tmp_path / "log").read_text().count("built")

    write_pack(tmp_path, BUILT_FILES, **BUILT)
    assert builds() == ({"first"}, 1)
    assert builds() == ({"first"}, 1)
    (tmp_path / "solver.sh").write_text("#!/bin/sh\necho second\n")
    assert builds() == ({"second"}, 2)
    (tmp_path / "solver").unlink()
    assert builds() == ({"second"}, 3)


def test_an_old_version_never_answers_with_a_newer_solver(tmp_path):
    old = make_pack(tmp_path, BUILT_FILES, **BUILT)
    assert solve(old, "1 1").answers == ["first"]
    (tmp_path / "solver.sh").write_text("#!/bin/sh\necho second\n")
    assert solve(old, "1 1").answers == ["first"]
    Pack(tmp_path).prepare()
    assert "was edited" in solve(old, "1 1").details[0].error


def test_a_failed_build_shows_the_compilers_words(tmp_path):
    pack = make_pack(tmp_path, {"a.c": "int main() { oops }"}, build="cc a.c", command="./a.out")
    with pytest.raises(BuildError, match=r"(?s)cc exited with code 1.*a\.c:1"):
        pack.prepare()


def test_a_stored_job_can_write_and_join_but_knows_no_command(tmp_path):
    keys = {"cases": "until 0 *", "label": "#{case} ", "separator": "\n", "checker": "./secret"}
    pack = make_pack(tmp_path / "p", command="./secret", **keys)
    with Service(Settings.from_env()) as service:
        spec = service.spec(service.submit(request_for(pack, "5\n0 0\n"))["id"])
    assert "secret" not in json.dumps(spec.to_data())
    assert str(tmp_path) not in json.dumps(spec.to_data())
    assert b"".join(spec.text_format().write([b"5\n"], 1)) == b"5\n0 0\n"
    assert spec.text_format().join(["a", "b"], 7) == "\n#7 a\n\n#8 b\n"
    assert not Catalog(None, [], [], None).can_run(spec)


def test_the_generator_runs_until_there_are_enough_cases(tmp_path):
    pack = make_pack(tmp_path, {"g.sh": "echo 2; echo $1; echo $2"}, generator="sh g.sh")
    cases = [case for _, case in split(pack, b"".join(pack.generate(3, 9, 5)))]
    assert cases[:2] == ["5\n", "9\n"]
    assert len(set(cases)) == 3


@pytest.mark.parametrize(
    ("generator", "reason"),
    [
        (None, "has no generator"),
        ("false", "given seed 5 and size 9, exited with code 1"),
        ("echo", "did not print a whole, valid file"),
        ("sh -c 'echo 0'", "printed no case"),
    ],
)
def test_a_broken_generator_is_named(tmp_path, generator, reason):
    with pytest.raises(ProblemError, match=reason):
        list(make_pack(tmp_path, generator=generator).generate(1, 9, 5))


def test_a_broken_pack_does_not_hide_its_neighbours(tmp_path):
    write_pack(tmp_path / "a", cases="never")
    write_pack(tmp_path / "b", name="good")
    write_pack(tmp_path / "c", name="hole-of-black")
    errors = []
    assert "good" in [problem.name for problem in all_problems(tmp_path, errors.append)]
    assert ["problem.toml:2" in str(errors[0]), "already taken" in str(errors[1])] == [True, True]
    with pytest.raises(ProblemError, match="no problem named"):
        get_problem(str(tmp_path / "b"), tmp_path)
