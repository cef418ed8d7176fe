import io

from casemill.service.requests import JobRequest, OpenFile
from casemill_core.options import Options


def request_for(problem, text, *, code=(), expect=None, **options):
    """A request to solve or check the input `text`."""
    given = {"file": ("<input>", text), "expect": ("expected", expect)}
    files = {
        field: OpenFile(label, io.BytesIO(data.encode() if isinstance(data, str) else data))
        for field, (label, data) in given.items()
        if data is not None
    }
    return JobRequest(problem=problem, files=files, code=dict(code), options=Options(**options))
