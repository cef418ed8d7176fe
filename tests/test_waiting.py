import pytest

from casemill.errors import NotFoundError, UnavailableError
from casemill.paging import MOST_IDS
from casemill.waiting import watch


def jobs(ids, state):
    return [{"id": job_id, "state": state} for job_id in ids]


def test_waiting_for_many_jobs_asks_about_a_bounded_number_at_a_time():
    ids, asked = list(map(str, range(10 * MOST_IDS))), []

    def poll(some, seconds):
        asked.append(len(some))
        return jobs(some, "done" if len(asked) > 3 else "running")

    latest = {job["id"]: job for news in watch(poll, ids, 1) for job in news}
    assert list(latest.values()) == jobs(ids, "done")
    assert asked == [MOST_IDS] * (3 + 10)


def test_an_outage_is_told_once_and_ridden_out():
    answers, told = [UnavailableError("away"), UnavailableError("away"), jobs("a", "done")], []

    def poll(some, seconds):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    assert list(watch(poll, "a", 1, on_outage=told.append)) == [jobs("a", "done")]
    assert len(told) == 1


def test_a_job_that_is_gone_ends_the_wait():
    with pytest.raises(NotFoundError, match="'b'"):
        list(watch(lambda some, seconds: jobs("a", "running"), "ab", 1))
