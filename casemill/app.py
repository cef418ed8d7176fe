"""Puts the API and the web page together as one application."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.routing import Match

from casemill import __version__
from casemill.api import fleet, jobs, publications, run_code, submissions, tokens
from casemill.errors import CasemillError
from casemill.http import failures
from casemill.http.context import Shared
from casemill.http.guard import Guard
from casemill.web.login import router as login_router
from casemill.web.pages import router as pages_router
from casemill.web.rendering import refusal
from casemill.web.rendering import router as static_router

_API_PATHS = ("/v1", "/run_code", "/metrics", "/openapi.json", "/healthz", "/readyz")
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")
_DESCRIPTION = (
    "Upload a multi-case contest file, follow its job, and fetch the judge output and each case's "
    "answer and time. Expect new fields and values in later releases."
)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        components = document["components"]
        components["schemas"]["Failure"] = TypeAdapter(failures.Failure).json_schema()
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}] if self.state.shared.service.settings.token else []
        return document


def create_app(shared: Shared) -> FastAPI:
    app = _App(
        title="casemill",
        version=__version__,
        description=_DESCRIPTION,
        # FastAPI's own viewers load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.shared = shared
    for routes in (submissions, jobs, fleet, publications, tokens, run_code):
        app.include_router(routes.router, responses=failures.documented(401, 403, 503, 507))
    app.include_router(fleet.probes)
    for router in (pages_router, login_router, static_router):
        app.include_router(router, include_in_schema=False)
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _leave_to_guard)
    app.add_middleware(Guard, shared.gate, _refuse)
    return app


async def _leave_to_guard(_request: Request, error: Exception) -> Response:
    raise failures.public(error) or error


def _refuse(request: Request, error: CasemillError) -> Response:
    for_api = request.scope["path"].startswith(_API_PATHS)
    response = failures.as_json(error) if for_api else refusal(request, error)
    if isinstance(error, failures.MethodError):
        response.headers["Allow"] = ", ".join(m for m in _METHODS if _is_routed(request, m))
    return response


def _is_routed(request: Request, method: str) -> bool:
    method = "GET" if method == "HEAD" else method
    scope = {"type": "http", "method": method, "path": request.scope["path"], "headers": []}
    return any(route.matches(dict(scope))[0] == Match.FULL for route in request.app.routes)
