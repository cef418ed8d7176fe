"""Where the job commands find jobs: in the database, or behind the server at CASEMILL_URL."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from casemill.cli import last
from casemill.settings import Settings

if TYPE_CHECKING:
    from casemill.cli.local import LocalBackend
    from casemill.cli.remote import RemoteBackend

#: They have the same methods.
Backend: TypeAlias = "LocalBackend | RemoteBackend"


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
