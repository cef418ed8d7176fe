"""Why a job is not moving, and what to do about it."""

import shlex
from collections.abc import Sequence

from db.jobs import JobRow
from db.workers import Worker
from worker.queues import CodeNeeds, code_needs
from worker.spec import Spec


def notice(job: JobRow, alive: Sequence[Worker]) -> str | None:
    needs = code_needs(job.queue) if job.queue else None
    if able := [worker for worker in alive if _can_take(worker, job, needs)]:
        if all(worker.trouble for worker in able):
            return f"the workers cannot use Redis, and go on once it is back: {able[0].trouble}"
        return None
    if job.queue is None:
        return f"no worker is alive for this {job.kind}; run the {job.kind} again"
    spec = Spec.from_data(job.spec, job.time_limit, job.memory_limit)
    if needs:
        return _no_sandbox(job, spec, needs, [worker for worker in alive if worker.sandbox])
    if job.kind == "eval":
        return f"no shared worker takes a local eval; run it with: casemill resume {job.id}"
    if spec.programs:
        return f"only a command that has the source file can finish this job: {_resume(job)}"
    if spec.problem and spec.format:
        return (
            f"no worker that is alive has version {spec.problem.digest[:12]} of the pack "
            f"{job.problem}; start one with `casemill worker --pack DIR`"
        )
    if spec.problem and spec.problem.digest:
        return (
            f"no worker that is alive has version {job.version} of the plug-in {job.problem}; "
            "install it, and start one with `casemill worker`"
        )
    return "no worker is alive to take this job; start one with `casemill worker`"


def _can_take(worker: Worker, job: JobRow, needs: CodeNeeds | None) -> bool:
    if job.queue in worker.serves or job.id in worker.serves:
        return True
    return bool(needs and worker.sandbox and needs.are_met_by(worker.serves, worker.languages))


def _no_sandbox(job: JobRow, spec: Spec, needs: CodeNeeds, sandboxed: Sequence[Worker]) -> str:
    if not sandboxed:
        lack = "runs uploaded code"
    elif spec.problem and not any(needs.base in worker.serves for worker in sandboxed):
        lack = f"has both a sandbox and this version of {spec.problem.name}"
    else:
        lack = f"has a sandbox with {' and '.join(sorted(needs.languages))}"
    text = f"no worker that is alive {lack}; start one with `casemill worker --allow-code`"
    if job.kind == "solve" and spec.solver:
        return f"{text}, or finish the job where its database is: {_resume(job)}"
    return text


def _resume(job: JobRow) -> str:
    return f"casemill resume {job.id} --pack {shlex.quote(job.problem)}"
