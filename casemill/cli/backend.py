"""Where the job commands find jobs: in the database, or behind the server at CASEMILL_URL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

from casemill.cli import last
from casemill.settings import Settings

if TYPE_CHECKING:
    from casemill.client.tokens import TokenRoutes
    from casemill.records import (
        CaseFilter,
        CaseRecord,
        JobRecord,
        LanguageRecord,
        ProblemRecord,
        StandingRecord,
        WorkerRecord,
    )
    from casemill.service.requests import JobRequest, Note
    from casemill.service.tokens import NamedTokens
    from casemill_core.bundles import Bundle
    from casemill_core.execution.program import SourceCode
    from casemill_core.options import Options
    from worker.supervisor import EmbeddedWorkers


class Backend(Protocol):
    """Only `job` knows `last`. The other methods take the id that it gave."""

    settings: Settings
    #: Those that this command has started, which are told of each job that it submits.
    own_workers: EmbeddedWorkers | None

    @property
    def tokens(self) -> NamedTokens | TokenRoutes: ...

    def ping(self) -> None: ...

    def submit_all(self, requests: Iterable[JobRequest], note: Note) -> Iterator[str]:
        """The id of each job, as soon as it is stored."""

    def report(self, ref: str) -> dict[str, Any]: ...

    def languages(self) -> list[LanguageRecord]: ...

    def job(self, ref: str) -> JobRecord: ...

    def jobs_once_ended(self, ids: Sequence[str], seconds: float) -> list[JobRecord]: ...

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
        self,
        files: Bundle,
        name: str | None,
        label: str,
        options: Options,
        judges: Mapping[str, SourceCode],
        *,
        open_tests: bool,
    ) -> tuple[ProblemRecord, list[str]]: ...

    def unpublish(self, name: str) -> None: ...

    def standings(self, name: str, *, best: bool) -> list[StandingRecord]: ...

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
