import json

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.api.serving import SAMPLE, SAMPLE_OUTPUT, answer, failure
from tests.support.commands import CASES, eventually
from tests.support.scene import QUICK


@pytest.fixture(scope="module")
def done(server):
    return server.client.submit("auto", CASES / "hole-of-black.random.in").wait()


def events(lines):
    for line in lines:
        if line.startswith("event: "):
            yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))


def pages(server, path, **query):
    while True:
        page = server.http.get(path, params=query).json()
        yield page["items"]
        if page["next_cursor"] is None:
            return
        query["cursor"] = page["next_cursor"]


def test_a_file_is_uploaded_polled_and_downloaded(server):
    accepted = server.post(SAMPLE.read_bytes(), "nightmare-ii", name="mine", time_limit=9)
    assert accepted.status_code == 202
    place = accepted.headers["location"]
    job = server.http.get(place, params={"wait": 1000}).json()
    assert (job["state"], job["name"], job["time_limit"]) == ("done", "mine", 9)
    assert job == server.cli.json("status", job["id"])
    output = server.http.get(f"{place}/output")
    assert output.text == SAMPLE_OUTPUT
    assert output.headers["content-type"] == "text/plain; charset=utf-8"


def test_cases_come_in_pages_by_number_or_by_time(server, done):
    path = f"/v1/jobs/{done.id}/cases"
    in_order = list(pages(server, path, limit=128))
    assert list(map(len, in_order)) == [128, 128, 44]
    cases = [case for page in in_order for case in page]
    expected = (CASES / "hole-of-black.random.ans").read_text().splitlines()
    assert [case["answer"] for case in cases] == expected
    by_time = [case for page in pages(server, path, limit=128, order="slowest") for case in page]
    assert by_time == sorted(cases, key=lambda case: (-case["seconds"], case["case"]))
    assert server.http.get(f"{path}/77").json() == cases[76]
    assert list(pages(server, path, state="failed")) == [[]]


def test_the_input_of_a_range_of_cases_is_a_file_of_its_own(server, done):
    text = server.http.get(f"/v1/jobs/{done.id}/cases/5/input", params={"last": 7}).content
    again = server.client.submit("hole-of-black", text).wait()
    assert again.output().splitlines() == done.output().splitlines()[4:7]


def test_lists_are_paged_and_jobs_come_newest_first(server):
    ids = [server.client.submit("auto", SAMPLE).wait().id for _ in range(3)]
    listed = [job for page in pages(server, "/v1/jobs", limit=2, state="done") for job in page]
    assert [job["id"] for job in listed[:3]] == ids[::-1]
    assert {job["state"] for job in listed} == {"done"}
    names = [[each["name"] for each in page] for page in pages(server, "/v1/problems", limit=3)]
    assert names == [["hole-of-black", "nightmare-ii", "runaway-robot"], ["probe"]]


def test_an_unfinished_job_has_only_partial_output_and_can_be_cancelled_and_retried(server, gate):
    job = server.probe([QUICK, f"gate {gate}"])
    path = f"/v1/jobs/{job.id}"
    eventually(lambda: job.refresh().record["cases"]["done"], "the first case")
    assert server.http.get(path, params={"wait": 0.1}).json()["state"] == "running"
    held = {"job": job.id, "first_case": 2, "last_case": 2}
    eventually(lambda: held in server.client.workers()[0]["work"], "the worker to report")
    failure(server.http.get(f"{path}/output"), 409, "job-not-ended")
    assert server.http.get(f"{path}/output?partial=true").text == "1\n?\n"
    assert server.http.post(f"{path}/cancel").json()["state"] == "cancelled"
    failure(server.http.get(f"{path}/output"), 409, "job-failed")
    gate.touch()
    assert server.http.post(f"{path}/retry?time_limit=50").json()["time_limit"] == 50
    assert job.wait().output() == "1\n2\n"
    assert server.http.delete(path).status_code == 204
    failure(server.http.get(path), 404, "not-found")


def test_events_tell_progress_and_then_the_end(server, gate):
    job = server.probe([QUICK, f"gate {gate}"])
    with server.http.stream("GET", f"/v1/jobs/{job.id}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        stream = events(response.iter_lines())
        assert next(name for name, seen in stream if seen["cases"]["done"] == 1) == "progress"
        gate.touch()
        *_, (name, last) = stream
    assert (name, last) == ("end", job.refresh().record)
    late = server.http.get(f"/v1/jobs/{job.id}/events").iter_lines()
    assert list(events(late)) == [("end", last)]


def test_those_who_wait_learn_that_the_job_was_deleted(server, gate):
    job = server.probe([f"gate {gate}"])
    poll = server.begin(f"GET /v1/jobs/{job.id}?wait=60")
    with server.http.stream("GET", f"/v1/jobs/{job.id}/events") as response:
        eventually(lambda: server.metric("casemill_waiting_requests") >= 2, "both to wait")
        job.delete()
        assert list(events(response.iter_lines()))[-1][0] == "deleted"
    assert answer(poll)[0] == 404


def test_a_download_that_cannot_go_on_breaks_instead_of_ending(server):
    # More output than the sockets between server and client can hold.
    job = server.client.submit("probe", (b"x" * 500_000 + b" echo 0\n") * 60).wait()
    with server.http.stream("GET", f"/v1/jobs/{job.id}/output") as response:
        job.delete()
        with pytest.raises(httpx.RemoteProtocolError):
            response.read()


def test_more_waiters_than_threads_all_wait_at_once(server, gate):
    job = server.probe([f"gate {gate}"])
    polls = [server.begin(f"GET /v1/jobs/{job.id}?wait=60") for _ in range(100)]
    streams = [server.begin(f"GET /v1/jobs/{job.id}/events") for _ in range(100)]
    eventually(lambda: server.metric("casemill_waiting_requests") == 200, "all to wait")
    assert job.refresh().state != "done"
    for stream in streams:
        stream.close()
    eventually(lambda: server.metric("casemill_waiting_requests") == 100, "streams to be dropped")
    gate.touch()
    assert {answer(poll)[1]["state"] for poll in polls} == {"done"}


@pytest.mark.parametrize(
    ("request_line", "status", "code", "words"),
    [
        ("GET /v1/jobs/no%00such", 404, "not-found", "no job 'no\\x00such'"),
        ("DELETE /v1/jobs/ffffffffffff", 404, "not-found", "no job"),
        ("GET /v1/jobs/ffffffffffff/events", 404, "not-found", "no job"),
        ("GET /v1/jobs/JOB/cases/301", 404, "not-found", "1 to 300"),
        ("GET /v1/jobs/JOB/cases/0/input", 404, "not-found", "1 to 300"),
        ("GET /v1/nothing", 404, "not-found", "nothing at this address"),
        ("PUT /v1/jobs", 405, "method-not-allowed", "method"),
        ("GET /v1/jobs/JOB?wait=nan", 422, "bad-request", "wait: "),
        ("GET /v1/jobs?state=lost", 422, "bad-request", "state: "),
        ("GET /v1/jobs/JOB/cases?cursor=x", 422, "bad-request", "cursor"),
        ("POST /v1/jobs", 422, "bad-request", "problem: this parameter is required"),
        ("POST /v1/jobs?problem=auto&timelimit=1", 422, "bad-request", "timelimit: no such"),
        ("POST /v1/jobs/JOB/retry?time_limit=0", 422, "bad-request", "time_limit: "),
    ],
)
def test_mistakes_are_problem_details(server, done, request_line, status, code, words):
    response = server.http.request(*request_line.replace("JOB", done.id).split())
    assert words in failure(response, status, code)["detail"]


def test_metrics_count_outcomes_times_and_backlog(server, gate):
    def read():
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        return {
            (sample.name.removeprefix("casemill_"), *sample.labels.values()): sample.value
            for family in families
            for sample in family.samples
        }

    eventually(lambda: read()["backlog_jobs",] == read()["worker_busy_slots",] == 0, "quiet")
    before = read()
    job = server.probe(["sleep 0.07", "raise value", f"gate {gate}"])
    eventually(lambda: read()["backlog_cases",] == 1, "two cases to end")
    after = read()
    grown = {key: after[key] - before[key] for key in after}
    assert grown["cases_total", "done"] == grown["cases_total", "failed"] == 1
    assert grown["case_solve_seconds_bucket", "0.067108864"] == 0
    assert grown["case_solve_seconds_bucket", "+Inf"] == 1
    assert grown["case_solve_seconds_sum",] == pytest.approx(job.case(1)["seconds"])
    assert grown["case_wait_seconds_count",] == 2
    assert (after["backlog_jobs",], after["workers",], after["worker_slots",]) == (1, 1, 2)
    assert after["backlog_age_seconds",] > 0
    assert ("case_retries_total",) in after
