"""The backend that goes through the server at CASEMILL_URL."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from casemill.cli import last
from casemill.cli.files import Input
from casemill.cli.orders import Order
from casemill.cli.text import note
from casemill.client.connection import Connection
from casemill.client.forms import JobForm
from casemill.client.routes import Routes
from casemill.errors import CasemillError, CodeNotAllowedError
from casemill.records import JobRecord
from casemill.settings import Settings
from casemill_core.options import Options

if TYPE_CHECKING:
    from casemill.service.testbeds import Submission
    from casemill_core.bundles import Bundle
    from casemill_core.execution.program import Program, SourceCode

_SILENCE_SECONDS = 60
# Commands that wait do their own retrying, and say so. An upload has nobody else to do it.
_UPLOAD_RETRIES = 3


class RemoteBackend(Routes):
    def __init__(self, settings: Settings) -> None:
        url = settings.server_url or ""
        super().__init__(Connection(url, settings.token, _SILENCE_SECONDS, retries=0))
        self.settings = settings

    def ping(self) -> None:
        self.workers()

    def upload(
        self,
        order: Order,
        file: Input,
        options: Options,
        *,
        output: Input | None = None,
        expect: Input | None = None,
    ) -> JobRecord:
        if order.problem is not None and not (order.code or output):
            with file.open() as stream:
                send = partial(self.submit, order.problem, stream, file.name, options)
                return _with_notes(partial(send, _UPLOAD_RETRIES))
        with JobForm(options, problem=order.problem, filename=file.name) as form:
            _add_code(form, solver=order.solver, program=order.program, checker=order.checker)
            # The input comes last, so that the server knows by then what kind of job it is for.
            for field, given in ("expect", expect), ("output", output), ("file", file):
                if given is not None:
                    form.add(field, given.name, form.enter_context(given.open()))
            return _with_notes(partial(self.submit_form, form, _UPLOAD_RETRIES))

    def upload_judging(
        self,
        label: str,
        tests: Bundle | None,
        submissions: Sequence[Submission],
        judges: Mapping[str, Program],
        options: Options,
    ) -> list[JobRecord]:
        """The tests go with the first job, and the others name that one."""
        jobs: list[JobRecord] = []
        try:
            for submission in submissions:
                with JobForm(replace(options, name=submission.name)) as form:
                    _add_code(form, program=submission.code, **judges)
                    if jobs:
                        form.parameters["tests_of"] = jobs[0]["id"]
                    elif tests is None:
                        form.parameters["problem"] = label
                    else:
                        form.parameters["filename"] = label
                        form.add_zip("tests", "tests.zip", tests)
                    send = partial(self.submit_form, form, _UPLOAD_RETRIES)
                    # Remarks on tests from this machine were made when they were read here.
                    jobs.append(send()[0] if jobs or tests else _with_notes(send))
        except BaseException:
            with suppress(CasemillError):
                for job in jobs:
                    self.delete(job["id"])
            raise
        return jobs

    def job(self, ref: str) -> JobRecord:
        return super().job(last.resolve(ref, self.settings))


def _add_code(form: JobForm, **fields: Program | None) -> None:
    for field, code in fields.items():
        if code is not None:
            form.add_source(field, cast("SourceCode", code))


def _with_notes(send: Callable[[], tuple[JobRecord, list[str]]]) -> JobRecord:
    notes: list[str] = []
    try:
        job, notes = send()
    except CasemillError as error:
        notes = getattr(error, "__notes__", [])
        if isinstance(error, CodeNotAllowedError):
            here = "For a file of your own, `run` and `judge` also take --local"
            raise CodeNotAllowedError(f"{error}.\n  {here}") from error
        raise
    finally:
        for text in notes:
            note(text)
    return job
