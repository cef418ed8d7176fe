import json

import pytest

from casemill.errors import BadInputError
from tests.problems.datasets.grading import DATA
from tests.support.commands import eventually

ONE = {"id": "one", "tests": [{"input": "", "output": "1"}]}


def test_the_client_takes_dictionaries_and_gives_results(client):
    samples = (
        {"id": "one", "code": '#include <cstdio>\nint main() { std::puts("1"); }'},
        {"id": "one", "code": "print(2)", "language": "py"},
    )
    job = client.eval([ONE], iter(samples), language="cpp", k=[1, 2]).wait()
    assert [each["verdict"] for each in job.results()] == ["accepted", "wrong-answer"]
    assert job.report().items() >= {"pass@1": 0.5, "pass@2": 1.0}.items()
    assert [case["problem"] for case in job.cases("bad")] == ["one"]
    with pytest.raises(BadInputError, match="samples:1: no problem has the id 'two'"):
        client.eval([ONE], [{"id": "two", "code": ""}])


def test_a_fleet_finishes_the_samples_of_a_killed_worker(installation):
    slow = "import time\ntime.sleep(0.3)\nprint({})"
    job = installation.client.eval(
        [ONE], [{"id": "one", "code": slow.format(n)} for n in range(12)]
    )
    eventually(lambda: job.refresh().record["verdicts"], "a verdict")
    installation.kill("first@test")
    installation.start_workers("first")
    assert [each["passed"] for each in job.wait().results()] == [n == 1 for n in range(12)]


def test_the_command_sends_its_files_to_a_server(installation):
    env = {
        "CASEMILL_URL": installation.server.url,
        "CASEMILL_DATABASE_URL": "",
        "CASEMILL_BROKER_URL": "",
    }
    files = DATA / "livecodebench.problems.jsonl", DATA / "livecodebench.samples.json"
    printed = installation.cli("eval", *files, "-o", "-", env=env).stdout
    assert [json.loads(line)["passed"] for line in printed.splitlines()] == [True, False] * 2
