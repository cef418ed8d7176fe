"""What all requests of one server share, and how one request sees it."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Depends, Request

from casemill.http.access import Gate
from casemill.http.poller import Watcher
from casemill.http.run_waiter import RunWaiter
from casemill.http.uploads import Uploads
from casemill.service.jobs import Service


@dataclass(frozen=True, slots=True)
class Shared:
    service: Service
    watcher: Watcher
    uploads: Uploads
    gate: Gate
    runs: RunWaiter


# Asynchronous, because FastAPI would spend a thread on a plain function.
async def _for_caller(request: Request) -> Shared:
    shared: Shared = request.app.state.shared
    return replace(shared, service=shared.service.acting_for(request.state.caller))


#: A route's only way to the service, which then acts for whoever sent the request.
Server = Annotated[Shared, Depends(_for_caller)]
