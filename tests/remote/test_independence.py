import subprocess
import sys

from tests.remote.installation import SUM, suite, sums
from tests.support.trees import make_folder

SCRIPT = """
import sys
import casemill, db, solvers, worker

with casemill.Client(sys.argv[1]) as client:
    client.publish("tests", "own-modules")
    jobs = [
        client.judge("tests", "sol.py"),
        client.judge("own-modules", "sol.py"),
        client.check("tests/1.in", program="sol.py", expect="tests/1.ans"),
        client.solve("sol.py", "tests/1.in"),
    ]
    assert [job.state for job in client.wait(jobs)] == ["done"] * 4
    jobs[-1].download("got")
    assert client.judge("tests", "cheat.cpp").wait().record["verdict"] == "compile-error"
    client.unpublish("own-modules")
    for call in (lambda: client.judge("tests", "absent.py"), lambda: client.publish("bad.zip")):
        try:
            call()
        except casemill.UsageError as error:
            print(error)
assert solvers.MINE and db.MINE and worker.MINE
"""


def test_the_client_works_beside_a_users_own_solvers_db_and_worker(installation, tmp_path):
    files = {f"tests/{name}": text for name, text in suite(2).items()}
    files |= dict.fromkeys(("solvers.py", "db.py", "worker.py"), "MINE = True")
    files |= {"sol.py": "import aid", "aid.py": SUM, "bad.zip": "PK", "mine.py": SCRIPT}
    files |= {"cheat.cpp": '#include "tests/key.h"', "tests/key.h": "int main() {}"}
    folder = make_folder(tmp_path / "project", files)
    command = [sys.executable, "mine.py", installation.server.url]
    said = subprocess.check_output(command, cwd=folder, text=True)
    assert "absent.py: No such file" in said
    assert "bad.zip: is a damaged zip" in said
    assert (folder / "got").read_text() == sums(2)[1]
