"""Trading a token for a cookie, and giving the cookie up."""

import re
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from casemill.http import access, bodies, sessions
from casemill.http.context import Server
from casemill.web.rendering import page

_FORM_BYTES = 16 << 10
_FORM_SECONDS = 10
# A path of this server, and nothing that a browser could take for another host.
_OWN_PATH = re.compile(r"/(?!/)[\w/?&=.-]*", re.ASCII)

router = APIRouter()


@router.get("/login")
async def login_page() -> Response:
    """Any page asks for the token when it needs it."""
    return RedirectResponse("/", 303)


@router.post("/login")
async def log_in(server: Server, request: Request) -> Response:
    body = b"".join([piece async for piece in bodies.pieces(request, _FORM_BYTES, _FORM_SECONDS)])
    form = {name: values[0] for name, values in parse_qs(body.decode(errors="replace")).items()}
    target = form["next"] if _OWN_PATH.fullmatch(form.get("next", "")) else "/"
    response = RedirectResponse(target, 303)
    if (token := server.service.settings.token) is None:
        return response
    if (caller := await server.gate.holder_of(form.get("token", "").strip(), request)) is None:
        return page(request, "login.html", 401, target=target, refused=True)
    cookies = {
        sessions.COOKIE: access.new_session(token, caller),
        sessions.ORIGIN_COOKIE: sessions.signed_origin(request.headers.get("origin", ""), token),
    }
    for name, value in cookies.items():
        response.set_cookie(
            name,
            value,
            max_age=access.SESSION_SECONDS,
            httponly=True,
            samesite="lax",
            # The browser knows of HTTPS even where a proxy ends it.
            secure=request.headers.get("origin", "").startswith("https://"),
        )
    return response


@router.post("/logout")
async def log_out() -> Response:
    response = RedirectResponse("/", 303)
    for name in (sessions.COOKIE, sessions.ORIGIN_COOKIE):
        response.delete_cookie(name, httponly=True)
    return response
