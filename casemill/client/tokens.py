"""The server's routes for tokens, named as casemill.service.tokens names them."""

from urllib.parse import quote

from casemill.client.connection import Connection, Parameters
from casemill.records import NewTokenRecord, TokenRecord


class TokenRoutes:
    """A change is tried once: its repeat would be refused, and a new token lost."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create(self, name: str, *, admin: bool) -> NewTokenRecord:
        parameters: Parameters = {"name": name, "admin": int(admin)}
        token: NewTokenRecord = self._connection.ask_once("POST", "/v1/tokens", parameters)
        return token

    def listed(self) -> list[TokenRecord]:
        return list(self._connection.every("/v1/tokens"))

    def revoke(self, name: str) -> None:
        # Dots too, or `..` would lead to another route.
        escaped = quote(name, safe="", errors="backslashreplace").replace(".", "%2E")
        self._connection.ask_once("DELETE", f"/v1/tokens/{escaped}")
