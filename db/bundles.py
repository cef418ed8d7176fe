"""Bundles: uploaded files, stored once under their digest. Their bytes mean nothing to the store.

A bundle stays for as long as a job or a published name uses it. Whoever is about to make it used
holds it first, so that it cannot be removed in between. Its `due_at` is in the future while it is
held, in the past once it may have lost its last user, and NULL otherwise.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from typing import NamedTuple, Protocol

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    bindparam,
    case,
    delete,
    exists,
    func,
    literal,
    select,
    text,
    tuple_,
    update,
)

from db.chunks import chunked
from db.database import Database
from db.errors import BundleGoneError, StoreError
from db.expressions import NOW
from db.schema import bundle_files, bundles, job_bundles, problems

# A hold that its process never ends runs out after this.
_HOLD_SECONDS = 3600
_BYTES_PER_STEP = 8 << 20
_PARTS_PER_STEP = 2000

_ADD_BUNDLE = text(
    "INSERT INTO bundles (digest, size, complete, holds) VALUES (:digest, :size, false, 0)"
    " ON CONFLICT DO NOTHING"
)
_ADD_PART = text(
    "INSERT INTO bundle_files (bundle, path, part, executable, data)"
    " VALUES (:bundle, :path, :part, :executable, :data) ON CONFLICT DO NOTHING"
)
_THIS = update(bundles).where(bundles.c.digest == bindparam("this"))
_TAKE_HOLD = _THIS.values(
    holds=case((bundles.c.due_at > NOW, bundles.c.holds + 1), else_=1), due_at=NOW + _HOLD_SECONDS
).returning(bundles.c.complete)
_END_HOLD = (
    _THIS.where(bundles.c.holds > 0)
    .values(
        holds=bundles.c.holds - 1, due_at=case((bundles.c.holds > 1, bundles.c.due_at), else_=0)
    )
    .returning(bundles.c.due_at)
)
_KEEP_IF_USED = _THIS.where(
    exists().where(job_bundles.c.bundle == bindparam("this"))
    | exists().where(problems.c.bundle == bindparam("this"))
).values(due_at=None, holds=0)
_SIZE = select(bundles.c.size).where(bundles.c.digest == bindparam("this"), bundles.c.complete)
_SIZE_OF_ROW = attrgetter("size")
_PART_KEY = bundle_files.c.path, bundle_files.c.part


class StorableFile(Protocol):
    @property
    def executable(self) -> bool: ...

    def chunks(self) -> Iterator[bytes]:
        """The same pieces for the same digest, since two processes may store it at once."""


class Storable(Protocol):
    @property
    def digest(self) -> str: ...

    @property
    def size(self) -> int: ...

    @property
    def files(self) -> Mapping[str, StorableFile]: ...


class FilePart(NamedTuple):
    path: str
    part: int
    executable: bool
    data: bytes


@contextmanager
def stored(database: Database, new: Iterable[Storable]) -> Iterator[None]:
    """Store those that are missing, and hold all. What nothing uses at the end is removed."""
    with ExitStack() as holds:
        for bundle in {each.digest: each for each in new}.values():
            if not holds.enter_context(_hold(database, bundle.digest, bundle.size)):
                _fill(database, bundle)
        yield


@contextmanager
def held(database: Database, digests: Iterable[str]) -> Iterator[None]:
    """Hold bundles that are already stored. Raises BundleGoneError."""
    with ExitStack() as holds:
        for digest in set(digests):
            if not holds.enter_context(_hold(database, digest, None)):
                raise BundleGoneError
        yield


def size_of(database: Database, digest: str) -> int:
    """Raises BundleGoneError."""
    with database.reading() as connection:
        size: int | None = connection.scalar(_SIZE, {"this": digest})
    if size is None:
        raise BundleGoneError
    return size


def file_sizes(database: Database, digest: str) -> dict[str, int]:
    """By path. Raises BundleGoneError."""
    sizes: Counter[str] = Counter()
    with database.reading() as connection:
        for path, _, size in _part_sizes(connection, [bundle_files.c.bundle == digest]):
            sizes[path] += size
    size_of(database, digest)
    return dict(sizes)


def read(
    database: Database, digest: str, path: str | None = None, parts: range | None = None
) -> Iterator[FilePart]:
    """Each file's parts in order, or only the `parts` of `path`. Raises BundleGoneError."""
    which = [bundle_files.c.bundle == digest]
    if path is not None:
        which.append(bundle_files.c.path == path)
    if parts is not None:
        which.append(bundle_files.c.part.between(parts.start, parts.stop - 1))
    size_of(database, digest)
    with database.reading() as connection:
        sizes = _part_sizes(connection, which)
    query = select(*(bundle_files.c[name] for name in FilePart._fields)).where(*which)
    for step in chunked(sizes, _PARTS_PER_STEP, _BYTES_PER_STEP, _SIZE_OF_ROW):
        with database.reading() as connection:
            rows = connection.execute(query.where(*_span(step)).order_by(*_PART_KEY)).all()
        if len(rows) != len(step):
            raise BundleGoneError
        yield from map(FilePart._make, rows)
    # Removal begins by marking it, so this proves that the listing was whole.
    size_of(database, digest)


def detach(connection: Connection, job: int) -> list[str]:
    """End a job's use of its bundles. Pass the result to `remove_unused` after the commit."""
    statement = delete(job_bundles).where(job_bundles.c.job == job)
    digests = sorted(connection.scalars(statement.returning(job_bundles.c.bundle)))
    for digest in digests:
        let_go(connection, digest)
    return digests


def let_go(connection: Connection, digest: str) -> None:
    """Record that a user of the bundle has gone, so that `sweep` finds it if nobody else does."""
    due = func.coalesce(bundles.c.due_at, 0)
    connection.execute(update(bundles).where(bundles.c.digest == digest).values(due_at=due))


def remove_unused(database: Database, digests: Iterable[str]) -> None:
    for digest in digests:
        while _removal_step(database, digest):
            pass


def sweep(database: Database) -> bool:
    """Do a little of the removal that dead processes left undone. True if there may be more."""
    with database.reading() as connection:
        digest = connection.scalar(select(bundles.c.digest).where(bundles.c.due_at < NOW).limit(1))
    if digest is not None:
        _removal_step(database, digest)
    return digest is not None


@contextmanager
def _hold(database: Database, digest: str, size: int | None) -> Iterator[bool]:
    """Gives whether the bundle is complete. With a `size`, a missing one is begun."""
    this = {"this": digest}
    with database.writing() as connection:
        while (complete := connection.scalar(_TAKE_HOLD, this)) is None:
            if size is None:
                raise BundleGoneError
            connection.execute(_ADD_BUNDLE, {"digest": digest, "size": size})
    try:
        yield complete
    finally:
        # The work inside has succeeded or failed by now, and the hold runs out by itself.
        with suppress(StoreError):
            with database.writing() as connection:
                # The first statement locks the row, so the second sees all of its users.
                is_due = connection.scalar(_END_HOLD, this) == 0
                is_unused = is_due and not connection.execute(_KEEP_IF_USED, this).rowcount
            if is_unused:
                remove_unused(database, [digest])


def _fill(database: Database, bundle: Storable) -> None:
    ours = update(bundles).where(bundles.c.digest == bundle.digest, bundles.c.due_at > NOW)
    renew = ours.values(due_at=NOW + _HOLD_SECONDS).returning(bundles.c.complete)
    for step in chunked(_parts(bundle), _PARTS_PER_STEP, _BYTES_PER_STEP, lambda p: len(p.data)):
        with database.writing(grows=True) as connection:
            if (complete := connection.scalar(renew)) is None:
                raise BundleGoneError
            if complete:
                return
            connection.execute(_ADD_PART, [{"bundle": bundle.digest, **p._asdict()} for p in step])
    with database.writing() as connection:
        if not connection.execute(ours.values(complete=True)).rowcount:
            raise BundleGoneError


def _parts(bundle: Storable) -> Iterator[FilePart]:
    for path, file in bundle.files.items():
        chunks = file.chunks()
        yield FilePart(path, 0, file.executable, next(chunks, b""))
        for number, chunk in enumerate(chunks, 1):
            yield FilePart(path, number, file.executable, chunk)


def _removal_step(database: Database, digest: str) -> bool:
    """Remove some of a bundle that nothing holds or uses. True if more is left."""
    this, parts = bundles.c.digest == digest, bundle_files.c.bundle == digest
    with database.writing() as connection:
        # The lock comes first, so that the next statement sees all that a holder has committed.
        unheld = select(bundles.c.digest).where(this, bundles.c.due_at < NOW).with_for_update()
        if connection.scalar(unheld) is None:
            return False
        if connection.execute(_KEEP_IF_USED, {"this": digest}).rowcount:
            return False
        connection.execute(update(bundles).where(this).values(complete=False))
        sizes = _part_sizes(connection, [parts], _PARTS_PER_STEP)
        if step := next(chunked(sizes, _PARTS_PER_STEP, _BYTES_PER_STEP, _SIZE_OF_ROW), None):
            connection.execute(delete(bundle_files).where(parts, *_span(step)))
            return True
        connection.execute(delete(bundles).where(this))
    database.release_space()
    return False


def _part_sizes(
    connection: Connection, which: Sequence[ColumnElement[bool]], limit: int | None = None
) -> Sequence[Row[str, int, int]]:
    query = select(*_PART_KEY, func.length(bundle_files.c.data).label("size")).where(*which)
    return connection.execute(query.order_by(*_PART_KEY).limit(limit)).all()


def _span(step: Sequence[Row[str, int, int]]) -> list[ColumnElement[bool]]:
    first, last = (tuple_(literal(row.path), literal(row.part)) for row in (step[0], step[-1]))
    return [tuple_(*_PART_KEY) >= first, tuple_(*_PART_KEY) <= last]
