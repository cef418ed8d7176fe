"""The backend that goes straight to the database."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from casemill.cli.problems import choose_problem
from casemill.error_mapping import raises_public_errors
from casemill.records import JobRecord
from casemill.service.intake import languages_of
from casemill.service.jobs import Service
from casemill.service.published_packs import PublishedPack
from casemill.service.requests import JobRequest, Note
from casemill.settings import Settings
from solvers.problem import Problem
from worker.stages import of_kind

if TYPE_CHECKING:
    from casemill.cli.own_workers import Needs
    from casemill_core.execution.program import Program
    from worker.supervisor import EmbeddedWorkers

# How often to look whether other processes have ended the jobs: with no own workers, and with.
_POLL_SECONDS = 0.03
_LONGEST_PAUSE_SECONDS = 0.5


@raises_public_errors
class LocalBackend(Service):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        #: Those that this command has started, which are told of each job that it submits.
        self.own_workers: EmbeddedWorkers | None = None
        self._chosen: dict[str, Problem] = {}

    def problem(self, name: str) -> Problem:
        """What the PROBLEM argument means, which may be a pack's folder."""
        if name not in self._chosen:
            self._chosen[name] = choose_problem(name, self.settings, published=self.published_pack)
        return self._chosen[name]

    def submit_all(self, requests: Iterable[JobRequest], note: Note) -> Iterator[str]:
        for job_id in super().submit_all(requests, note):
            # At once, since a private job that nobody serves is soon taken for abandoned.
            self.serve(job_id)
            yield job_id

    def serve(self, job_id: str) -> None:
        if self.own_workers:
            self.own_workers.serve([job_id])

    def jobs_once_ended(self, ids: Sequence[str], seconds: float) -> list[JobRecord]:
        deadline = time.monotonic() + seconds
        moving = list(ids)
        while moving and (left := deadline - time.monotonic()) > 0:
            # While one has not ended, there is no need to ask after the others.
            if not self.unfinished(moving[-1:]):
                unfinished = self.unfinished(moving[:-1])
                moving = [job_id for job_id in moving if job_id in unfinished]
            elif self.own_workers:
                self.own_workers.pause(min(left, _LONGEST_PAUSE_SECONDS))
            else:
                time.sleep(min(_POLL_SECONDS, left))
        return self.jobs_with_ids(ids)

    def needs(self, requests: Sequence[JobRequest]) -> Needs:
        """What this command's own workers need for these jobs, which are of one problem."""
        from casemill.cli.own_workers import Needs

        first, tests = requests[0], requests[0].tests
        problem: Problem | None = None
        languages: set[str] | None = None
        own: list[Program] = []
        if first.kind == "eval":
            from casemill_core.problems.datasets.runner import OwnSamples

            own.append(OwnSamples())
        elif tests:
            from casemill.service.judging import with_problems_code

            requests = [with_problems_code(request, tests) for request in requests]
            problem = tests.local_pack
            languages = set(tests.pack.languages) if tests.pack and tests.pack.bundle else None
        elif isinstance(first.problem, str) and first.problem != "auto":
            problem = self.problem(first.problem)
            if isinstance(problem, PublishedPack):
                languages, problem = set(problem.ref.languages), None
            elif any("expect" not in request.files for request in requests):
                problem.prepare()
        for request in requests:
            for role, code in request.code.items():
                if role in request.local:
                    own.append(code)
                else:
                    languages = (languages or set()) | languages_of(code)
        sandbox = None
        if languages is not None:
            from casemill.service.sandboxes import command_sandbox

            what = tests.name if tests else str(first.problem)
            sandbox = command_sandbox(self.settings, what, languages)
        # Loaded before the fork, or else each slot and then this process would load them in turn.
        of_kind(first.kind)
        if "solver" in first.code:
            import_module("casemill_core.formats.text_format")
        solvers = list(first.code.values()) if first.kind == "solve" else []
        return Needs([problem] if problem else [], own, sandbox, solvers)
