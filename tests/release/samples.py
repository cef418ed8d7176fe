"""The jobs that the release's databases hold, and how their contents are printed."""

import json
from pathlib import Path

from click.testing import CliRunner

DATA = Path(__file__).parents[1] / "data" / "release"
PROBLEMS = Path(__file__).with_name("problems")
ENVIRONMENT = {"CASEMILL_PROBLEMS": str(PROBLEMS), "PYTHONPATH": str(PROBLEMS)}

_MAZES = "3 3\n.XX\n.XX\n...\n2 2\n..\n..\n4 2\n..X.\n....\n"

#: For each kind of solve job: its problem, a good file, and a file with a case that fails.
SOLVE_JOBS = {
    "built-in": ("runaway-robot", _MAZES * 2, _MAZES * 2),
    "pack": ("squares", "6\n1\n2\n5\n4\n7\n6\n", "6\n1\n13\n5\n4\n7\n6\n"),
    "plug-in": ("sums", "1 2\n3\n4 5 6\n7\n8 9\n10\n", "1 2\nx\n4 5 6\n7\n8 9\n10\n"),
}


def command(*words):
    """The exit code and output of a command, run in this process to spare its start-up."""
    from casemill import CasemillError

    try:
        from casemill.cli.commands import casemill
    except ImportError:  # The first release.
        from casemill.cli import casemill

    result = CliRunner().invoke(casemill, list(map(str, words)), standalone_mode=False)
    if isinstance(result.exception, CasemillError):
        return int(result.exception.exit_code), result.stdout
    if result.exception is not None:
        raise result.exception
    return int(result.return_value or 0), result.stdout


def job_records():
    return json.loads(command("jobs", "--limit", 1000, "--json")[1])


def printed(job):
    """What a user can get out of one job."""
    code, output = command("result", job["id"], "--partial")
    total = job["cases"]["total"]
    return {
        "job": job,
        "cases": json.loads(command("cases", job["id"], "--json")[1]),
        "exit_code": code,
        "output": output,
        "input": command("case", job["id"], f"1-{total}")[1] if total else "",
    }
