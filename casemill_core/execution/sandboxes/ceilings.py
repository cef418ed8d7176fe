"""The operator's bounds on sandboxed code, which hold whatever a job asks for."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from casemill_core.execution.sandbox import Run
from solvers.errors import ProblemError
from solvers.limits import Limits

# Waiting for a core is not held against code, but it may not go on for ever.
_WALL_FACTOR, _WALL_GRACE_SECONDS = 10, 60


@dataclass(frozen=True, slots=True, kw_only=True)
class Ceilings:
    """Each is for one run. `processes` counts threads too. `user` is whom root runs code as.

    `python` names an environment whose interpreter and libraries code gets.
    """

    seconds: float = 300.0
    build_seconds: float = 120.0
    memory_mb: int = 2048
    processes: int = 256
    output_mb: int = 256
    disk_mb: int = 256
    user: str = "nobody"
    python: str = ""

    @classmethod
    def from_env(cls, env: Mapping[str, str] = os.environ) -> Ceilings:
        """Read CASEMILL_SANDBOX_SECONDS and so on. Raises ProblemError."""
        chosen: dict[str, Any] = {}
        for field in fields(cls):
            name = f"CASEMILL_SANDBOX_{field.name.upper()}"
            if text := env.get(name):
                kind = type(field.default)
                chosen[field.name] = text if kind is str else _positive(name, text, kind is int)
        return cls(**chosen)

    def applied_to(self, request: Run) -> Run:
        longest = self.build_seconds if request.builds else self.seconds
        seconds = min(request.limits.seconds or math.inf, longest)
        return replace(
            request,
            limits=Limits(seconds, min(request.limits.memory_mb or math.inf, self.memory_mb)),
            longest_seconds=_WALL_FACTOR * (request.wall_seconds or seconds) + _WALL_GRACE_SECONDS,
            max_output=min(request.max_output, self.output_mb << 20),
        )


def _positive(name: str, text: str, whole: bool) -> float:
    try:
        if 0 < (value := int(text) if whole else float(text)) < 2**31 - 1:
            return value
    except ValueError:
        pass
    kind = "whole number" if whole else "number"
    raise ProblemError(f"{name} must be a {kind} above 0 and below two billion, not {text!r}")
