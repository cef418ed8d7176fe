import pytest

from casemill_core.bundles import DEFAULT_LIMITS
from casemill_core.file_tree import FileTree
from casemill_core.grading.rules import Rules
from casemill_core.problems.entries import Entry
from casemill_core.problems.kattis.default_validator import DefaultValidator
from casemill_core.problems.suite import read_suite
from casemill_core.zips import zip_tree
from solvers.errors import InputError
from solvers.limits import Limits
from tests.support.trees import make_folder, make_zip

ONE_TEST = {"data/secret/1.in": "1\n", "data/secret/1.ans": "2\n"}
CURRENT = "problem_format_version: 2025-09\n"


@pytest.fixture
def suite_of(tmp_path):
    def read(yaml="", files=()):
        folder = make_folder(tmp_path / "p", {"problem.yaml": yaml, **ONE_TEST, **dict(files)})
        return read_suite(FileTree.of_folder(folder, "p"))

    return read


def pairs(*names):
    return {f"data/{name}{ending}": "" for name in names for ending in (".in", ".ans")}


def test_samples_come_first_and_other_data_is_skipped_with_a_remark(suite_of):
    suite = suite_of(files=pairs("secret/10", "secret/9", "sample/1", "invalid_input/1", "old/1"))
    assert [entry.sample for entry in suite.entries] == [True, False, False, False]
    names = [entry.file.removeprefix("data/") for entry in suite.entries]
    assert names == ["sample/1.in", "secret/1.in", "secret/10.in", "secret/9.in"]
    assert suite.remarks == ["p: only sample/ and secret/ are judged, not data/old/"]


def test_legacy_flags_add_those_of_the_nearest_group_to_the_problems(suite_of):
    groups = {
        "data/testdata.yaml": "output_validator_flags: float_tolerance 1e-3",
        "data/secret/a/testdata.yaml": "output_validator_flags: space_change_sensitive",
        "data/secret/b/testdata.yaml": "on_reject: continue",
    }
    suite = suite_of("validator_flags: case_sensitive", pairs("secret/a/1", "secret/b/1") | groups)
    assert [" ".join(entry.flags) for entry in suite.entries] == [
        "case_sensitive float_tolerance 1e-3",
        "case_sensitive space_change_sensitive",
        "case_sensitive float_tolerance 1e-3",
    ]


def test_a_current_test_has_its_own_arguments_or_its_groups_with_constants(suite_of):
    settings = {
        "data/secret/test_group.yaml": "output_validator_args: [float_tolerance, '{{eps}}']",
        "data/secret/2.yaml": "output_validator_args: []\nargs: [fast, 3]",
    }
    suite = suite_of(f"{CURRENT}constants: {{eps: 0.5}}", pairs("secret/2") | settings)
    assert suite.entries == [
        Entry("data/secret/1.in", "data/secret/1.ans", ("float_tolerance", "0.5")),
        Entry("data/secret/2.in", "data/secret/2.ans", (), ("fast", "3")),
    ]
    assert [Entry.from_bytes(entry.to_bytes()) for entry in suite.entries] == suite.entries


@pytest.mark.parametrize(
    ("yaml", "files", "limits"),
    [
        ("", {}, Limits(None, 2048)),
        ("limits: {memory: 512}", {".timelimit": "3\n"}, Limits(3, 512)),
        ("", {"domjudge-problem.ini": "name=x\ntimelimit='2.5'\n"}, Limits(2.5, 2048)),
        (f"{CURRENT}limits: {{time_limit: 1.5}}", {".timelimit": "3"}, Limits(1.5, 2048)),
    ],
)
def test_limits_are_read_wherever_packages_keep_them(suite_of, yaml, files, limits):
    assert suite_of(yaml, files).package.limits == limits


@pytest.mark.parametrize(
    ("yaml", "slowest", "limit"),
    [
        ("", 0.01, 1),
        ("", 0.45, 2),
        ("limits: {time_multiplier: 1.1}", 1.2, 2),
        (CURRENT, 0.6, 2),
        (
            f"{CURRENT}limits: {{time_resolution: 0.5, time_multipliers: {{ac_to_time_limit: 4}}}}",
            0.6,
            2.5,
        ),
    ],
)
def test_a_time_limit_follows_from_the_slowest_run(suite_of, yaml, slowest, limit):
    assert suite_of(yaml).package.time_rule.limit_for(slowest) == limit


@pytest.mark.parametrize(
    ("yaml", "interactive", "passes", "scored"),
    [
        ("validation: custom interactive", True, 1, False),
        ("type: scoring\nvalidation: custom score", False, 1, True),
        (f"{CURRENT}type: [pass-fail, multi-pass]", False, 2, False),
        (
            f"{CURRENT}type: interactive multi-pass\nlimits: {{validation_passes: 3}}",
            True,
            3,
            False,
        ),
    ],
)
def test_a_problems_kind_is_read(suite_of, yaml, interactive, passes, scored):
    package = suite_of(yaml, {"output_validators/v.py": ""}).package
    assert (bool(package.interactor()), bool(package.validators())) == (
        interactive,
        not interactive,
    )
    assert (package.procedure.passes, bool(package.procedure.scoring)) == (passes, scored)


def test_a_tests_files_are_no_tests_and_travel_with_it(suite_of):
    suite = suite_of(CURRENT, {"data/secret/1.files/more/map.in": "x"})
    assert [entry.files for entry in suite.entries] == ["data/secret/1.files"]
    assert "data/secret/1.files/more/map.in" in suite.bundle(DEFAULT_LIMITS).files


def test_flags_for_the_validator_may_stand_in_problem_yaml_under_their_other_name(suite_of):
    [entry] = suite_of("output_validator_flags: float_tolerance 1e-6").entries
    assert entry.flags == ("float_tolerance", "1e-6")


@pytest.mark.parametrize(
    ("path", "yaml", "meant"),
    [
        ("problem.yaml", "limits: {timelimit: 1}", "`time_limit`"),
        ("problem.yaml", "time_limit: 1", "`time_limit` under `limits`"),
        ("problem.yaml", "validator_flag: case_sensitive", "`validator_flags`"),
        ("problem.yaml", "limits: {time_multipliers: {ac_to_timelimit: 3}}", "`ac_to_time_limit`"),
        ("data/secret/test_group.yaml", "maxscore: 3", "`max_score`"),
        ("data/secret/1.yaml", "output_validator_arg: []", "`output_validator_args`"),
        ("submissions/submissions.yaml", "accepted: {permited: [AC]}", "`permitted`"),
    ],
)
def test_a_mistyped_key_is_refused_with_the_one_that_was_meant(suite_of, path, yaml, meant):
    with pytest.raises(InputError, match=f"p/{path}: .*did you mean {meant}"):
        suite_of(CURRENT, {path: yaml, "submissions/accepted/a.py": ""}).package.examples()


def test_an_unknown_key_that_decides_nothing_gets_a_remark(suite_of):
    [remark] = suite_of("difficulty: 3").remarks
    assert "`difficulty` is not a key" in remark


def test_a_name_with_a_bare_colon_is_read_with_a_remark(suite_of):
    suite = suite_of("name: Bob's Sort: Part 2\r\n")
    assert suite.package.title == "Bob's Sort: Part 2"
    assert "in quotes" in suite.remarks[0]


@pytest.mark.parametrize(
    ("yaml", "complaint"),
    [
        ("name: a\n b: [", r"problem\.yaml:2: is not YAML"),
        ("- a", "must hold keys"),
        ("!!python/object/apply:os.getpid []", "is not YAML"),
        ("limits: {memory: lots}", "`memory` must be a number"),
        ("limits: 3", "`limits` must hold keys"),
        ("validation: custom", "holds no program"),
        ("type: interactive", "holds no program"),
        ("type: interactiv", "may hold only"),
        ("type: submit-answer", "no program to judge"),
        ("validator_flags: float_tolerance", "needs a number"),
        ("validator_flags: fuzzy", "no flag 'fuzzy'"),
    ],
)
def test_a_mistake_in_a_package_is_named(suite_of, yaml, complaint):
    with pytest.raises(InputError, match=complaint):
        suite_of(yaml)


@pytest.mark.parametrize(
    ("yaml", "paths", "found"),
    [
        ("", "output_validators/v.py", []),
        ("validation: custom", "output_validators/v.py output_validators/w.c", ["v.py", "w.c"]),
        ("validation: custom", "output_validators/v/a.cc output_validators/v/a.h", ["a.cc a.h"]),
        (CURRENT, "output_validator/a.cpp output_validator/a.h", ["a.cpp a.h"]),
        (CURRENT, "output_validator/v/a.py output_validator/.gitignore", ["a.py"]),
        (CURRENT, "output_validator/run", ["run"]),
    ],
)
def test_output_validators_are_found_in_each_versions_place(suite_of, yaml, paths, found):
    validators = suite_of(yaml, dict.fromkeys(paths.split(), "")).package.validators()
    assert [" ".join(each.files) for each in validators.values()] == found


def test_a_validator_may_build_itself_with_a_script(suite_of):
    script = {"output_validator/build": "printf '#!/bin/sh\\nexit $1' > run; chmod +x run"}
    [validator] = suite_of(CURRENT, script).package.validators().values()
    assert validator.build().given(42).run().exit_code == 42


def test_submissions_are_files_or_folders_and_some_have_no_known_language(suite_of):
    files = {
        "accepted/a.py": "",
        "accepted/two/lib.py": "",
        "accepted/two/start.py": "",
        "accepted/old.py": "#!/usr/bin/env python2\n",
        "accepted/b.hs": "",
        "accepted/.gitkeep": "",
        "accepted/README.md": "",
        "accepted/e.py.disabled": "",
        "wrong_answer/c.cc": "",
        "maybe/d.py": "",
        "submissions.yaml": "accepted/two: {entrypoint: start.py}",
    }
    package = suite_of(files={f"submissions/{name}": text for name, text in files.items()}).package
    assert [(e.name, e.code and e.code.name, e.promise.verdict) for e in package.examples()] == [
        ("accepted/a.py", "a.py", "accepted"),
        ("accepted/b.hs", None, "accepted"),
        ("accepted/old.py", None, "accepted"),
        ("accepted/two", "start.py", "accepted"),
        ("maybe/d.py", "d.py", "accepted or wrong-answer or time-limit or runtime-error"),
        ("wrong_answer/c.cc", "c.cc", "wrong-answer"),
    ]


def test_included_files_join_a_submission_of_their_language(suite_of):
    files = {"submissions/accepted/a.py": "", "include/python3/main.py": "import a"}
    package = suite_of(files=files | {"include/default/other": ""}).package
    code = package.with_includes(package.examples()[0].code)
    assert (code.name, sorted(code.files)) == ("main.py", ["a.py", "main.py"])


@pytest.mark.parametrize(
    ("version", "folder", "yaml", "verdicts", "kept"),
    [
        (CURRENT, "accepted", "", "accepted accepted", True),
        (CURRENT, "accepted", "", "accepted judge-error", False),
        (CURRENT, "wrong_answer", "", "accepted missing", True),
        (CURRENT, "wrong_answer", "", "accepted accepted", False),
        (CURRENT, "wrong_answer", "", "wrong-answer runtime-error", False),
        (CURRENT, "time_limit_exceeded", "", "time-limit wrong-answer", False),
        ("", "time_limit_exceeded", "", "wrong-answer time-limit", True),
        ("", "time_limit_exceeded", "", "time-limit runtime-error", False),
        ("", "run_time_error", "", "time-limit runtime-error", True),
        (CURRENT, "run_time_error", "", "memory-limit skipped", True),
        (CURRENT, "rejected", "", "compile-error compile-error", False),
        (CURRENT, "brute_force", "", "accepted time-limit", True),
        (
            CURRENT,
            "wrong_answer",
            "wrong_answer: {permitted: [WA, TLE]}",
            "time-limit missing",
            True,
        ),
        (
            CURRENT,
            "wrong_answer",
            "wrong_answer/*: {permitted: [WA, TLE]}",
            "time-limit missing",
            False,
        ),
        (
            CURRENT,
            "rejected",
            "'*/{a,b}.py': {sample: {permitted: [AC]}}",
            "accepted missing",
            True,
        ),
        (
            CURRENT,
            "rejected",
            "'*/{a,b}.py': {sample: {permitted: [AC]}}",
            "missing missing",
            False,
        ),
        (CURRENT, "slow", "slow: {required: [TLE]}", "missing time-limit", True),
        (CURRENT, "slow", "slow: {required: [TLE]}", "missing accepted", False),
        (CURRENT, "any", "any: {score: 30}", "accepted missing", True),
        (CURRENT, "any", "any: {score: [31, 100]}", "accepted missing", False),
        (CURRENT, "any", "any: {secret/a: {score: 10}}", "accepted missing", True),
        (CURRENT, "any", "any: {secret/a: {score: 30}}", "accepted missing", False),
        (CURRENT, "any", "any: {message: too big}", "accepted missing", True),
        (CURRENT, "any", "any: {message: too small}", "accepted missing", False),
        ("", "partially_accepted", "", "accepted missing", True),
    ],
)
def test_a_promise_is_kept_by_these_verdicts(suite_of, version, folder, yaml, verdicts, kept):
    files = {f"submissions/{folder}/a.py": "", "submissions/submissions.yaml": yaml}
    [example] = suite_of(version, files | pairs("secret/a/1")).package.examples()
    by_test = zip(["data/sample/1.in", "data/secret/a/1.in"], verdicts.split(), strict=True)
    record = {
        "verdict": verdicts.split()[0],
        "score": 30,
        "max_score": 100,
        "groups": [{"name": "secret/a", "score": 10}],
        "tests": [{"file": f, "verdict": v, "judge_message": "is too big"} for f, v in by_test],
    }
    assert (example.promise.broken_by(record) is None) == kept


def test_a_promise_about_tests_that_do_not_exist_is_refused(suite_of):
    files = {"accepted/a.py": "", "submissions.yaml": "accepted: {secret/big: {permitted: [AC]}}"}
    package = suite_of(files={f"submissions/{name}": text for name, text in files.items()}).package
    with pytest.raises(InputError, match="`secret/big` under `accepted` names no test"):
        package.examples()


def test_a_zipped_package_and_its_bundle_judge_alike(tmp_path):
    files = ONE_TEST | {
        "problem.yaml": "validation: custom",
        ".timelimit": "4",
        "data/secret/testdata.yaml": "output_validator_flags: x",
        "output_validators/v.py": "",
        "submissions/accepted/a.py": "",
    }
    path = make_zip(tmp_path / "p.zip", {f"p/{name}": text for name, text in files.items()})
    suite = read_suite(zip_tree(path, "p.zip"))
    bundle = suite.bundle(DEFAULT_LIMITS)
    copy = read_suite(bundle.tree("copy"))
    assert set(files) - set(bundle.files) == {"submissions/accepted/a.py"}
    assert (copy.entries, copy.package.metadata) == (suite.entries, suite.package.metadata)
    assert copy.entries[0].flags == ("x",)


@pytest.mark.parametrize(
    ("flags", "answer", "output", "why"),
    [
        ("", "Yes 1\n", "  YES\r\n1", None),
        ("", "É", "é", "line 1: expected 'É', got 'é'"),
        ("", "1\n2\n", "1\n", "line 1: expected '2', got the end of the output"),
        ("", "1\n", "1\n\n2", "line 3: expected the end of the output, got '2'"),
        ("", "1.0", "1", "line 1: expected '1.0', got '1'"),
        ("case_sensitive", "Yes", "YES", "line 1: expected 'Yes', got 'YES'"),
        ("space_change_sensitive", "1 2\n", "1  2\n", "line 1: expected ' ', got '  '"),
        ("float_tolerance 0.1", "200 0.7", "2.2E2 0.8", None),
        ("float_tolerance 0.1", "1", "nan", "line 1: expected '1', got 'nan'"),
        ("float_tolerance 0.1", "1", "1e999", "line 1: expected '1', got '1e999'"),
        ("float_absolute_tolerance 0.1", "200", "201", "line 1: expected '200', got '201'"),
        ("float_relative_tolerance 0.1", "0.01", "0.02", "line 1: expected '0.01', got '0.02'"),
        ("float_relative_tolerance 0.1 float_absolute_tolerance 1", "200 0", "220 1", None),
    ],
)
def test_the_default_validator_follows_its_flags(flags, answer, output, why):
    result = DefaultValidator.from_flags(flags.split()).check(b"", output.encode(), answer.encode())
    assert (result.accepted, result.reason) == (why is None, why)


def test_a_commands_options_loosen_the_default_validator():
    strict = DefaultValidator.from_flags(["case_sensitive"])
    assert not strict.check(b"", b"a 1.1", b"A 1").accepted
    assert strict.overridden(Rules(0.5, ignore_case=True)).check(b"", b"a 1.1", b"A 1").accepted
