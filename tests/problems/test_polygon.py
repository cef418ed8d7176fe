import pytest

from casemill_core.bundles import DEFAULT_LIMITS
from casemill_core.execution.program import SourceCode
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.scores import ROOT, Grade
from casemill_core.problems.suite import read_suite
from solvers.errors import InputError
from solvers.limits import Limits
from tests.support.packages import suite_of

XML = """<?xml version="1.0" encoding="utf-8"?>
<problem short-name="parts">
  <names><name language="english" value="Parts"/></names>
  <judging input-file="in.txt" output-file="">
    <testset name="pretests"/>
    <testset name="tests">
      <time-limit>1500</time-limit><memory-limit>67108864</memory-limit><test-count>4</test-count>
      <input-path-pattern>tests/%02d</input-path-pattern>
      <answer-path-pattern>tests/%02d.a</answer-path-pattern>
      <tests>
        <test sample="true" group="1" points="10.0"/><test group="1" points="20.0"/>
        <test group="2" points="30.0"/><test group="2" points="40.0"/>
      </tests>
      <groups>
        <group name="1" points="30.0" points-policy="complete-group"/>
        <group name="2" points-policy="each-test">
          <dependencies><dependency group="1"/></dependencies>
        </group>
      </groups>
    </testset>
  </judging>
  <files><resources>
    <file path="files/grader.cpp" for-types="cpp.*"><assets><asset name="solution"/></assets></file>
  </resources></files>
  <assets>
    <checker><source path="files/check.cpp" type="cpp.g++17"/></checker>
    <interactor><source path="files/talk.py" type="python.3"/></interactor>
    <validators><validator><source path="files/valid.py"/></validator></validators>
    <solutions>
      <solution tag="main"><source path="solutions/a.py" type="python.3"/></solution>
      <solution tag="time-limit-exceeded-or-memory-limit-exceeded">
        <source path="solutions/b.pas"/>
      </solution>
      <solution tag="do-not-run"><source path="solutions/gone.cpp"/></solution>
    </solutions>
  </assets>
</problem>"""
FILES = {
    **{f"tests/0{number}{ending}": "1\n" for number in "1234" for ending in ("", ".a")},
    **{f"files/{n}": "" for n in ("check.cpp", "testlib.h", "talk.py", "valid.py", "grader.cpp")},
    "solutions/a.py": "",
    "solutions/b.pas": "",
}


def polygon(old="", new=""):
    return suite_of(FILES | {"problem.xml": XML.replace(old, new)})


def test_problem_xml_gives_the_limits_the_tests_and_the_programs():
    suite = polygon()
    package = suite.package
    assert (package.title, package.limits) == ("Parts", Limits(1.5, 64))
    assert (package.procedure.input_file, package.procedure.output_file) == ("in.txt", None)
    assert [(e.file, e.answer, e.sample) for e in suite.entries[:2]] == [
        ("tests/01", "tests/01.a", True),
        ("tests/02", "tests/02.a", False),
    ]
    assert sorted(package.validators()["files/check.cpp"].files) == ["check.cpp", "testlib.h"]
    assert package.interactor().name == "talk.py"
    assert [(e.name, bool(e.code), e.promise.verdict) for e in package.examples()] == [
        ("a.py", True, "accepted"),
        ("b.pas", False, "time-limit or memory-limit"),
    ]
    assert package.input_probes()[2].arguments == {
        "files/valid.py": ["--testset", "tests", "--group", "2"]
    }
    assert suite.remarks == ["p: the testset pretests is not judged"]


def test_a_copy_for_judging_has_the_grader_and_no_solution():
    bundle = polygon().bundle(DEFAULT_LIMITS)
    copy = read_suite(bundle.tree("copy")).package
    assert not any(path.startswith("solutions/") for path in bundle.files)
    assert "grader.cpp" in copy.with_includes(SourceCode("a.cpp", "cpp", {"a.cpp": b""})).files
    assert list(copy.with_includes(SourceCode("a.py", "python", {"a.py": b""})).files) == ["a.py"]


@pytest.mark.parametrize(
    ("percent", "results", "verdicts", "total"),
    [
        ("false", [True, True, False, True], "AAWA", 70),
        ("false", [True, False, True, True], "AWAA", 0),
        ("false", [True, True, 30, 10], "AAAW", 70),
        ("true", [True, 100, 50, 10], "AAWW", 49),
    ],
)
def test_groups_and_a_checkers_points_give_the_score(percent, results, verdicts, total):
    suite = polygon("<judging", f'<judging treat-points-from-checker-as-percent="{percent}"')
    scoring, tests = suite.package.procedure.scoring, []
    for entry, given in zip(suite.entries, results, strict=True):
        score = None if isinstance(given, bool) else given
        result = Result(Verdict.ACCEPTED if given else Verdict.WRONG_ANSWER, score=score)
        result = scoring.score_test(result, entry.group, entry.points)
        tests.append((entry.group, Grade(result.verdict, result.score)))
    assert "".join(grade.verdict[0].upper() for _, grade in tests) == verdicts
    assert (scoring.grade_groups(tests)[ROOT].score, scoring.groups[ROOT].max_score) == (total, 100)


@pytest.mark.parametrize(("group", "score"), [("", 0), ('points="40"', 10)])
def test_a_percentage_is_of_the_tests_own_worth(group, score):
    xml = f"""<problem><judging treat-points-from-checker-as-percent="true"><testset>
<input-path-pattern>%d</input-path-pattern><answer-path-pattern>%d</answer-path-pattern>
<tests><test group="a"/><test group="a"/><test points="9"/></tests>
<groups><group name="a" {group}/></groups></testset></judging></problem>"""
    package = suite_of({"problem.xml": xml, "1": "", "2": "", "3": ""}).package
    half, entry = Result(Verdict.ACCEPTED, score=50), package.entries[0]
    result = package.procedure.scoring.score_test(half, entry.group, entry.points)
    assert (result.verdict, result.score) == (Verdict.WRONG_ANSWER, score)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("%02d.a", "%02d.out", "have not been generated: it lacks tests/01.out"),
        ("</problem>", "", "is not XML"),
        ("%02d<", "%s<", "input-path-pattern must be like"),
        (">4<", ">5<", "test-count is 5, but 4"),
        ("1500", "soon", "time-limit must be a number"),
        ("in.txt", "../in.txt", "must be a plain file name"),
        ("files/check.cpp", "../check.cpp", "has no such file"),
        ('dependency group="1"', 'dependency group="7"', "depends on '7'"),
        ("<checker>", "<scorer/><checker>", "asks for a scorer"),
        ("<judging", '<judging run-count="2"', "two runs"),
    ],
)
def test_what_cannot_be_judged_rightly_is_refused(old, new, complaint):
    with pytest.raises(InputError, match=complaint):
        polygon(old, new)
