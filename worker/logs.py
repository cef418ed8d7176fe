"""Log lines that carry job and case, as text or as JSON."""

import json
import logging
import os
import re
import time
from datetime import UTC, datetime

from solvers.errors import printable
from worker.events import Claimed

log = logging.getLogger("casemill")

_FIELDS = ("job", "stage", "case", "last_case", "task_id")
_PASSWORD = re.compile(r"(?<=://)([^:/@\s]*):\S+@|(?<=password=)[^&\s]+")
_REPEAT_SECONDS = 30


def place(claimed: Claimed, cases: int | None = None) -> dict[str, object]:
    """The `extra` of a line about a task, or about its first `cases` cases."""
    first = claimed.lease.first_case
    if not first:
        return {"job": claimed.job.id, "stage": claimed.lease.stage, "task_id": claimed.celery_id}
    last = first + (cases or claimed.lease.size) - 1
    fields = {"job": claimed.job.id, "case": first, "task_id": claimed.celery_id}
    return {**fields, "last_case": last} if last > first else dict(fields)


def configure(*, as_json: bool = False, quiet: bool = False) -> None:
    """Log to standard error. CASEMILL_DEBUG overrides `quiet`, and adds tracebacks."""
    debug = bool(os.environ.get("CASEMILL_DEBUG"))
    handler = logging.NullHandler() if quiet and not debug else logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=as_json, tracebacks=debug))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # The pool's logger passes nothing on, so with no handler its lines would be printed raw.
    pool_log = logging.getLogger("multiprocessing")
    pool_log.handlers, pool_log.propagate = [handler], False
    logging.captureWarnings(capture=True)
    log.setLevel(logging.ERROR if quiet and not debug else logging.INFO)


class Outage:
    """Logs a lasting failure now and then, instead of at every try."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._logged_at: float | None = None

    def goes_on(self, error: BaseException) -> None:
        if self._logged_at is None or time.monotonic() - self._logged_at > _REPEAT_SECONDS:
            self._logged_at = time.monotonic()
            log.warning("%s is paused, and is tried again", self._what, exc_info=error)

    def is_over(self) -> None:
        if self._logged_at is not None:
            self._logged_at = None
            log.info("%s works again", self._what)


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool, tracebacks: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._tracebacks = tracebacks

    def format(self, record: logging.LogRecord) -> str:
        message, trace = record.getMessage(), ""
        if record.exc_info and record.exc_info[1] is not None:
            message += f": {str(record.exc_info[1]) or type(record.exc_info[1]).__name__}"
            trace = f"\n{self.formatException(record.exc_info)}" if self._tracebacks else ""
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        when, level = when.replace("+00:00", "Z"), record.levelname.lower()
        fields = {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
        if self._as_json:
            line = {"time": when, "level": level, "logger": record.name, **fields}
            return json.dumps({**line, "message": _masked(message + trace)})
        where = "".join(f"{name}={value} " for name, value in fields.items())
        return _masked(f"{when} {level:<7} {where}{printable(message)}{trace}")


def _masked(text: str) -> str:
    return _PASSWORD.sub(lambda match: "***" if match[1] is None else f"{match[1]}:***@", text)
