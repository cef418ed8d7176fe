from casemill.cli.waiting import wait
from casemill.paging import MOST_IDS


class Reader:
    """Its jobs all end at once, after some questions."""

    def __init__(self, questions):
        self.questions = questions
        self.asked = []

    def jobs_with_ids(self, ids):
        self.asked.append(len(ids))
        return [
            job(job_id, "done" if len(self.asked) > self.questions else "running") for job_id in ids
        ]


def job(job_id, state):
    return {"id": job_id, "state": state, "notice": None}


def test_waiting_for_many_jobs_asks_about_a_bounded_number_at_a_time():
    ids = list(map(str, range(10 * MOST_IDS)))
    reader = Reader(questions=3)
    ended = wait(reader, [job(job_id, "queued") for job_id in ids])
    assert ended == [job(job_id, "done") for job_id in ids]
    assert reader.asked == [MOST_IDS] * (3 + 10)
