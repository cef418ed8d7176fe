"""Templates, static files, and errors as pages."""

import hashlib
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from casemill import __version__
from casemill.errors import CasemillError, NotFoundError
from casemill.http import failures
from casemill.records import ENDED_STATES
from casemill.service.callers import STRANGER
from casemill.units import duration, rate
from casemill.web.case_views import NOT_ACCEPTED
from casemill.web.listings import linked
from casemill_core.options import OPTIONS
from solvers.errors import printable
from solvers.plurals import counted

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATIC = {
    path.name: path.read_bytes()
    for path in sorted(Path(__file__).with_name("static").iterdir())
    if path.suffix in _MEDIA_TYPES
}
_STATIC_VERSION = hashlib.sha256(b"".join(_STATIC.values())).hexdigest()[:10]
_NAME_LENGTH = 100

router = APIRouter()


@router.get("/static/{name}")
async def static_file(name: str, v: str = "") -> Response:
    """Cached only under its version, which a script that imports another cannot name."""
    if name not in _STATIC:
        raise NotFoundError("there is nothing at this address")
    cached = {"Cache-Control": "max-age=31536000, immutable"} if v == _STATIC_VERSION else {}
    return Response(_STATIC[name], headers=cached, media_type=_MEDIA_TYPES[Path(name).suffix])


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    locked = request.app.state.shared.service.settings.token is not None
    caller = getattr(request.state, "caller", STRANGER)
    text = _templates.get_template(template).render(values, locked=locked, caller=caller)
    return HTMLResponse(text.encode(errors="backslashreplace"), status)


def refusal(request: Request, error: CasemillError) -> Response:
    if error.status == 401:
        query = request.scope["query_string"].decode(errors="replace")
        wanted = request.scope["path"] + (f"?{query}" if query else "")
        target = wanted if request.method == "GET" else "/"
        response = page(request, "login.html", 401, target=target, refused=False)
    else:
        title = HTTPStatus(error.status).phrase.capitalize()
        response = page(request, "error.html", error.status, title=title, message=str(error))
    response.headers.update(failures.headers_for(error))
    return response


def _ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    for size, unit in (86_400, "d"), (3600, "h"), (60, "min"), (1, "s"):
        if seconds >= max(size, 5):
            return f"{int(seconds // size)} {unit} ago"
    return "just now"


def _download_name(file: str, suffix: str) -> str:
    """`big-7.in` for the suffix `-7.in` and an input called `tests/big.in.gz`."""
    name = PurePosixPath(file.removesuffix(".gz")).stem.strip("<>. ")
    return (name[:_NAME_LENGTH] or "input") + suffix


def _shown(text: str, most: int = 20_000) -> str:
    """A program's text, with its lines kept and whatever else is invisible spelt out."""
    lines = "\n".join(map(printable, text[:most].expandtabs().split("\n")))
    return f"{lines}..." if len(text) > most else lines


def _link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    version=__version__,
    static=lambda name: f"/static/{name}?v={_STATIC_VERSION}",
    link=_link,
    options=OPTIONS,
    not_accepted=NOT_ACCEPTED,
)
_templates.filters.update(
    ago=_ago,
    download_name=_download_name,
    shown=_shown,
    linked=linked,
    duration=duration,
    rate=rate,
    counted=counted,
)
_templates.filters["number"] = "{:,}".format
_templates.filters["plain"] = "{:.10g}".format
_templates.tests["ended"] = lambda job: job["state"] in ENDED_STATES
