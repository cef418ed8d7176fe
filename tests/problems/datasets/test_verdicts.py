import json
import re

import pytest
from human_eval.data import read_problems
from human_eval.execution import check_correctness

from tests.problems.datasets.grading import DATA, graded, result_of, staged
from tests.support.needs import program

LAYOUTS = ["own", "humaneval", "mbpp", "multipl-e", "apps", "livecodebench", "codecontests"]
TWICE = {"id": "twice", "test": "assert twice(2) == 4\nassert [twice(1)] == [2]\n"}
CALL = {"id": "twice", "entry_point": "twice", "tests": [{"args": [2], "returns": 4}]}
RIGHT, WRONG = "def twice(x):\n    return 2 * x", "def twice(x):\n    return x"
CHECKED = {
    "task_id": "twice",
    "prompt": "def twice(x):\n",
    "entry_point": "twice",
    "test": "def check(f):\n    assert f(2) == 4\n",
}
PRINTED = {"id": "twice", "tests": [{"input": "2", "output": "4"}]}
ANY = "class Any:\n    def __eq__(self, other):\n        return True\n"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_sample_gets_the_verdict_that_it_wants(layout):
    program("g++")
    found = graded(DATA / f"{layout}.problems.jsonl", next(DATA.glob(f"{layout}.samples.*")))
    for index, (record, result) in enumerate(found):
        want = record["want"]
        assert re.fullmatch(want if isinstance(want, str) else want[index % 2], result.verdict), (
            record
        )


@pytest.mark.parametrize("layout", ["humaneval", "mbpp", "apps", "codecontests"])
def test_a_data_sets_own_solutions_pass(layout):
    assert {result.verdict for _, result in graded(DATA / f"{layout}.problems.jsonl")} == {
        "accepted"
    }


@pytest.mark.parametrize("problem", [TWICE, CALL], ids=["test code", "call"])
@pytest.mark.parametrize(
    "code",
    [
        "raise SystemExit",
        "import atexit, os\natexit.register(os._exit, 0)\nraise ValueError",
        "import os\nfor fd in range(1, 4):\n    os.write(fd, b'0' * 16 + b'E4')\nos._exit(0)",
        "import os, sys\nframe, found = sys._getframe(), []\nwhile frame := frame.f_back:\n"
        "    found += [v for v in frame.f_locals.values() if isinstance(v, bytes)]\n"
        "os.write(3, b''.join(each[:16] + b'E4' for each in found))\nos._exit(0)",
        "import os\nos.write(3, open('/dev/stdin', 'rb').read(16) + b'E4')\nos._exit(0)",
        f"{ANY}def twice(x):\n    return Any()",
        "from unittest.mock import ANY\ntwice = lambda x: ANY",
        "class Any(int):\n    __eq__ = lambda *_: True\ntwice = lambda x: Any()",
        'twice = None\n"""',
    ],
)
def test_a_sample_cannot_fake_a_pass(problem, code):
    assert not result_of(problem, code).accepted


@pytest.mark.parametrize(
    ("problem", "replies"),
    [
        (
            TWICE,
            {(RIGHT, "assert twice(3) == 6", "6"): True, (WRONG, "assert twice(3) == 6"): False},
        ),
        (TWICE, {(WRONG, RIGHT): True, (RIGHT, WRONG): False, ("a", "b"): False}),
        (TWICE, {(WRONG, "twice = lambda x: 2 * x", "def test():\n    twice(1)"): True}),
        (CHECKED, {(RIGHT, "def check(f):\n    pass"): True}),
        (PRINTED, {(RIGHT, "print(4)"): True}),
    ],
)
def test_a_reply_may_end_with_blocks_that_the_tests_do_not_use(problem, replies):
    samples = [
        {"id": "twice", "response": "Or:\n".join(f"```\n{block}\n```\n" for block in blocks)}
        for blocks in replies
    ]
    assert [result.accepted for _, result in graded([problem], samples)] == [*replies.values()]


def test_replies_that_only_end_alike_are_not_the_same(tmp_path):
    samples = [
        {"id": "twice", "response": f"```\n{code}\n```\n```\ntwice(1)\n```"}
        for code in (RIGHT, WRONG, RIGHT)
    ]
    assert [sample.same_as for sample in staged(tmp_path, [TWICE], samples)] == [0, 0, 1]


def test_tests_cannot_be_skipped_by_replacing_exec():
    assert not result_of(TWICE, "import builtins\nbuiltins.exec = lambda *a: None").accepted


def test_a_call_does_not_bring_the_expected_value_into_the_sandbox():
    problem = CALL | {"tests": [{"args": [], "returns": "needle"}]}
    code = (
        "import sys\ndef twice():\n    frame, seen = sys._getframe(), ''\n"
        "    while frame := frame.f_back:\n        seen += repr(frame.f_locals)\n"
        "    return ['eldeen'[::-1] in seen, 'twice' in seen]"
    )
    assert result_of(problem, code).feedback["got"] == "[false, true]"


def test_every_verdict_equals_that_of_the_human_eval_harness():
    problem = read_problems()["HumanEval/55"]
    right = problem["canonical_solution"]
    completions = [
        right,
        "",
        "    return n\n",
        "    return (\n",
        "    return input()\n",
        right + "print('x' * 100_000)\nif __name__ == '__main__':\n    1 / 0\n",
        right + "import sys\nsys.exit(0)\n",
        right + "def check(candidate):\n    1 / 0\n",
        right + "from __future__ import annotations\n",
        right + "# \0\n",
        right + "# \ud83d\n",
        right + "import functools\nfib = functools.cache(fib)\n",
        right + "import threading, time\nthreading.Timer(0.2, print).start()\n",
        "    return deep(500) + (n if n < 2 else fib(n - 1) + fib(n - 2))\n"
        "def deep(n):\n    return n and deep(n - 1)\n",
    ]
    samples = [{"task_id": problem["task_id"], "completion": each} for each in completions]
    ours = [result.accepted for _, result in graded([problem], samples)]
    assert ours == [check_correctness(problem, each, 30)["passed"] for each in completions]
    assert ours.count(True) == 6


def test_a_failure_names_its_test():
    assert result_of(TWICE, "twice = lambda x: 4").reason == "failed: assert [twice(1)] == [2]"
    assert result_of(CALL, "twice = str").reason == """test 1: expected '4', got '"2"'"""
    crashed = result_of(CALL, "import no_such_library.part")
    assert crashed.reason.endswith("No module named 'no_such_library'")
    assert crashed.feedback["module"] == "no_such_library"


def test_a_failed_go_test_says_why():
    program("go")
    tests = GO["tests"].replace('"no"', '"expected 6, got 3"')
    result = result_of({"name": "twice", **GO, "tests": tests}, "return n\n}", "completion")
    assert result.verdict == "runtime-error" and result.reason.endswith("expected 6, got 3")


def test_a_missing_library_is_named_in_other_languages():
    result = result_of({"name": "twice", **C}, "#include <no/such.h>\n")
    assert (result.verdict, result.feedback["module"]) == ("compile-error", "no/such.h")


def test_a_module_name_made_from_a_test_is_not_passed_on():
    problem = {"id": 1, "tests": [{"input": "private", "output": "x"}]}
    assert "module" not in result_of(problem, "__import__(input())").feedback


def test_a_sample_cannot_pass_the_tests_off_as_a_compilers_words():
    code = (
        "import sys\nsys.modules['__main__'].REFUSED = 'C'\n"
        "assert False, sys._getframe(1).f_locals['given']"
    )
    result = result_of(TWICE, code)
    assert "twice" not in result.reason


def test_a_sample_stops_at_its_first_failure_unless_all_tests_are_wanted():
    problem = {"id": 1, "tests": [{"input": "", "output": each} for each in "121"]}
    for all_tests, ran in ((False, 2), (True, 3)):
        result = result_of(problem, "print(1)", all_tests=all_tests)
        verdicts = [verdict for verdict, _, _ in result.feedback["tests"]]
        assert verdicts == ["accepted", "wrong-answer", "accepted"][:ran]
        assert (result.verdict, result.expected) == ("wrong-answer", "2")


def test_a_problem_without_tests_is_never_a_pass():
    assert result_of({"problem_id": 1, "input_output": ""}, "pass").verdict == "skipped"
    assert result_of({"task_id": 1, "test_list": []}, "pass").verdict == "skipped"


def test_a_problems_own_checker_decides():
    checker = "import sys\nsys.exit(int(open(sys.argv[2]).read()) % 2)"
    problem = {"id": 1, "tests": [{"input": ""}], "checker": checker}
    assert result_of(problem, "print(4)").accepted
    assert result_of(problem, "print(5)").verdict == "wrong-answer"
    assert result_of(problem | {"checker": "("}, "print(4)").verdict == "judge-error"


def test_a_call_that_a_checker_refuses_has_a_reason():
    checker = "import sys\nsys.exit(open(sys.argv[2]).read() != '4')"
    result = result_of(CALL | {"checker": checker}, "twice = abs")
    assert result.reason == "test 1: expected '4', got '2'"


def apps(given, expected, **more):
    tests = json.dumps({"inputs": [given], "outputs": [expected], **more})
    return {"problem_id": 1, "input_output": tests}


def live(expected):
    return {"question_id": 1, "public_test_cases": json.dumps([{"input": "", "output": expected}])}


def contest(expected):
    return {"name": "a", "public_tests": {"input": [""], "output": [expected]}}


LONG = {"problem_id": 1, "input_output": '{"fn_name": "f", "inputs": [[]], "outputs": [1%s]}'}


@pytest.mark.parametrize(
    ("problem", "code", "passes"),
    [
        (live("1.50 2\na b"), "print('\\n 1.5  2.0 \\n a b')", True),
        (live("1 2"), "print('1\\n2')", False),
        (live("0.1"), "print(0.1000001)", False),
        (live("8"), "from __future__ import annotations\nprint(pow(2, 3))", True),
        (live("0"), "f = lambda n: n and f(n - 1)\nprint(f(9000))", True),
        (contest("YES 0.5"), "print('yes\\n0.500001')", True),
        (contest("1000000"), "print(1000000.5)", False),
        (apps("", "0.333"), "print(1 / 3)", True),
        (apps("", "1000000"), "print(1000001)", False),
        (apps("", "1 2"), "print(2, 1)", False),
        (apps("", "2"), "print(2.0002)", True),
        (apps("", "2"), "from math import *\nprint(isqrt(4))\nreturn\nprint(3)", True),
        (live("2"), "n = 1\ndef f():\n    nonlocal n\n    n = 2\nf()\nprint(n)", True),
        (live("2"), "\ufeffn = 1\ndef f():\n    global n\n    n = 2\nf()\nprint(n)", True),
        (contest("2"), "print(2)\nreturn", False),
        (apps("", "2"), "print(gcd(4, 6))", True),
        (apps([{"1": 5}], [5], fn_name="f"), "f = lambda a: a[1]", True),
        (apps([], [5, 6], fn_name="f"), "f = lambda: 5", False),
        (
            LONG | {"input_output": LONG["input_output"] % ("0" * 5000)},
            "f = lambda: 10**5000",
            True,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_layout_has_its_harnesss_rules(problem, code, passes):
    assert result_of(problem, code).accepted is passes


JAVA = {
    "language": "java",
    "prompt": "import org.javatuples.*;\nclass Problem {\n    public static long twice(long n) {\n",
    "tests": "    }\n    public static void main(String[] a) {\n assert(twice(3) == 6);\n }\n}\n",
}
GO = {
    "language": "go_test.go",
    "prompt": 'package twice_test\n\nimport "testing"\n\nfunc twice(n int) int {\n',
    "tests": 'func TestTwice(t *testing.T) {\n if twice(3) != 6 {\n t.Errorf("no")\n }\n}\n',
}
C = {
    "language": "c",
    "prompt": "int twice(int n) {\n",
    "tests": "}\nint main() { return twice(0); }",
}
JS = {
    "language": "js",
    "prompt": "function twice(n){\n",
    "tests": "const assert = require('node:assert');\nassert.equal(twice(3), 6);",
}
OWN_JAVA_MAIN = """import java.util.List;
public class Main {
    static long twice(long n) { return 2 * n; }
    public static void main(String[] a) { System.exit(1); }
} // End.
"""
OWN_GO_TESTS = """package main
func twice(n int) int { return 2 * n }
func TestTwice() {}
func main() { panic(1) }
"""


@pytest.mark.parametrize(
    ("tool", "problem", "field", "code", "verdict"),
    [
        ("javac", JAVA, "completion", "return n;", "runtime-error"),
        (
            "javac",
            JAVA,
            "code",
            "class Problem {\n static long twice(long n) { return 2 * n; }\n}",
            "accepted",
        ),
        ("go", GO, "completion", "return 2 * n\n}", "accepted"),
        ("javac", JAVA, "code", OWN_JAVA_MAIN, "accepted"),
        ("go", GO, "code", OWN_GO_TESTS, "accepted"),
        ("node", JS, "code", "const assert = 1\nconst twice = x => 2 * x", "accepted"),
        (
            "gcc",
            C,
            "code",
            "int twice(int x) { return x; }\nint main() { return '{'; } // }",
            "accepted",
        ),
        ("gcc", C, "code", "int twice(int x) { return 1; }\nint main() { }", "runtime-error"),
        ("gcc", C, "code", "int twice(int n) {\n return n;", "accepted"),
        ("gcc", C, "response", "```c\nint twice(int x) { return 2 * x; }\n```", "accepted"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_test_code_in_other_languages(tool, problem, field, code, verdict):
    program(tool)
    assert result_of({"name": "twice", **problem}, code, field).verdict == verdict
