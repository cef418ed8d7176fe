"""The driver's part in a submission, on a database that refuses what it is told to."""

import pytest

from casemill.cli.driver import Driver
from casemill.errors import BadInputError, QueueFullError
from tests.support.requests import request_for

MAZE = "2 2\n..\n..\n"


def requests(*texts):
    return [request_for("runaway-robot", text) for text in texts]


def test_one_refused_request_leaves_no_job():
    with Driver() as driver:
        with pytest.raises(BadInputError):
            driver.submit(requests(MAZE, MAZE, "2 2\n..\n"))
        assert list(driver.store.jobs()) == []


def test_a_command_that_waits_lets_its_own_jobs_end_when_the_queue_is_full(monkeypatch):
    with Driver() as driver:
        store, submit_all = driver.store, driver.store.submit_all

        def while_there_is_room(some, note):
            for request in some:
                if store.backlog().jobs == 2:
                    raise QueueFullError("full")
                yield from submit_all([request], note)

        monkeypatch.setattr(store, "submit_all", while_there_is_room)
        with pytest.raises(QueueFullError):
            driver.submit(requests(*[MAZE] * 5))
        monkeypatch.setattr(store, "jobs_once_ended", lambda ids, _: list(map(store.cancel, ids)))
        ids = driver.submit(requests(*[MAZE] * 5), waits=True)
        assert [job["id"] for job in store.jobs()] == ids[::-1]
        assert len(ids) == 5
