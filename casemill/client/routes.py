"""The server's routes as methods that give records, named as casemill.service.jobs names them."""

import re
import secrets
from collections.abc import Collection, Iterator
from typing import IO, Any

from casemill.client.connection import Connection, Parameters
from casemill.client.replay import replayable
from casemill.client.tokens import TokenRoutes
from casemill.errors import NotFoundError, UnavailableError
from casemill.options import MOST_IDS, JobOptions, check_limits
from casemill.paging import every
from casemill.records import CaseFilter, CaseRecord, JobRecord, ProblemRecord, WorkerRecord

_ID_PREFIX = re.compile(r"[0-9a-fA-F]{1,32}")
_ANSWER_SECONDS = 5


class Routes:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.tokens = TokenRoutes(connection)

    def close(self) -> None:
        self.connection.close()

    def submit(
        self,
        problem: str,
        stream: IO[bytes],
        filename: str | None,
        options: JobOptions,
        retries: int | None = None,
    ) -> tuple[JobRecord, list[str]]:
        """The job, and the notes on its file."""
        parameters = {
            "problem": problem,
            "filename": filename,
            "name": options.name,
            "cases_per_task": options.cases_per_task,
            "time_limit": options.time_limit,
            "memory_limit": options.memory_limit,
            "webhook": options.webhook,
        }
        headers = {
            "Content-Type": "application/octet-stream",
            # With a key, a try whose answer was lost cannot lead to a second job.
            "Idempotency-Key": (options.idempotency_key or "").strip() or secrets.token_hex(16),
        }
        with replayable(stream) as body:
            job = self.connection.retrying(
                lambda: self.connection.ask_once(
                    "POST", "/v1/jobs", parameters, body=body, headers=headers
                ),
                retries,
            )
        notes = job.pop("notes", [])
        return job, notes

    def job(self, ref: str) -> JobRecord:
        return self._record("GET", _path(ref))

    def job_once_ended(self, ref: str, seconds: float) -> JobRecord:
        """The job when it ends, or after `seconds`. One try."""
        job: JobRecord = self.connection.ask_once(
            "GET", _path(ref), {"wait": seconds}, timeout=seconds + _ANSWER_SECONDS
        )
        return job

    def jobs_with_ids(self, ids: Collection[str]) -> list[JobRecord]:
        """In few requests and in no order. A job that is gone is left out."""
        wanted = [ref for ref in ids if _ID_PREFIX.fullmatch(ref)]
        groups = (",".join(wanted[at : at + MOST_IDS]) for at in range(0, len(wanted), MOST_IDS))
        ask = self.connection.ask
        return [job for some in groups for job in ask("GET", "/v1/jobs", {"ids": some})["items"]]

    def jobs_once_ended(self, ids: Collection[str], seconds: float) -> list[JobRecord]:
        """Up to MOST_IDS jobs, when all have ended or after `seconds`. One try."""
        parameters: Parameters = {"ids": ",".join(ids), "wait": seconds}
        found: list[JobRecord] = self.connection.ask_once(
            "GET", "/v1/jobs", parameters, timeout=seconds + _ANSWER_SECONDS
        )["items"]
        return found

    def jobs(self, state: str | None = None) -> Iterator[JobRecord]:
        return self._every("/v1/jobs", {"state": state})

    def cases(
        self, ref: str, state: CaseFilter | None = None, slowest: int | None = None
    ) -> Iterator[CaseRecord]:
        order = "case" if slowest is None else "slowest"
        return self._every(f"{_path(ref)}/cases", {"state": state, "order": order}, slowest)

    def case(self, ref: str, number: int) -> CaseRecord:
        case: CaseRecord = self.connection.ask("GET", f"{_path(ref)}/cases/{number:d}")
        return case

    def output(self, ref: str, partial: bool = False) -> Iterator[bytes]:
        path = f"{_path(ref)}/output"
        return self.connection.download(path, {"partial": int(partial)}, stable=not partial)

    def case_input(self, ref: str, first: int, last: int) -> Iterator[bytes]:
        path = f"{_path(ref)}/cases/{first:d}/input"
        return self.connection.download(path, {"last": last}, stable=True)

    def report(self, ref: str) -> dict[str, Any]:
        report: dict[str, Any] = self.connection.ask("GET", f"{_path(ref)}/report")
        return report

    def cancel(self, ref: str) -> JobRecord:
        return self._record("POST", f"{_path(ref)}/cancel")

    def retry(
        self, ref: str, time_limit: float | None = None, memory_limit: float | None = None
    ) -> JobRecord:
        check_limits(time_limit, memory_limit)
        limits = {"time_limit": time_limit, "memory_limit": memory_limit}
        return self._record("POST", f"{_path(ref)}/retry", limits)

    def delete(self, ref: str) -> None:
        may_have_worked = False

        def attempt() -> None:
            nonlocal may_have_worked
            try:
                self.connection.ask_once("DELETE", _path(ref))
            except UnavailableError:
                may_have_worked = True
                raise
            except NotFoundError:
                if not may_have_worked:
                    raise

        self.connection.retrying(attempt)

    def workers(self) -> list[WorkerRecord]:
        return list(self._every("/v1/workers", {}))

    def problems(self) -> list[ProblemRecord]:
        return list(self._every("/v1/problems", {}))

    def _record(self, method: str, path: str, parameters: Parameters | None = None) -> JobRecord:
        job: JobRecord = self.connection.ask(method, path, parameters)
        return job

    def _every(self, path: str, parameters: Parameters, most: int | None = None) -> Iterator[Any]:
        def page(cursor: str | None, limit: int) -> Any:
            return self.connection.ask(
                "GET", path, {**parameters, "cursor": cursor, "limit": limit}
            )

        return every(page, most)


def _path(ref: str) -> str:
    """Anything but an id could lead to another route."""
    if not _ID_PREFIX.fullmatch(ref):
        raise NotFoundError(f"there is no job '{ref[:60]}{'...' if ref[60:] else ''}'")
    return f"/v1/jobs/{ref}"
