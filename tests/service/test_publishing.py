import io
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from casemill.errors import BadInputError, BadProblemError, NotFoundError, TooLargeError, UsageError
from casemill.publishable import NewProblem
from casemill.service.jobs import Service
from casemill.service.requests import JobRequest
from casemill.settings import Settings
from casemill_core.bundles import Bundle
from casemill_core.execution.program import SourceCode
from db import schema
from tests.support.trees import make_zip

TESTS = {"1.in": b"1 2\n" * 1000, "1.ans": b"3\n", "2.in": b"", "2.ans": b""}
PACK = b'name = "sums"\ncases = "one"\npython = "solver:solve"\nbuild = "sh mark"\ntests = "t"\n'


@pytest.fixture
def service():
    with Service(replace(Settings.from_env(), allow_code=True)) as opened:
        yield opened


def program(text=""):
    return SourceCode("a.py", "python", {"a.py": text.encode()})


def judge(service, name, files=None, count=1):
    common = {"tests": service.tests(name, files), "local": ["program"], "private": True}
    requests = [JobRequest(code={"program": program(f"# {n}")}, **common) for n in range(count)]
    return list(map(service.job, service.submit_all(requests, print)))


def stored_bytes(service):
    with service._database.reading() as connection:
        return connection.scalar(select(func.sum(func.length(schema.bundle_files.c.data)))) or 0


def test_tests_are_stored_once_for_all_programs_and_go_with_the_last_job(service):
    bundle = Bundle.from_mapping(TESTS)
    jobs = judge(service, "t", bundle, count=3) + judge(service, "t", bundle)
    assert [(job["kind"], job["cases"]["total"]) for job in jobs] == [("judge", 2)] * 4
    assert [case["file"] for case in service.cases(jobs[0]["id"])] == ["1.in", "2.in"]
    for job in jobs:
        assert stored_bytes(service) == bundle.size
        service.delete(job["id"])
    assert stored_bytes(service) == 0


def test_a_job_keeps_the_version_that_it_was_submitted_with(service):
    first, _ = service.publish(NewProblem(Bundle.from_mapping(TESTS), "sums", "tests"))
    [old] = judge(service, "sums")
    second, _ = service.publish(
        NewProblem(Bundle.from_mapping(TESTS | {"1.in": b"new"}), "sums", "tests")
    )
    [new] = judge(service, "sums")
    assert first["version"] != second["version"]
    assert service.problems()[-1] == second
    service.unpublish("sums")

    inputs = [b"".join(service.case_input(job["id"], 1, 1)) for job in (old, new)]
    assert inputs == [TESTS["1.in"], b"new"]
    with pytest.raises(NotFoundError, match="published"):
        service.tests("sums")
    with pytest.raises(NotFoundError, match="published"):
        service.unpublish("sums")


def test_a_zipped_pack_is_published_under_its_own_name_and_nothing_of_it_runs(service, tmp_path):
    files = {
        "problem.toml": PACK,
        "mark": f"touch {tmp_path}/ran",
        "solver.py": f"open('{tmp_path}/ran', 'w')",
        **{f"t/{name}": text for name, text in TESTS.items()},
    }
    path = make_zip(tmp_path / "p.zip", {f"folder/{name}": text for name, text in files.items()})
    with path.open("rb") as stream:
        record, remarks = service.publish(NewProblem(stream, None, "p.zip"))
    [job] = judge(service, "sums")
    assert (record["name"], record["kind"], record["tests"], remarks) == ("sums", "pack", 2, [])
    assert [case["file"] for case in service.cases(job["id"])] == ["t/1.in", "t/2.in"]
    assert not (tmp_path / "ran").exists()


def test_a_published_validator_is_named_as_stored_code_even_in_a_private_job(service):
    files = {f"data/secret/{name}": text for name, text in TESTS.items()}
    files |= {"problem.yaml": b"validation: custom", "output_validators/v.py": b"exit(42)"}
    service.publish(NewProblem(Bundle.from_mapping(files), None, "some/where/p"))
    spec = service.spec(judge(service, "p")[0]["id"])
    assert (bool(spec.validators[0].bundle), spec.program.bundle) == (True, None)


@pytest.mark.parametrize("name", ["auto", "nightmare-ii", "a/b", "", "-x", "a\0"])
def test_a_name_that_is_taken_or_malformed_is_refused(service, name):
    with pytest.raises(UsageError, match="--name"):
        service.publish(NewProblem(Bundle.from_mapping(TESTS), name, "tests"))
    assert (service.published(), stored_bytes(service)) == ([], 0)


@pytest.mark.parametrize(
    ("files", "error", "complaint"),
    [
        ({"notes.txt": b""}, BadInputError, r"mine: holds no \*\.in"),
        ({"problem.toml": b"nome = 1"}, BadProblemError, r"^mine/problem\.toml:1: unknown key"),
        ({"problem.yaml": b"type: submit-answer", "data/1.in": b""}, BadInputError, "no program"),
    ],
)
def test_what_cannot_be_used_is_refused_by_the_users_name_for_it(service, files, error, complaint):
    with pytest.raises(error, match=complaint):
        service.publish(NewProblem(Bundle.from_mapping(files), "p", "mine"))


def test_a_zip_that_unpacks_to_more_than_the_limit_is_refused(service):
    Bundle.from_mapping(TESTS).write_zip(packed := io.BytesIO())
    service.settings = replace(service.settings, max_bytes=1000)
    with pytest.raises(TooLargeError):
        service.publish(NewProblem(packed, "p", "p.zip"))
