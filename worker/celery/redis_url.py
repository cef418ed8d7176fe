"""Reads the broker's URL, once. kombu's own parser splits at `;` and verifies no certificate."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

_SHAPE = "must read redis://:PASSWORD@HOST:PORT/0, with the password percent-encoded"


class RedisUrlError(ValueError):
    """The message follows the name of the setting, and never quotes the password."""


def _seconds(text: str) -> float:
    if not 0 < (seconds := float(text)) < math.inf:
        raise ValueError
    return seconds


def _whole(text: str) -> int:
    if (number := int(text)) < 0:
        raise ValueError
    return number


def _file(text: str) -> str:
    if not Path(text).exists():
        raise ValueError
    return text


def _choice(values: Mapping[str, object]) -> Callable[[str], object]:
    return lambda text: values[text.lower().removeprefix("cert_")]


_SECONDS = _seconds, "a number of seconds above 0"
_WHOLE = _whole, "a whole number"
_FILE = _file, "a path that exists"
_TEXT = str, "text"
_YES, _NO = ("true", "yes", "1"), ("false", "no", "0")
_FLAG = _choice({word: word in _YES for word in _YES + _NO}), "true or false"
_REQUIREMENTS = ("required", "optional", "none")
# Named as redis-py names them: how each value is read, and what it must be.
_OPTIONS: dict[str, tuple[Callable[[str], object], str]] = {
    **dict.fromkeys(("db", "health_check_interval", "max_connections"), _WHOLE),
    **dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _SECONDS),
    **dict.fromkeys(("socket_keepalive", "retry_on_timeout", "ssl_check_hostname"), _FLAG),
    **dict.fromkeys(("username", "password", "client_name", "ssl_password", "ssl_ciphers"), _TEXT),
    **dict.fromkeys(("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile"), _FILE),
    "protocol": (_choice({"2": 2, "3": 3}), "2 or 3"),
    "ssl_cert_reqs": (_choice({word: word for word in _REQUIREMENTS}), "required or none"),
}
# kombu's names for the same things.
_ALIASES = {"virtual_host": "db", "userid": "username", "connect_timeout": "socket_connect_timeout"}


@dataclass(frozen=True, slots=True)
class RedisUrl:
    #: For messages, so without the password.
    place: str
    #: Address, user, password and database, in a form that kombu and Flower read rightly.
    for_kombu: str = field(repr=False)
    #: Arguments for redis-py's connections. `tls` is empty unless the scheme is rediss.
    options: Mapping[str, object]
    tls: Mapping[str, object] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """Raises RedisUrlError."""
        try:
            parts = urlsplit(url)
            port = parts.port or 6379
        except ValueError:
            raise RedisUrlError(_SHAPE) from None
        # A raw / ? or # in the password leaves the rest of it outside the authority.
        spilled = "@" in parts.path + parts.query + parts.fragment and "@" not in parts.netloc
        if spilled or parts.fragment:
            raise RedisUrlError(_SHAPE)
        options = _options(parts.query)
        user = str(options.pop("username", unquote(parts.username or "")))
        password = str(options.pop("password", unquote(parts.password or "")))
        login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user or password else ""
        tls = _tls(parts, options)
        if parts.scheme in ("redis", "rediss"):
            host = parts.hostname or "localhost"
            address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            for_kombu = f"{parts.scheme}://{login}{address}/{_database(parts.path, options)}"
        elif parts.hostname or not parts.path:
            raise RedisUrlError("must read redis+socket:///PATH for a Unix socket")
        else:
            address = unquote(parts.path)
            database = options.pop("db", 0)
            for_kombu = f"redis+socket://{login}{quote(address)}?virtual_host={database}"
        return cls(f"Redis at {address}", for_kombu, options, tls)


def _options(query: str) -> dict[str, object]:
    options = {}
    for given, text in parse_qsl(query, keep_blank_values=True):
        if (name := _ALIASES.get(given, given)) not in _OPTIONS:
            # With no value, it may be the tail of a password that holds an &.
            which = f"the unknown option '{given}'" if text and "@" not in given else "a bad option"
            raise RedisUrlError(f"has {which}; it takes {', '.join(sorted(_OPTIONS))}")
        read, expected = _OPTIONS[name]
        try:
            options[name] = read(text)
        except (ValueError, KeyError, OSError):
            raise RedisUrlError(f"has a bad `{given}`, which must be {expected}") from None
    return options


def _database(path: str, options: dict[str, object]) -> object:
    """The database's number, which is taken out of `options`."""
    if not (in_path := path.strip("/")):
        return options.pop("db", 0)
    if not in_path.isdecimal():
        raise RedisUrlError(_SHAPE)
    if options.pop("db", int(in_path)) != int(in_path):
        raise RedisUrlError("names one database in its path and another in `db`")
    return int(in_path)


def _tls(parts: SplitResult, options: dict[str, object]) -> dict[str, object]:
    """The TLS arguments, which are taken out of `options`."""
    given = {name: options.pop(name) for name in list(options) if name.startswith("ssl_")}
    if parts.scheme != "rediss":
        if given:
            raise RedisUrlError(f"has `{next(iter(given))}`, so it must start with rediss://")
        return {}
    tls = {"ssl_cert_reqs": "required", "ssl_check_hostname": True, **given}
    return {**tls, "ssl_check_hostname": False} if tls["ssl_cert_reqs"] == "none" else tls
