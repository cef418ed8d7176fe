"""Who is asking the service, and so what they may see and do."""

from dataclasses import dataclass, field

from casemill.errors import ForbiddenError


@dataclass(frozen=True, slots=True)
class Caller:
    """`name` is a named token's, and becomes the owner of the jobs that it submits."""

    name: str | None
    admin: bool
    token_hash: str | None = field(default=None, repr=False)

    @property
    def sees_only(self) -> str | None:
        """The one owner whose jobs exist for this caller, or None if all jobs do."""
        return None if self.admin else self.name or ""

    def own_key(self, idempotency_key: str) -> str:
        """The key as it is stored. No key holds a line end, so two owners never share one."""
        return f"{self.name}\n{idempotency_key}" if self.name else idempotency_key

    def require_admin(self, action: str) -> None:
        if not self.admin:
            raise ForbiddenError(f"only an admin's token may {action}")


#: Whoever has the database, CASEMILL_TOKEN, or a server that asks for no token.
OPERATOR = Caller(None, admin=True)
#: Whoever asks for what needs no token. No job is theirs.
STRANGER = Caller(None, admin=False)
