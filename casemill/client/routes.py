"""The server's routes as methods that give records, named as casemill.service.jobs names them."""

import re
import secrets
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

from casemill.client.connection import Connection, Parameters
from casemill.client.forms import JobForm
from casemill.client.tokens import TokenRoutes
from casemill.errors import NotFoundError, UnavailableError, UsageError
from casemill.paging import MOST_IDS
from casemill.publishable import default_name
from casemill.records import (
    CaseFilter,
    CaseRecord,
    JobRecord,
    LanguageRecord,
    ProblemRecord,
    StandingRecord,
    WorkerRecord,
)
from casemill_core.bundles import Bundle

_ID_PREFIX = re.compile(r"[0-9a-fA-F]{1,32}")
_ANSWER_SECONDS = 5


class Routes(Connection):
    @property
    def tokens(self) -> TokenRoutes:
        return TokenRoutes(self)

    def submit(self, form: JobForm, retries: int | None = None) -> tuple[JobRecord, list[str]]:
        """The job, and the notes on its files."""
        # With a key, a try whose answer was lost cannot lead to a second job.
        key = (form.key or "").strip() or secrets.token_hex(16)
        return self._send("POST", "/v1/jobs", form, {"Idempotency-Key": key}, retries)

    def job(self, ref: str) -> JobRecord:
        return self._record("GET", _path(ref))

    def jobs_with_ids(self, ids: Collection[str]) -> list[JobRecord]:
        """In few requests and in no order. A job that is gone is left out."""
        wanted = [ref for ref in ids if _ID_PREFIX.fullmatch(ref)]
        groups = (",".join(wanted[at : at + MOST_IDS]) for at in range(0, len(wanted), MOST_IDS))
        return [
            job for some in groups for job in self.ask("GET", "/v1/jobs", {"ids": some})["items"]
        ]

    def jobs_once_ended(self, ids: Collection[str], seconds: float) -> list[JobRecord]:
        """Up to MOST_IDS jobs, when all have ended or after `seconds`. One try."""
        parameters: Parameters = {"ids": ",".join(ids), "wait": seconds}
        found: list[JobRecord] = self.ask_once(
            "GET", "/v1/jobs", parameters, timeout=seconds + _ANSWER_SECONDS
        )["items"]
        return found

    def jobs(self, state: str | None = None) -> Iterator[JobRecord]:
        return self.every("/v1/jobs", {"state": state})

    def cases(
        self, ref: str, state: CaseFilter | None = None, slowest: int | None = None
    ) -> Iterator[CaseRecord]:
        order = "case" if slowest is None else "slowest"
        return self.every(f"{_path(ref)}/cases", {"state": state, "order": order}, slowest)

    def case(self, ref: str, number: int) -> CaseRecord:
        case: CaseRecord = self.ask("GET", f"{_path(ref)}/cases/{number:d}")
        return case

    def output(self, ref: str, partial: bool = False) -> Iterator[bytes]:
        path = f"{_path(ref)}/output"
        return self.download(path, {"partial": int(partial)}, stable=not partial)

    def case_input(self, ref: str, first: int, last: int, ends: bool = False) -> Iterator[bytes]:
        path = f"{_path(ref)}/cases/{first:d}/input"
        return self.download(path, {"last": last, "ends": ends or None}, stable=True)

    def report(self, ref: str) -> dict[str, Any]:
        report: dict[str, Any] = self.ask("GET", f"{_path(ref)}/report")
        return report

    def cancel(self, ref: str) -> JobRecord:
        return self._record("POST", f"{_path(ref)}/cancel")

    def retry(
        self, ref: str, time_limit: float | None = None, memory_limit: float | None = None
    ) -> JobRecord:
        limits = {"time_limit": time_limit, "memory_limit": memory_limit}
        return self._record("POST", f"{_path(ref)}/retry", limits)

    def delete(self, ref: str) -> None:
        self._delete(_path(ref))

    def send_problem(
        self, form: JobForm, files: Bundle, name: str | None, label: str, *, open_tests: bool
    ) -> tuple[ProblemRecord, list[str]]:
        """Publish `files` with the form's rules. The record, and remarks that call them `label`."""
        path = _problem_path(default_name(files, label) if name is None else name)
        form.add_zip("tests", label, files)
        form.parameters["open_tests"] = int(open_tests)
        return self._send("PUT", path, form, {})

    def unpublish(self, name: str) -> None:
        self._delete(_problem_path(name))

    def standings(self, name: str, *, best: bool = False) -> list[StandingRecord]:
        return list(self.every(f"{_problem_path(name)}/standings", {"best": int(best)}))

    def languages(self) -> list[LanguageRecord]:
        return list(self.every("/v1/languages"))

    def workers(self) -> list[WorkerRecord]:
        return list(self.every("/v1/workers"))

    def problems(self) -> list[ProblemRecord]:
        return list(self.every("/v1/problems"))

    def _send(
        self,
        method: str,
        path: str,
        form: JobForm,
        headers: dict[str, str],
        retries: int | None = None,
    ) -> tuple[Any, list[str]]:
        """The answer's record, and its notes."""
        ask = partial(
            self.ask_once, method, path, form.parameters, body=form.body(), headers=headers
        )
        record = self.retrying(ask, retries)
        return record, record.pop("notes")

    def _delete(self, path: str) -> None:
        may_have_worked = False

        def attempt() -> None:
            nonlocal may_have_worked
            try:
                self.ask_once("DELETE", path)
            except UnavailableError:
                may_have_worked = True
                raise
            except NotFoundError:
                if not may_have_worked:
                    raise

        self.retrying(attempt)

    def _record(self, method: str, path: str, parameters: Parameters | None = None) -> JobRecord:
        job: JobRecord = self.ask(method, path, parameters)
        return job


def _problem_path(name: str) -> str:
    if "/" in name or not name.strip("."):
        raise UsageError(f"{name[:80]!r} cannot be the name of a problem")
    return f"/v1/problems/{quote(name, errors='replace')}"


def _path(ref: str) -> str:
    """Anything but an id could lead to another route."""
    if not _ID_PREFIX.fullmatch(ref):
        raise NotFoundError(f"there is no job '{ref[:60]}{'...' if ref[60:] else ''}'")
    return f"/v1/jobs/{ref}"
