"""Named tokens: making, listing, revoking and recognising them."""

import hashlib
import re
import secrets
from collections.abc import Collection

from casemill.error_mapping import raises_public_errors
from casemill.errors import ConflictError, NotFoundError, UsageError
from casemill.records import NewTokenRecord, TokenRecord
from casemill.service.callers import Caller
from casemill.service.serializers import token_record
from db import tokens
from db.database import Database
from solvers.errors import printable

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")

# The prefix lets people and secret scanners recognise a token that has leaked.
_PREFIX = "cmt_"
_RANDOM_BYTES = 32


def hash_of(token: str) -> str | None:
    """None for a text that cannot be a named token. They are random, so need no slow hash."""
    return hashlib.sha256(token.encode()).hexdigest() if token.startswith(_PREFIX) else None


@raises_public_errors
class NamedTokens:
    def __init__(self, database: Database, caller: Caller) -> None:
        self._database = database
        self._caller = caller

    def create(self, name: str, *, admin: bool) -> NewTokenRecord:
        """The only time that the token itself can be seen."""
        self._caller.require_admin("create tokens")
        if not NAME.fullmatch(name):
            raise UsageError(
                f"'{printable(name, 70)}' cannot be a token's name: use up to 64 letters, digits "
                "and . _ @ -, and start with a letter or a digit"
            )
        token = _PREFIX + secrets.token_hex(_RANDOM_BYTES)
        stored = tokens.add(self._database, name, hash_of(token) or "", admin=admin)
        if stored is None:
            raise ConflictError(f"there is a token named {name} already; to replace it, revoke it")
        return {**token_record(stored), "token": token}

    def listed(self) -> list[TokenRecord]:
        self._caller.require_admin("list tokens")
        return list(map(token_record, tokens.by_name(self._database)))

    def revoke(self, name: str) -> None:
        """Its jobs stay, and belong to the next token of that name."""
        self._caller.require_admin("revoke tokens")
        if not (NAME.fullmatch(name) and tokens.remove(self._database, name)):
            raise NotFoundError(f"there is no token named '{printable(name, 70)}'")

    def holders(self, hashes: Collection[str]) -> list[Caller]:
        """Always from the database, so that a revoked token fails at once on every server."""
        found = tokens.with_hashes(self._database, hashes)
        return [Caller(token.name, token.admin, token.hash) for token in found]
