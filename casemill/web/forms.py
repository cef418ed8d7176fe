"""What the form offers, and how it is filled in for a second attempt."""

from contextlib import suppress

from casemill.errors import NotFoundError
from casemill.records import JobRecord
from casemill.service.jobs import Service
from casemill.service.second_attempts import StoredFile, Submission
from casemill.web.case_views import head
from casemill_core.execution.languages import languages
from casemill_core.options import OPTIONS, PROGRAM_SECONDS
from solvers.builtin import builtin, builtin_names

_TEXT_BYTES = 256 << 10
# Any other option of `Options` that a request may carry has a field.
_FOR_SCRIPTS = ("name", "idempotency_key", "webhook", "batch", "language", "time_margin")
_OPTIONS = [n for n, each in OPTIONS.items() if "http" in each.doors and n not in _FOR_SCRIPTS]
_SLOT_OF = {"file": "input", "expect": "expected", "program": "solution"}


def form(service: Service, earlier: str | None) -> dict[str, object]:
    """With no worker to ask, it offers every language. `earlier` is a job to start from."""
    known, allows_code = languages().values(), service.settings.allow_code
    live = service.languages() if allows_code else []
    filled = None
    # Back may lead here after the job was deleted, or when another has signed in.
    with suppress(NotFoundError):
        filled = earlier and _filled(service.job(earlier), service.as_sent(earlier))
    return {
        "allows_code": allows_code,
        "has_sandbox": bool(live),
        "languages": live or list(known),
        "endings": sorted({ending for language in known for ending in language.endings}),
        "problems": service.problems(),
        "samples": {name: builtin(name).sample().decode() for name in builtin_names()},
        "options": _OPTIONS,
        "max_bytes": service.settings.max_bytes,
        "program_seconds": PROGRAM_SECONDS,
        "filled": filled,
    }


def _filled(job: JobRecord, sent: Submission) -> dict[str, object]:
    """The `values` of controls and the `files` of slots, as submit.js takes them."""
    slots = _SLOT_OF | {"solver": "solution" if job["kind"] == "solve" else "reference"}
    files = {
        (slot := slots.get(field, field)): _file(slot, file, f"/jobs/{job['id']}/files/{field}")
        for field, file in sent.files.items()
    }
    values = {**sent.options, "problem": sent.problem or "auto"}
    if sent.solution:
        values["language"] = sent.solution.language or ""
    if job["kind"] == "judge":
        values.pop("tokens", None)  # Every judging has it, unasked.
        if not sent.problem:
            files["input"] = {"name": job["problem"], "testsOf": job["id"]}
    return {"job": job["id"], "values": values, "files": files}


def _file(slot: str, file: StoredFile, url: str) -> dict[str, str]:
    """A solution, and whatever was pasted, comes as text if nothing is lost by that."""
    if slot == "solution" or file.name.startswith("pasted."):
        start = head(file.read(), _TEXT_BYTES + 1)
        with suppress(UnicodeDecodeError):
            if len(start) <= _TEXT_BYTES and b"\0" not in start:
                return {"name": file.name, "text": start.decode("utf-8-sig")}
    return {"name": file.name, "url": url}
