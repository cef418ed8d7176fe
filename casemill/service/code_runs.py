"""Single runs of a program, each a transient job that its request waits for and takes away."""

import json
import math
import re
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

from casemill.error_mapping import raises_public_errors
from casemill.service.callers import Caller
from db import transient, workers
from db.attachments import Attachment, parts_of
from db.database import Database
from db.notifications import Channel
from db.schema import TRANSIENT_KIND, Stage
from db.transient import Ending
from db.uploads import NewJob, Upload
from worker.queues import SHARED, code_queue

_LANGUAGE = re.compile(r"[\w+#.-]{1,64}", re.ASCII)
_LOOK_SECONDS = 1


@raises_public_errors
class CodeRuns:
    def __init__(self, database: Database) -> None:
        self._database = database
        #: When a live worker was last seen to have each language.
        self._served_at: dict[str, float] = {}

    def submit(self, request: Mapping[str, Any], caller: Caller) -> str | None:
        """The job's id, or None if workers are alive and none has the language in a sandbox.

        `request` is as worker.stages.run_code reads it.
        """
        if not self._may_be_served(language := request["language"]):
            return None
        job = NewJob(
            kind=TRANSIENT_KIND,
            name=language,
            problem="",
            version="",
            spec={"kind": TRANSIENT_KIND, "options": {}},
            queue=code_queue(SHARED, [language]),
            time_limit=None,
            memory_limit=None,
            idempotency_key=None,
            stages=[Stage.WHOLE],
            owner=caller.name,
        )
        upload = Upload(self._database, job)
        upload.accept(list(parts_of(Attachment.INPUT, [json.dumps(request).encode()])))
        return upload.id

    def take(
        self, ids: Collection[str], late: Collection[str], expired: Collection[str]
    ) -> dict[str, Ending]:
        """See db.transient."""
        return transient.take(self._database, ids, late, expired)

    def on_any_end(self, callback: Callable[[], object]) -> None:
        self._database.listen(Channel.JOB_ENDED, callback)

    def _may_be_served(self, language: str) -> bool:
        if not _LANGUAGE.fullmatch(language):
            return False
        if time.monotonic() - self._served_at.get(language, -math.inf) < _LOOK_SECONDS:
            return True
        alive = workers.alive(self._database)
        served = {name for each in alive if each.sandbox for name in each.languages}
        self._served_at = dict.fromkeys(served, time.monotonic())
        return not alive or language in served
