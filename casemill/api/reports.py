"""The route to the report of a check or a judging."""

from typing import Any

from fastapi import APIRouter

from casemill.api.jobs import JobId
from casemill.http import failures
from casemill.http.context import Server

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=failures.documented(422))


@router.get("/{id}/report", responses=failures.documented(404, 409))
def get_report(server: Server, ref: JobId) -> dict[str, Any]:
    """What `check --json` or `judge --json` prints for this job. 409 until it has ended."""
    return server.service.report(ref)
