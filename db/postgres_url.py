"""Reads a PostgreSQL URL as libpq, SQLAlchemy, JDBC and Prisma write it."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from psycopg.pq import Conninfo
from sqlalchemy import URL, exc, make_url

from db.errors import BadUrlError

_SHAPE = "postgresql://USER:PASSWORD@HOST:PORT/NAME, with the password percent-encoded"
_AUTHORITY = re.compile(r"(?P<start>[^:]+://(?:[^:/@]*(?::[^@]*)?@)?)(?P<hosts>[^/?]*)(?P<rest>.*)")
_HOST = re.compile(r"(?:\[(?P<six>[^\]]+)\]|(?P<name>[^:\[\]]*))(?::(?P<port>[0-9]{1,5}))?")
_SCHEMA_OPTIONS = ("schema", "currentSchema", "search_path")
# These tune the connection pools of other clients, and change nothing that casemill does.
_IGNORED_OPTIONS = ("pgbouncer", "connection_limit", "pool_timeout", "prepare_threshold")
# Without these, a server that vanishes is waited for until the kernel gives up, hours later.
_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}


@dataclass(frozen=True, slots=True)
class PostgresUrl:
    #: For SQLAlchemy, with only those options that libpq knows.
    url: URL
    #: The schema that holds the tables, or None for the role's own search path.
    schema: str | None
    #: For messages, so without the password and the options.
    place: str

    @classmethod
    def parse(cls, address: str) -> "PostgresUrl":
        """Raises BadUrlError, whose message never quotes the URL."""
        parts = _AUTHORITY.fullmatch(address)
        if parts is None:
            raise BadUrlError(f"expected {_SHAPE}")
        if "@" in parts["hosts"] + parts["rest"].partition("?")[0]:
            raise BadUrlError("write an @ in the password as %40")
        try:
            # SQLAlchemy cannot read a list of hosts, so they go into the options.
            url = make_url(parts["start"] + parts["rest"])
        except (exc.ArgumentError, ValueError):
            raise BadUrlError(f"expected {_SHAPE}") from None
        options = {**_TIMEOUTS, **_host_options(parts["hosts"]), **url.query}
        if isinstance(host := options.get("host", ""), tuple) or "," in host:
            options.setdefault("target_session_attrs", "read-write")
        schemas = [options.pop(name) for name in _SCHEMA_OPTIONS if name in options]
        if len(schemas) > 1 or any(isinstance(each, tuple) or "," in each for each in schemas):
            raise BadUrlError("name one schema, as in ?schema=NAME")
        for name in _IGNORED_OPTIONS:
            options.pop(name, None)
        known = {option.keyword.decode() for option in Conninfo.get_defaults()}
        if unknown := sorted(options.keys() - known):
            raise BadUrlError(
                f"the option '{unknown[0]}' is unknown. It takes libpq's options, and `schema`"
            )
        user = f"{url.username}{':***' if url.password else ''}@" if url.username else ""
        return cls(
            url.set(drivername="postgresql+psycopg", query=options),
            str(schemas[0]) if schemas else None,
            f"{url.drivername}://{user}{parts['hosts']}/{url.database or ''}",
        )


def _host_options(hosts: str) -> dict[str, str]:
    """libpq's `host` and `port` for HOST:PORT,HOST:PORT. A socket's folder is percent-encoded."""
    names, ports = [], []
    for each in hosts.split(","):
        host = _HOST.fullmatch(each)
        if host is None or not 0 < int(host["port"] or 1) < 2**16:
            raise BadUrlError(f"expected {_SHAPE}")
        names.append(unquote(host["six"] or host["name"]))
        ports.append(host["port"] or "")
    lists = {"host": names, "port": ports}
    return {option: ",".join(values) for option, values in lists.items() if any(values)}
