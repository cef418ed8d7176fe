"""Storing new jobs, with the code and the tests that they bring: what all kinds have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from casemill.errors import UsageError
from casemill.service.callers import Caller
from casemill.service.requests import JobRequest, Note
from casemill.settings import Settings
from db import bundles
from db.attachments import Part
from db.database import Database
from db.uploads import NewJob
from solvers.batch import Batch
from solvers.errors import printable
from solvers.problem import Problem
from worker import submission
from worker.queues import queue_for
from worker.spec import CodeRef, Spec

if TYPE_CHECKING:
    from casemill_core.bundles import Bundle
    from casemill_core.execution.program import Program

NAME_LENGTH = 300


@dataclass
class Intake:
    """Serves the jobs of one command or HTTP request, so that what they share is stored once."""

    database: Database
    settings: Settings
    caller: Caller
    note: Note
    find_problem: Callable[[str], Problem]
    _new: dict[str, Bundle] = field(default_factory=dict)
    #: The bundles that its earlier jobs keep from removal.
    _in_use: set[str] = field(default_factory=set)

    def add(self, bundle: Bundle) -> str:
        """Have the bundle stored with the next job. Returns its digest."""
        self._new[bundle.digest] = bundle
        return bundle.digest

    def refs(self, request: JobRequest) -> dict[str, CodeRef]:
        """The request's code, by role. What is not local is added."""
        return {
            role: code_ref(code) if role in request.local else self._stored_ref(code)
            for role, code in request.code.items()
        }

    def store(
        self,
        request: JobRequest,
        spec: Spec,
        batches: Iterable[Batch],
        files: Iterable[Part] = (),
        *,
        name: str,
        grouped: bool,
        **columns: Any,
    ) -> str:
        """The job's id. `name` is its name unless the user gave one; `columns` go to NewJob."""
        options, key = spec.options, spec.options.idempotency_key
        # Unless its submitter knows better, a job with no input of its own is on secret tests.
        columns.setdefault("secret", request.problem is not None and "file" not in request.files)
        job = NewJob(
            kind=spec.kind,
            name=printable(options.name or name, NAME_LENGTH),
            spec=spec.to_data(),
            queue=None if request.private else queue_for(spec),
            time_limit=options.time_limit,
            memory_limit=options.memory_limit,
            idempotency_key=key and self.caller.own_key(key),
            owner=self.caller.name,
            batch=options.batch,
            webhook=options.webhook,
            bundles=spec.bundles,
            **columns,
        )
        needed, new, self._new = set(spec.bundles) - self._in_use, self._new, {}
        with (
            bundles.held(self.database, needed - new.keys()),
            bundles.stored(self.database, (new[digest] for digest in needed & new.keys())),
        ):
            job_id = submission.submit(self.database, job, batches, files, grouped=grouped)
        self._in_use |= needed
        return job_id

    def _stored_ref(self, code: Program) -> CodeRef:
        from casemill_core.bundles import Bundle
        from casemill_core.execution.program import SourceCode
        from casemill_core.problems.kattis.scripts import ScriptedCode

        if isinstance(code, SourceCode):
            bundle = Bundle.from_mapping(code.files, name=code.name)
        elif isinstance(code, ScriptedCode):
            bundle = code.bundle
        else:
            raise UsageError(f"{code.name} is a command; only source files travel to other workers")
        return replace(code_ref(code), bundle=self.add(bundle), needs=_script_languages(code))


def code_ref(code: Program) -> CodeRef:
    """Of a command, only the name of its program is kept: its arguments may be secrets."""
    language = getattr(code, "language", None)
    name = code.name if language else PurePath(code.name.split()[0]).name
    return CodeRef(printable(name, NAME_LENGTH), code.digest, language)


def languages_of(code: Program) -> set[str]:
    """What a sandbox needs to build and run it."""
    return {*code_ref(code).languages, *_script_languages(code)}


def _script_languages(code: Program) -> tuple[str, ...]:
    """Code with scripts of its own has no one language, and needs those of all its files."""
    from casemill_core.execution.languages import language_of

    files = () if getattr(code, "language", None) else getattr(code, "files", ())
    return tuple(sorted({each.name for each in map(language_of, files) if each}))
