"""Jobs that the first release stored have no verdict and no report."""

import gzip
import json

from tests.api.serving import Server
from tests.release import samples


def test_every_job_of_the_release_opens_and_its_checks_keep_their_verdicts(cli, tmp_path):
    file = tmp_path / "released.db"
    file.write_bytes(gzip.decompress((samples.DATA / "0001-sqlite.db.gz").read_bytes()))
    released = json.loads(gzip.decompress((samples.DATA / "0001-sqlite.json.gz").read_bytes()))[
        "jobs"
    ]
    env = {"CASEMILL_DATABASE_URL": f"sqlite:///{file}"}
    with Server(cli, "--concurrency", 1, env=env) as server:
        assert server.http.get("/").status_code == 200
        for label, shown in released.items():
            reply = server.http.get(f"/jobs/{shown['job']['id']}")
            assert reply.status_code == 200, label
            if shown["job"]["state"] in ("done", "failed", "cancelled"):
                verdicts = {case["verdict"] for case in shown["cases"][:25]} - {None}
                assert all(f"</svg>{verdict}<" in reply.text for verdict in verdicts), label
                assert "</svg>ran<" not in reply.text, label
