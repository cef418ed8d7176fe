"""Where the job commands find jobs: in the database, or behind the server at CASEMILL_URL."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

from casemill.cli import last
from casemill.settings import Settings

if TYPE_CHECKING:
    from casemill.cli.files import Input
    from casemill.cli.orders import Order
    from casemill.client.tokens import TokenRoutes
    from casemill.records import (
        CaseFilter,
        CaseRecord,
        JobRecord,
        LanguageRecord,
        ProblemRecord,
        WorkerRecord,
    )
    from casemill.service.testbeds import Submission
    from casemill.service.tokens import NamedTokens
    from casemill_core.bundles import Bundle
    from casemill_core.execution.program import Program
    from casemill_core.options import Options


class Backend(Protocol):
    """Only `job` knows `last`. The other methods take the id that it gave."""

    settings: Settings

    @property
    def tokens(self) -> NamedTokens | TokenRoutes: ...

    def ping(self) -> None: ...

    def upload(
        self,
        order: Order,
        file: Input,
        options: Options,
        *,
        output: Input | None = None,
        expect: Input | None = None,
    ) -> JobRecord: ...

    def upload_judging(
        self,
        label: str,
        tests: Bundle | None,
        submissions: Sequence[Submission],
        judges: Mapping[str, Program],
        options: Options,
    ) -> list[JobRecord]:
        """Jobs for the shared workers, all or none. With no `tests`, `label` is published."""

    def report(self, ref: str) -> dict[str, Any]: ...

    def languages(self) -> list[LanguageRecord]: ...

    def job(self, ref: str) -> JobRecord: ...

    def jobs_with_ids(self, ids: Collection[str]) -> list[JobRecord]: ...

    def jobs(self, state: str | None = None) -> Iterator[JobRecord]: ...

    def cases(
        self, ref: str, state: CaseFilter | None = None, slowest: int | None = None
    ) -> Iterator[CaseRecord]: ...

    def output(self, ref: str, partial: bool = False) -> Iterator[bytes]: ...

    def case_input(self, ref: str, first: int, last: int) -> Iterator[bytes]: ...

    def cancel(self, ref: str) -> JobRecord: ...

    def retry(
        self, ref: str, time_limit: float | None = None, memory_limit: float | None = None
    ) -> JobRecord: ...

    def delete(self, ref: str) -> None: ...

    def workers(self) -> list[WorkerRecord]: ...

    def problems(self) -> list[ProblemRecord]: ...

    def publish(
        self, files: Bundle, name: str | None, label: str
    ) -> tuple[ProblemRecord, list[str]]: ...

    def unpublish(self, name: str) -> None: ...

    def close(self) -> None: ...


@contextmanager
def backend(
    settings: Settings | None = None, *, local: bool = False, ref: str | None = None
) -> Iterator[Backend]:
    """`local` is for work that needs files of this machine. `ref` is the job that is wanted."""
    settings = settings or Settings.from_env()
    if settings.server_url and (local or (ref and last.is_local(ref, settings))):
        settings = replace(settings, server_url=None)
    chosen: Backend
    if settings.server_url:
        from casemill.cli.remote import RemoteBackend

        chosen = RemoteBackend(settings)
    else:
        from casemill.cli.local import LocalBackend

        chosen = LocalBackend(settings)
    with closing(chosen):
        yield chosen
