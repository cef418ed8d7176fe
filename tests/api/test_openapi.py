"""Schemathesis holds the running server to its own OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from tests.api.serving import SAMPLE, TOKEN, Server

# A real id takes the requests past 404. Deleting it is left to the second run.
CONFIG = """
[parameters]
"path.id" = "{job}"

[checks.positive_data_acceptance]
# No schema can say which bytes are a valid file, or which text is a cursor.
expected-statuses = ["2xx", "404", "409", "422"]

[[operations]]
# This server allows no code.
include-path = "/run_code"
checks.positive_data_acceptance.expected-statuses = ["403"]
"""


def test_the_server_does_what_its_document_says(cli, postgres_url):
    # PostgreSQL, because it refuses more than SQLite does: NUL in text, numbers past 32 bits.
    settings = {"CASEMILL_TOKEN": TOKEN, "CASEMILL_DATABASE_URL": postgres_url}
    with Server(cli, "--concurrency", 1, env=settings) as server:
        job = server.client.submit("auto", SAMPLE).wait()
        (cli.folder / "schemathesis.toml").write_text(CONFIG.format(job=job.id))
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {TOKEN}", "--checks", "all"),
            *("--seed", "1", "--max-examples", "10", "--generation-database", "none"),
            *("--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"),
        ]
        for which in ("--exclude-method", "--include-method"):
            run = subprocess.run(
                [*command, which, "DELETE"], cwd=cli.folder, capture_output=True, text=True
            )
            assert run.returncode == 0, run.stdout + run.stderr
        assert job.id not in server.job_ids()
