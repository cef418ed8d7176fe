"""The interface that SQLite and PostgreSQL each implement."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from sqlalchemy import Connection, Engine

from db.errors import StoreError
from db.notifications import Channel


class DatabaseBackend(Protocol):
    """What SQLite and PostgreSQL do differently."""

    engine: Engine
    #: Where the database is, without its password.
    place: str

    def writing(self, *, durable: bool) -> AbstractContextManager[Connection]: ...

    def lock_schema(self, connection: Connection) -> None: ...

    def prepare_for_tables(self, connection: Connection) -> None:
        """Called under the schema lock, before the first tables are created."""

    def can_store(self, connection: Connection, text: str) -> bool: ...

    def make_durable(self, connection: Connection) -> None: ...

    def insert_cases(
        self,
        connection: Connection,
        shared: Mapping[str, int],
        names: Sequence[str],
        values: list[Any],
    ) -> None:
        """`values` is flat: the `names` of each case in turn, numbers first and the answer last."""

    def notify(self, channel: Channel) -> None: ...

    def listen(self, channel: Channel) -> Iterator[None]:
        """Yields at each notification. Ends where none can be received."""

    def end_stalled_sessions(self) -> None: ...

    def require_room(self, connection: Connection) -> None:
        """Before a write that grows the database. Raises DiskFullError while deleting can work."""

    def make_room(self) -> None:
        """After a DiskFullError: give up whatever space was held back."""

    def release_space(self) -> None: ...

    def explain(self, error: BaseException) -> StoreError | None: ...
