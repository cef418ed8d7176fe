import json
import subprocess
import sys
from pathlib import Path

from tests.support.commands import eventually


def celery(cli, *words):
    command = [Path(sys.executable).with_name("celery"), "-A", "casemill.celery_app", *words]
    return subprocess.run(
        command, cwd=cli.folder, env=cli.env, capture_output=True, text=True, timeout=100
    )


def test_inspect_shows_the_running_task_even_beside_a_users_own_worker_py(scene):
    worker = scene.worker()
    job = scene.submit([scene.held])
    eventually(scene.starts, "the case to start")
    (scene.cli.folder / "worker.py").write_text("raise SystemExit('not ours')")
    run = celery(scene.cli, "inspect", "active", "--json", "-d", worker.name, "-t", "30")
    assert run.returncode == 0, run.stderr
    [task] = json.loads(run.stdout)[worker.name]
    assert [task["id"]] == [case["task_id"] for case in scene.ends_whole(job)]


def test_a_plain_celery_worker_is_refused(cli, redis_server):
    assert "set CASEMILL_BROKER_URL" in celery(cli, "inspect", "ping").stderr
    cli.env["CASEMILL_BROKER_URL"] = redis_server.url
    run = celery(cli, "worker")
    assert run.returncode == 1
    assert run.stderr.endswith("Start a worker with: casemill worker\n")
