import csv
import gzip
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.api.serving import INPUTS, SAMPLE, SAMPLE_OUTPUT, answer, failure
from tests.support.commands import CASES, eventually
from tests.support.needs import program
from tests.support.scene import PROBE

UPLOAD = "POST /v1/jobs?problem=runaway-robot"
OPEN_GRID = b"100 100\n" + (b"." * 100 + b"\n") * 100
FORM = {"Content-Type": "multipart/form-data; boundary=cut"}


def part(name, data):
    return b'--cut\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n' % (name, data)


def test_files_as_people_bring_them_give_their_answers_or_their_line(server):
    with (INPUTS / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) > 30
    for row in rows:
        data = (INPUTS / row["file"]).read_bytes()
        response = server.http.post(
            "/v1/jobs", params={"problem": row["problem"]}, files={"file": (row["file"], data)}
        )
        if row["exit"] == "0":
            job = server.client.job(response.json()["id"]).wait()
            assert "|".join(job.output().splitlines()) == row["output"], row
            assert job.record["name"] == row["file"]
        else:
            refusal = failure(response, 422, "bad-input")
            assert refusal["detail"].startswith(row["file"])
            assert not row["line"].isdigit() or refusal["line"] == int(row["line"]), row


@pytest.mark.parametrize("way", ["--data-binary @big.in", "-F file=@big.in"])
def test_curl_uploads_a_file_of_several_pieces_as_typed(server, tmp_path, way):
    source = CASES / "runaway-robot.random.in"
    (tmp_path / "big.in").write_bytes((source.read_bytes() + b" " * 700_000) * 4)
    options = ["--silent", "--fail", "--noproxy", "*", "-w", "\n%header{location}"]
    command = [program("curl"), *options, *way.split(), f"{server.url}/v1/jobs?problem=auto"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    job = server.client.job(printed.stdout.rpartition("/")[2]).wait()
    assert job.output() == source.with_suffix(".ans").read_text() * 4


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (part(b"file", SAMPLE.read_bytes()), "ends before its closing boundary"),
        (part(b"file", SAMPLE.read_bytes()) * 2 + b"--cut--", "a second field 'file'"),
        (part(b"file", SAMPLE.read_bytes()) + part(b"name", b"x") + b"--cut--", "field 'name'"),
        (part(b"input", SAMPLE.read_bytes()) + b"--cut--", "named `file`"),
        (b"--cut\r\nno header\r\n\r\n", "damaged"),
    ],
    ids=["cut short", "two files", "an option", "another name", "a bad header"],
)
def test_a_wrong_form_is_refused_and_leaves_no_job(server, body, words):
    before = server.job_ids()
    assert words in failure(server.post(body, headers=FORM), 422, "bad-request")["detail"]
    assert server.job_ids() == before


def test_a_client_that_leaves_between_two_cases_leaves_no_job_and_no_data(server):
    def unfinished():
        with closing(sqlite3.connect(server.cli.folder / "home/casemill.db")) as database:
            hidden = "SELECT count(*) FROM jobs WHERE state IN ('uploading', 'deleting')"
            return database.execute(hidden).fetchone()[0]

    before, body = server.job_ids(), b"2 2\n..\n..\n" * 600_000
    with server.begin(f"{UPLOAD}&cases_per_task=100", body, Content_Length=2 * len(body)):
        eventually(unfinished, "a part of the file to be stored")
        assert server.job_ids() == before
    eventually(lambda: not unfinished(), "that part to be cleared away")
    assert server.job_ids() == before


def test_silent_uploads_hold_up_neither_small_uploads_nor_other_requests(server):
    length = len(OPEN_GRID) * 1000
    starts = [b"2 2"] * 50 + [OPEN_GRID * 110] * 45
    silent = [server.begin(UPLOAD, start, Content_Length=length) for start in starts]
    assert server.client.submit("auto", SAMPLE).wait().output() == SAMPLE_OUTPUT
    for connection in silent:
        # None has been answered, so the job above did not get its turn by their timing out.
        connection.setblocking(False)
        with connection, pytest.raises(BlockingIOError):
            connection.recv(1)


def test_a_refusal_early_in_a_large_file_reaches_the_client(server):
    refusal = failure(server.post(b"2 2\n.?\n..\n" + OPEN_GRID * 2000), 422, "bad-input")
    assert (refusal["line"], refusal["case"]) == (2, 1)


@pytest.mark.parametrize("cases", [1, 150])
def test_a_stalled_upload_is_dropped(locked, cases):
    before = locked.job_ids()
    status, body = answer(locked.begin(UPLOAD, OPEN_GRID * cases, Content_Length=2_000_000))
    assert (status, body["code"]) == (408, "upload-stalled")
    assert locked.job_ids() == before


def test_size_is_limited_however_the_file_comes(locked):
    large = OPEN_GRID * 310
    for response in (
        locked.post(large),
        locked.post(iter([large])),
        locked.post(gzip.compress(large)),
        locked.post(part(b"file", large) + b"--cut--", headers=FORM),
    ):
        assert "3,000,000 bytes" in failure(response, 413, "too-large")["detail"]
    assert answer(locked.begin(UPLOAD, Content_Length=10**12, Expect="100-continue"))[0] == 413
    exact = OPEN_GRID.ljust(3_000_000)
    for response in (
        locked.post(exact),
        locked.post(part(b"file", exact) + b"--cut--", headers=FORM),
    ):
        assert locked.client.job(response.json()["id"]).wait().output() == "2\n"


def test_a_full_queue_refuses_all_but_a_repeated_upload(locked, gate):
    eventually(lambda: locked.metric("casemill_backlog_jobs") == 0, "an empty queue")
    held, key = f"1 gate {gate}\n".encode(), {"Idempotency-Key": "through a full queue"}
    first = locked.post(held, "probe", key).json()
    line = "POST /v1/jobs?problem=probe"
    burst = [locked.begin(line, held, Content_Length=len(held)) for _ in range(8)]
    assert sorted(answer(connection)[0] for connection in burst) == [202] + [429] * 7
    refused = locked.post(held, "probe")
    failure(refused, 429, "queue-full")
    assert int(refused.headers["retry-after"]) > 0
    assert locked.post(held, "probe", key).json()["id"] == first["id"]
    gate.touch()
    assert locked.client.submit("auto", SAMPLE).wait().output() == SAMPLE_OUTPUT


def test_an_idempotency_key_stands_for_one_request(server):
    key, body = {"Idempotency-Key": "once"}, SAMPLE.read_bytes()
    assert (
        server.post(body, headers=key).json()["id"] == server.post(body, headers=key).json()["id"]
    )
    failure(server.post(OPEN_GRID, headers=key), 422, "idempotency-key-reused")
    failure(server.post(body, headers=key, time_limit=1), 422, "idempotency-key-reused")


@pytest.mark.parametrize("problem", [str(PROBE), ".", "../probe"])
def test_a_problem_is_never_a_path(server, problem):
    failure(server.post(b"1 echo 0\n", problem), 422, "bad-problem")
