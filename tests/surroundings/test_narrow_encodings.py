"""A database in LATIN1, and results that it cannot hold."""

from contextlib import closing

import pytest

from db import cases, results
from db.case_rows import TaskResult
from db.database import Database
from solvers.batch import Detail
from tests.db.steps import add_job, claim_next, fresh

ECHO = "print('Ж' if input() == 'cyrillic' else 'é')\n"
PACK = """
name = "letters"
cases = "eof"
layout = "word"
command = "python3 letters.py"
"""


@pytest.fixture
def latin1_url(postgres_server):
    return postgres_server.new_database("ENCODING 'LATIN1' TEMPLATE template0")


@pytest.mark.parametrize("details", [{}, {0: Detail(stderr="Ж"), 3: Detail("ошибка")}])
def test_only_the_case_whose_answer_cannot_be_stored_fails(latin1_url, details):
    with closing(Database(latin1_url)) as database:
        job = add_job(database, 4, 4)
        answers = ["é", "aЖ", "plain", None if details else "last"]
        result = TaskResult(claim_next(database, job), [1, 2, 3, 4], [5] * 4, answers, details)
        assert results.store(database, [result]).job_ended
        assert cases.answers(database, job.key, 1, 4) == ["é", None, "plain", answers[3]]
        assert fresh(database, job.id).failed == 1 + bool(details)


def test_the_worker_goes_on_and_the_case_says_why_it_failed(cli, latin1_url):
    cli.env["CASEMILL_DATABASE_URL"] = latin1_url
    (cli.folder / "problem.toml").write_text(PACK)
    (cli.folder / "letters.py").write_text(ECHO)
    run = cli("run", ".", "-", "--concurrency", 1, stdin="latin\ncyrillic\nlatin\n", code=1)
    assert "encoding" in run.stderr
    assert [case["answer"] for case in cli.json("cases", "last")] == ["é", None, "é"]
    refused = cli("submit", ".", "-", "--name", "Ж", stdin="latin\n", code=5)
    assert "LATIN1" in refused.stderr
