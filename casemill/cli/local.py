"""The backend that goes straight to the database."""

from casemill.cli import last
from casemill.cli.files import Input, open_source
from casemill.cli.problems import choose_problem
from casemill.options import JobOptions
from casemill.records import JobRecord
from casemill.service.jobs import Service


class LocalBackend(Service):
    def upload(self, problem: str, file: Input, options: JobOptions) -> JobRecord:
        with open_source(file, self.settings) as source:
            return self.submit(choose_problem(problem, self.settings, source), source, options)

    def job(self, ref: str) -> JobRecord:
        return super().job(last.resolve(ref, self.settings))
