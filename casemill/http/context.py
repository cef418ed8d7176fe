"""What all requests of one server share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from casemill.http.poller import Watcher
from casemill.http.uploads import Uploads
from casemill.service.jobs import Service


@dataclass(frozen=True, slots=True)
class Shared:
    service: Service
    watcher: Watcher
    uploads: Uploads


# Asynchronous, because FastAPI would spend a thread on a plain function.
async def _of_app(request: Request) -> Shared:
    shared: Shared = request.app.state.shared
    return shared


Server = Annotated[Shared, Depends(_of_app)]
