"""The routes under /v1/tokens, for admins."""

from typing import Annotated

from fastapi import APIRouter, Query

from casemill.api.fleet import Limit, page_of
from casemill.api.jobs import Cursor
from casemill.http import failures
from casemill.http.context import Server
from casemill.records import NewTokenRecord, Page, TokenRecord
from casemill.service.tokens import NAME

router = APIRouter(prefix="/v1/tokens", tags=["tokens"], responses=failures.documented(422))


@router.post("", status_code=201, responses=failures.documented(409))
def create_token(
    server: Server,
    name: Annotated[str, Query(json_schema_extra={"pattern": f"^{NAME.pattern}$"})],
    admin: bool = False,
) -> NewTokenRecord:
    """The answer is the only place where the token itself is ever shown."""
    return server.service.tokens.create(name, admin=admin)


@router.get("")
def list_tokens(server: Server, limit: Limit = 1000, cursor: Cursor = None) -> Page[TokenRecord]:
    """By name."""
    return page_of(server.service.tokens.listed(), cursor, limit)


@router.delete("/{name}", status_code=204, responses=failures.documented(404))
def revoke_token(server: Server, name: str) -> None:
    """It stops working at once, in signed-in browsers too. Its jobs stay."""
    server.service.tokens.revoke(name)
