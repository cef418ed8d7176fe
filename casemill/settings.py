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
    """URLs and the token stay out of `repr`, because they hold secrets."""

    chosen_home: Path | None = None
    chosen_database_url: str | None = field(default=None, repr=False)
    broker_url: str | None = field(default=None, repr=False)
    server_url: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    lease_seconds: float = 15.0
    max_bytes: int = 2 * 2**30
    max_queued_jobs: int = 1000
    packs_folder: Path | None = None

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


def _folder(env: Mapping[str, str], name: str) -> Path | None:
    return Path(env[name]).expanduser().absolute() if env.get(name) else None


def _url(env: Mapping[str, str], name: str, *schemes: str) -> str | None:
    url = env.get(name)
    if url and not url.startswith(schemes):
        raise UsageError(f"{name} must start with {' or '.join(schemes)}")
    return url or None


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
