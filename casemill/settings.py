"""Settings, from CASEMILL_* environment variables."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from casemill.errors import UsageError

Number = TypeVar("Number", int, float)

_REDIS_SCHEMES = ("redis://", "rediss://", "redis+socket://", "unix://")


@dataclass(frozen=True, slots=True)
class Settings:
    """URLs, the token and the secret stay out of `repr`, because they hold secrets."""

    chosen_home: Path | None = None
    chosen_database_url: str | None = field(default=None, repr=False)
    broker_url: str | None = field(default=None, repr=False)
    server_url: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    lease_seconds: float = 15.0
    max_bytes: int = 2 * 2**30
    max_queued_jobs: int = 1000
    packs_folder: Path | None = None
    allow_code: bool = False
    webhook_hosts: tuple[str, ...] = ()
    webhook_secret: str | None = field(default=None, repr=False)
    keep_seconds: float | None = None

    @classmethod
    def from_env(cls, env: Mapping[str, str] = os.environ) -> Settings:
        """An empty variable counts as unset."""
        defaults = cls()
        return cls(
            chosen_home=_folder(env, "CASEMILL_HOME"),
            chosen_database_url=env.get("CASEMILL_DATABASE_URL") or None,
            broker_url=_url(env, "CASEMILL_BROKER_URL", *_REDIS_SCHEMES),
            server_url=_url(env, "CASEMILL_URL", "http://", "https://"),
            token=env.get("CASEMILL_TOKEN") or None,
            lease_seconds=_positive(env, "CASEMILL_LEASE_SECONDS", defaults.lease_seconds),
            max_bytes=_positive(env, "CASEMILL_MAX_BYTES", defaults.max_bytes),
            max_queued_jobs=_positive(env, "CASEMILL_MAX_QUEUED_JOBS", defaults.max_queued_jobs),
            packs_folder=_folder(env, "CASEMILL_PROBLEMS"),
            allow_code=_switch(env, "CASEMILL_ALLOW_CODE"),
            webhook_hosts=_hosts(env, "CASEMILL_WEBHOOK_HOSTS"),
            webhook_secret=env.get("CASEMILL_WEBHOOK_SECRET") or None,
            keep_seconds=_age(env, "CASEMILL_KEEP"),
        )

    @property
    def home(self) -> Path:
        if self.chosen_home:
            return self.chosen_home
        from platformdirs import user_data_path

        return user_data_path("casemill", appauthor=False)

    @property
    def database_url(self) -> str:
        # Escaped, because a URL gives these two characters a meaning.
        path = str(self.home / "casemill.db").replace("%", "%25").replace("?", "%3F")
        return self.chosen_database_url or f"sqlite:///{path}"

    @property
    def has_database(self) -> bool:
        """For commands that would make none only to look into it."""
        return bool(self.chosen_database_url) or (self.home / "casemill.db").exists()


def _folder(env: Mapping[str, str], name: str) -> Path | None:
    return Path(env[name]).expanduser().absolute() if env.get(name) else None


def _url(env: Mapping[str, str], name: str, *schemes: str) -> str | None:
    url = env.get(name)
    if url and not url.startswith(schemes):
        raise UsageError(f"{name} must start with {' or '.join(schemes)}")
    return url or None


def _switch(env: Mapping[str, str], name: str) -> bool:
    word = env.get(name, "").lower()
    if word not in ("1", "true", "yes", "on", "", "0", "false", "no", "off"):
        raise UsageError(f"{name} must be 1 or 0, not {env[name]!r}")
    return word in ("1", "true", "yes", "on")


def _hosts(env: Mapping[str, str], name: str) -> tuple[str, ...]:
    if not env.get(name):
        return ()
    from worker.webhook_hosts import is_entry

    entries = tuple(filter(None, (entry.strip().lower() for entry in env[name].split(","))))
    for entry in entries:
        if not is_entry(entry):
            raise UsageError(f"{name} takes HOST or HOST:PORT values with commas, not {entry!r}")
    return entries


def _age(env: Mapping[str, str], name: str) -> float | None:
    if not env.get(name):
        return None
    from casemill.units import seconds_in

    if not (seconds := seconds_in(env[name])) or seconds == math.inf:
        raise UsageError(
            f"{name} must be a number above 0 and s, m, h, d or w, such as 30d, not {env[name]!r}"
        )
    return seconds


def _positive(env: Mapping[str, str], name: str, default: Number) -> Number:
    if not env.get(name):
        return default
    try:
        value = type(default)(env[name])
        if 0 < value < math.inf:
            return value
    except ValueError:
        pass
    kind = "whole number" if isinstance(default, int) else "number"
    raise UsageError(f"{name} must be a {kind} above 0, not {env[name]!r}")
