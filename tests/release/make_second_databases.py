"""Makes the databases in tests/data/release with the code of the second release.

    git worktree add ../casemill-0.2.0 4d838a2
    (cd ../casemill-0.2.0 && python setup.py build_ext --inplace)
    python -m tests.release.make_second_databases ../casemill-0.2.0

That release's server takes the jobs. Its workers then run each one, and are killed at a stage.
"""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from tests.release import make_databases, samples, second_samples
from tests.release.make_databases import die, newest, run
from tests.release.second_samples import ADMIN_TOKEN, JOBS, PUBLISHED, RECEIVER, submit
from tests.support.commands import eventually
from tests.support.servers import RedisServer, free_port


def kill_at(stage):
    """In the cases stage, that is once a later task begins, so that some cases have ended."""
    from worker.runner import TaskRunner
    from worker.stages import cases

    command, run_stage, run_cases = os.getpid(), TaskRunner._run_stage, cases.run

    def stop_if(reached):
        if reached:
            time.sleep(2)  # Lets the earlier results reach the database.
            os.kill(command, signal.SIGKILL)
            die()

    def at_a_stage(self, job, claimed):
        stop_if(claimed.lease.stage == stage)
        return run_stage(self, job, claimed)

    def at_a_task(job, claimed, batch):
        stop_if(stage == "cases" and batch.first + len(batch) > 4)
        return run_cases(job, claimed, batch)

    TaskRunner._run_stage, cases.run = at_a_stage, at_a_task


def work_on(job, until=None):
    """Run the job on workers of its own, which are killed at the stage `until`."""
    from casemill.cli.completion import finish, solver_for

    from casemill.cli.backend import backend
    from solvers import builtin_problem

    def work():
        os.setsid()
        if until:
            kill_at(until)
        with backend() as store:
            needed = solver_for(store, job.record, None, accept_changed=False)
            finish(store, job.record, needed or builtin_problem("runaway-robot"), 2)

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join()
    code = process.exitcode
    assert code == (-signal.SIGKILL if until else 0), (job.refresh().record, until, code)
    return job.id


def submit_all(url):
    from casemill import Client

    admin, ids = Client(url, ADMIN_TOKEN), {}
    token = samples.command("token", "create", "team-a")[1].strip()
    member = Client(url, token)
    for name, folder in PUBLISHED.items():
        admin.publish(folder, name)
    for label, (_, _, stages) in JOBS.items():
        ids[f"{label}: done"] = work_on(submit(member, label, idempotency_key=label))
        for stage in stages.split():
            ids[f"{label}: {stage}"] = work_on(submit(member, label), stage)
    ids["judging: queued"] = submit(member, "judging", webhook=RECEIVER).id
    ids["published pack: told"] = work_on(submit(member, "published pack", webhook=RECEIVER))
    for stage in "split", "cases":
        run("run", "slow.py", "long.in", "--concurrency", 2, killed=partial(kill_at, stage))
        ids[f"local solver: {stage}"] = newest()
    run("judge", "tests", "sum.py", "--concurrency", 2, killed=partial(kill_at, "whole"))
    ids["local judging: whole"] = newest()
    return ids, token


def fill():
    """What to keep of the jobs, by label; and the member's token and the problems."""
    import httpx

    import casemill

    second_samples.write_files(".")
    os.environ.update(CASEMILL_ALLOW_CODE="1", CASEMILL_WEBHOOK_HOSTS="127.0.0.1")
    port, release = free_port(), Path(casemill.__file__).parents[1]
    url = f"http://127.0.0.1:{port}"

    def is_up():
        try:
            return httpx.get(f"{url}/readyz", trust_env=False).is_success
        except httpx.TransportError:
            return False

    # With a broker the server starts no worker, so its jobs stay queued.
    with RedisServer() as redis:
        settings = {"CASEMILL_BROKER_URL": redis.url, "CASEMILL_TOKEN": ADMIN_TOKEN}
        command = [sys.executable, "-m", "casemill", "serve", "--port", str(port)]
        environment = {**os.environ, **settings, "PYTHONPATH": str(release)}
        with subprocess.Popen(command, env=environment) as server:
            try:
                eventually(is_up, "the server")
                ids, token = submit_all(url)
            finally:
                server.terminate()
    problems = json.loads(samples.command("problems", "--json")[1])
    return ids, {"token": token, "problems": [each for each in problems if each["published"]]}


if __name__ == "__main__":
    make_databases.main(Path(sys.argv[1]).resolve(), "0002", fill, second_samples.printed)
