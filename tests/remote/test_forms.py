"""The fields and parameters of a submission, and what is refused."""

import io
import itertools

import pytest

from casemill import CodeNotAllowedError, UsageError
from tests.api.serving import SAMPLE, SAMPLE_OUTPUT, failure, shared_server
from tests.remote.installation import SUM, suite, sums
from tests.support.trees import Link, make_folder, make_zip

FILE, ANSWERS = sums(3)
PROGRAM = ("sol.py", SUM)


def zipped(files, name="files.zip"):
    return name, make_zip(io.BytesIO(), files).getvalue()


def post(server, fields, headers=None, **query):
    return server.http.post("/v1/jobs", params=query, files=fields, headers=headers)


def ended(server, response):
    assert response.status_code == 202, response.text
    return server.client.job(response.json()["id"]).wait(200)


@pytest.fixture
def server(installation):
    return installation.server


@pytest.fixture(scope="module")
def plain_server(tmp_path_factory):
    with shared_server(tmp_path_factory) as running:
        yield running


def test_fields_in_any_order_are_the_same_request(server):
    fields = {"file": ("in", FILE), "program": PROGRAM, "expect": ("ans", ANSWERS)}
    key = {"Idempotency-Key": "in any order"}
    answers = [
        post(server, order, key) for order in map(list, itertools.permutations(fields.items()))
    ]
    assert len({answer.json()["id"] for answer in answers}) == 1
    assert ended(server, answers[0]).record["verdict"] == "accepted"
    for changed in {"program": ("sol.py", SUM + "#")}, {"expect": ("ans", "1\n2\n3\n")}:
        failure(post(server, fields | changed, key), 422, "idempotency-key-reused")
    failure(post(server, fields, key, tokens=True), 422, "idempotency-key-reused")


def test_a_large_file_that_other_fields_follow_makes_only_a_check(plain_server):
    large, before = b"2 2\n..\n..\n" + b" " * 5_000_000 + b"\n2 2\n..\n..\n", plain_server.job_ids()
    fields = {"file": ("in", large), "output": ("out", "wrong\nwrong\n")}
    job = ended(plain_server, post(plain_server, fields, problem="runaway-robot"))
    assert (job.record["kind"], len(job.report()["bad"])) == ("check", 2)
    assert plain_server.job_ids() == [job.id, *before]


def test_pasted_code_takes_its_language_from_the_parameter(server):
    fields = {"solver": (None, SUM), "file": (None, FILE)}
    assert "`language`" in failure(post(server, fields), 422, "bad-request")["detail"]
    assert ended(server, post(server, fields, language="python")).output() == ANSWERS


def test_a_solver_beside_a_built_in_problem_gives_the_answers(server):
    fields = {"file": ("in", SAMPLE.read_bytes()), "solver": ("a.py", "print('mine')")}
    response = post(server, fields | {"output": ("out", SAMPLE_OUTPUT)}, problem="nightmare-ii")
    assert ended(server, response).record["verdict"] == "wrong-answer"


@pytest.mark.parametrize(
    ("fields", "query", "words"),
    [
        ("file", {}, "problem: this parameter is required"),
        ("solver", {}, "needs a field named `file`"),
        ("file solver", {"problem": "auto"}, "not both"),
        ("file solver", {"tolerance": 0}, "tolerance: does not belong"),
        ("file solver expect", {}, "expect: does not belong"),
        ("file solver", {"language": "cobol"}, "no language is called"),
        ("file program", {}, "needs right answers"),
        ("file program output expect", {}, "not both"),
        ("file program expect tests", {}, "tests: does not belong"),
        ("program", {}, "one of `tests`"),
        ("program tests", {"problem": "adder"}, "one of `tests`"),
        ("program tests", {}, "damaged zip"),
    ],
)
def test_a_request_that_fits_no_job_is_refused(server, fields, query, words):
    before = server.job_ids()
    response = post(server, dict.fromkeys(fields.split(), PROGRAM), **query)
    assert (response.status_code, server.job_ids()) == (422, before)
    assert words in response.json()["detail"]


@pytest.mark.parametrize("field", ["program", "tests"])
@pytest.mark.parametrize(
    ("entries", "status"),
    [
        ({"../up.py": SUM}, 422),
        ({"out.py": Link("../../outside")}, 422),
        ({"deep/" * 40 + "a.py": SUM}, 413),
    ],
    ids=["a name that leads out", "a link that leads out", "too deep"],
)
def test_a_zip_past_its_bounds_is_refused(server, field, entries, status):
    fields = {"program": PROGRAM, "tests": zipped(suite(1))}
    fields[field] = zipped({"sol.py": SUM, **suite(1), **entries})
    response = post(server, fields)
    assert response.status_code == status, response.text


@pytest.mark.parametrize(
    "entries",
    [lambda: {f"{n}.py": "" for n in range(2001)}, lambda: {"a.py": bytes(65 << 20)}],
    ids=["entries", "unpacked size"],
)
def test_a_source_may_not_be_of_any_size(server, entries):
    response = post(server, {"solver": zipped(entries()), "file": ("in", FILE)})
    assert "at most 64 MB in 2000 files" in failure(response, 413, "too-large")["detail"]


def test_a_server_takes_no_code_unless_it_was_told_to(plain_server, tmp_path):
    client, before = plain_server.client, plain_server.job_ids()
    tests = make_folder(tmp_path / "sums", suite(1))
    manifest = 'name = "mine"\ncases = "one"\nsource = "sol.py"\n'
    pack = make_folder(tmp_path / "pack", {"problem.toml": manifest, "sol.py": SUM})
    plain_server.cli("publish", pack)
    assert client.publish(tests)["tests"] == 1
    for attempt in (
        lambda: client.solve(PROGRAM, b"1\n"),
        lambda: client.check(SAMPLE, problem="auto", program=PROGRAM),
        lambda: client.check(b"1\n", output=b"1\n", expect=b"1\n", checker=PROGRAM),
        lambda: client.judge("sums", PROGRAM),
        lambda: client.publish(pack),
        lambda: client.submit("mine", b"1\n"),
    ):
        with pytest.raises(CodeNotAllowedError, match="--allow-code"):
            attempt()
    failure(post(plain_server, {"solver": PROGRAM, "file": PROGRAM}), 403, "code-not-allowed")
    assert (plain_server.job_ids(), client.languages()) == (before, [])

    # Nor does its worker take such a job from the database, or a retry set it going.
    job = client.job(plain_server.cli("submit", "mine", "-", stdin=FILE).stdout.strip())
    assert client.submit("auto", SAMPLE).wait().output() == SAMPLE_OUTPUT
    assert (job.refresh().state, "--allow-code" in job.record["notice"]) == ("queued", True)
    with pytest.raises(CodeNotAllowedError):
        job.cancel().retry()


def test_the_client_judges_on_pairs_of_an_input_and_its_answer(client):
    tests = [sums(1, start) for start in range(11)] + [(b"1\n1 1\n", b"3\n")]
    report = client.judge(iter(tests), PROGRAM).wait(200).report()
    assert (report["accepted"], report["first_failure"]["test"]) == (11, 12)
    for bad in [], ["ab"], [("1\n",)], [(1, 2)]:
        with pytest.raises(UsageError):
            client.judge(bad, PROGRAM)


@pytest.mark.parametrize("query", [{"no_sandbox": True}, {"tolerance": 1}, {"output_limit": 1}])
def test_an_option_that_is_local_or_a_slip_is_refused_by_its_name(server, query):
    fields = {"program": PROGRAM, "tests": zipped(suite(1))}
    assert min(query) in failure(post(server, fields, **query), 422, "bad-request")["detail"]
    with pytest.raises((TypeError, UsageError), match=min(query)):
        server.client.judge([sums(1)], PROGRAM, **query)
