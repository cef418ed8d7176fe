"""The backend that goes through the server at CASEMILL_URL."""

from casemill.cli import last
from casemill.cli.files import Input
from casemill.cli.text import note
from casemill.client.connection import Connection
from casemill.client.routes import Routes
from casemill.errors import CasemillError
from casemill.options import JobOptions
from casemill.records import JobRecord
from casemill.settings import Settings

_SILENCE_SECONDS = 60
# Commands that wait do their own retrying, and say so. An upload has nobody else to do it.
_UPLOAD_RETRIES = 3


class RemoteBackend(Routes):
    def __init__(self, settings: Settings) -> None:
        url = settings.server_url or ""
        super().__init__(Connection(url, settings.token, _SILENCE_SECONDS, retries=0))
        self.settings = settings

    def ping(self) -> None:
        self.workers()

    def upload(self, problem: str, file: Input, options: JobOptions) -> JobRecord:
        notes: list[str] = []
        try:
            with file.open() as stream:
                job, notes = self.submit(problem, stream, file.name, options, _UPLOAD_RETRIES)
        except CasemillError as error:
            notes = getattr(error, "__notes__", [])
            raise
        finally:
            for text in notes:
                note(text)
        return job

    def job(self, ref: str) -> JobRecord:
        return super().job(last.resolve(ref, self.settings))
