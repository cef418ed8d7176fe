"""The backend that goes straight to the database."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from casemill.cli import last
from casemill.cli.files import Input, open_source
from casemill.cli.orders import Order
from casemill.cli.problems import choose_problem, is_pack_folder
from casemill.errors import BadProblemError
from casemill.records import JobRecord
from casemill.service.jobs import Service
from casemill.service.submission import JobFiles
from casemill.settings import Settings
from casemill_core.options import Options
from solvers.errors import ProblemError
from solvers.problem import Problem
from solvers.source import Source

if TYPE_CHECKING:
    from casemill.service.testbeds import Submission
    from casemill_core.bundles import Bundle
    from casemill_core.execution.program import Program


class LocalBackend(Service):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._chosen: dict[str, Problem] = {}

    def chosen(self, word: str) -> Problem:
        """What the PROBLEM argument means, which may be a published pack. Not for `auto`."""
        if word not in self._chosen:
            self._chosen[word] = self._choose(word)
        return self._chosen[word]

    def upload(
        self,
        order: Order,
        file: Input,
        options: Options,
        *,
        output: Input | None = None,
        expect: Input | None = None,
    ) -> JobRecord:
        with ExitStack() as stack:

            def opened(file: Input, *, raw: bool = False) -> Source:
                return stack.enter_context(open_source(file, self.settings, raw=raw))

            source = opened(file, raw=order.problem is None)
            problem = None
            if order.problem == "auto":
                problem = choose_problem("auto", self.settings, source)
            elif order.problem is not None:
                problem = self.chosen(order.problem)
            files = JobFiles(
                file=source,
                problem=problem,
                solver=order.solver,
                program=order.program,
                checker=order.checker,
                expected=opened(expect) if expect else None,
                output=opened(output) if output else None,
                uploaded=order.uploaded,
                private=order.private,
            )
            return self.submit_files(files, options)

    def upload_judging(
        self,
        label: str,
        tests: Bundle | None,
        submissions: Sequence[Submission],
        judges: Mapping[str, Program],
        options: Options,
    ) -> list[JobRecord]:
        testbed = self.testbed(label, tests, has_checker=bool(judges))
        return self.submit_judging(testbed, submissions, judges, options)

    def job(self, ref: str) -> JobRecord:
        return super().job(last.resolve(ref, self.settings))

    def _choose(self, word: str) -> Problem:
        try:
            return choose_problem(word, self.settings, published=False)
        except (ProblemError, BadProblemError):
            if not is_pack_folder(word) and (pack := self.published_pack(word)):
                return pack
            raise
