"""The backend that goes straight to the database."""

from casemill.cli import last
from casemill.cli.files import Input, open_source
from casemill.cli.problems import choose_problem, solver_code
from casemill.options import JobOptions
from casemill.records import JobRecord
from casemill.service.jobs import Service
from casemill.service.submission import JobFiles


class LocalBackend(Service):
    def upload(self, problem: str, file: Input, options: JobOptions) -> JobRecord:
        solver = solver_code(problem, self.settings, options.language)
        with open_source(file, self.settings, raw=solver is not None) as source:
            chosen = None if solver else choose_problem(problem, self.settings, source)
            return self.submit_files(JobFiles(file=source, problem=chosen, solver=solver), options)

    def job(self, ref: str) -> JobRecord:
        return super().job(last.resolve(ref, self.settings))
