"""HTTP to one server: the token, retries, and answers turned back into casemill's errors."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import IO, Any, TypeVar

import httpx
from socksio import SOCKSError

from casemill import __version__, errors, paging
from casemill.bearer import check_token
from casemill.client.proxies import proxy_for
from casemill.client.replay import Replay
from casemill.digest_header import DIGEST_HEADER, digest_field
from casemill.retrying import pause_after, with_retries

Value = TypeVar("Value")
Parameters = Mapping[str, str | float | None]
#: A file's raw bytes, or a form's files by field, each with its name.
Content = Replay | Mapping[str, tuple[str, IO[bytes]]]

_CONNECT_SECONDS = 5
_ERROR_WITH_CODE = {
    kind.code: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, errors.CasemillError)
}
# For answers that come from a proxy, or from a later release.
_ERROR_WITH_STATUS: dict[int, type[errors.CasemillError]] = {
    401: errors.UnauthorizedError,
    403: errors.ForbiddenError,
    413: errors.TooLargeError,
    **dict.fromkeys((408, 429, 502, 503, 504), errors.UnavailableError),
}


class Connection:
    """Safe to share between threads. Every request must be safe to repeat."""

    def __init__(self, url: str, token: str | None, timeout: float, retries: int) -> None:
        check_token(token)
        base = _parsed(url)
        #: For messages, so without a password.
        self.place = f"{base.scheme}://{base.netloc.decode()}{base.path.rstrip('/')}"
        self.retries = retries
        self._timeout = timeout
        headers = {"User-Agent": f"casemill/{__version__}"}
        if token is not None:
            headers["Authorization"] = f"Bearer {token}"
            # httpx would put a URL's user and password in the same header.
            base = base.copy_with(userinfo=b"")
        try:
            transport = httpx.HTTPTransport(
                proxy=proxy_for(base), limits=httpx.Limits(max_connections=None)
            )
        except OSError as error:
            raise errors.UsageError(
                f"cannot load the certificates of SSL_CERT_FILE or SSL_CERT_DIR: {error.strerror}"
            ) from error
        self._http = httpx.Client(base_url=base, headers=headers, transport=transport)

    def close(self) -> None:
        self._http.close()

    def retrying(self, attempt: Callable[[], Value], retries: int | None = None) -> Value:
        return with_retries(attempt, retries=self.retries if retries is None else retries)

    def ask(self, method: str, path: str, parameters: Parameters | None = None) -> Any:
        return self.retrying(lambda: self.ask_once(method, path, parameters))

    def every(
        self, path: str, parameters: Parameters | None = None, most: int | None = None
    ) -> Iterator[Any]:
        """The items of a list, fetched page by page."""

        def page(cursor: str | None, limit: int) -> Any:
            return self.ask("GET", path, {**(parameters or {}), "cursor": cursor, "limit": limit})

        return paging.every(page, most)

    def ask_once(
        self,
        method: str,
        path: str,
        parameters: Parameters | None = None,
        *,
        body: Content | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Any:
        """The answer's JSON, or None if it has no body."""
        with closing(self._open(method, path, parameters, body, headers, timeout)) as response:
            with self._reaching():
                response.read()
            try:
                return None if response.status_code == 204 else response.json()
            except ValueError:
                raise self._strange(response) from None

    def download(self, path: str, parameters: Parameters, *, stable: bool) -> Iterator[bytes]:
        """The body in pieces. A refusal is raised at once, not at the first piece.

        The pieces end without an error only if they have the length and the digest that the
        server announced. A `stable` text is taken up where it broke.
        """

        def start() -> httpx.Response:
            return self.retrying(lambda: self._open("GET", path, parameters))

        def pieces(response: httpx.Response) -> Iterator[bytes]:
            given = breaks = 0
            announced, received = response.headers.get(DIGEST_HEADER), hashlib.sha256()
            while True:
                seen = 0
                try:
                    with closing(response), self._reaching("lost the download from"):
                        for piece in response.iter_bytes():
                            seen += len(piece)
                            if seen > given:
                                fresh, given = piece[len(piece) - (seen - given) :], seen
                                received.update(fresh)
                                yield fresh
                    if announced == digest_field(received.digest()):
                        return
                    raise errors.UnavailableError(
                        f"the download from {self.place} was cut short or changed on its way: "
                        f"its {given:,} bytes do not match the server's digest. Fetch it again"
                    )
                except errors.UnavailableError as error:
                    if not stable or breaks >= self.retries:
                        raise
                    time.sleep(pause_after(breaks, error))
                breaks += 1
                response = start()

        return pieces(start())

    def _open(
        self,
        method: str,
        path: str,
        parameters: Parameters | None,
        body: Content | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> httpx.Response:
        seconds = timeout or self._timeout
        raw, form = (body, None) if isinstance(body, Replay) else (None, body)
        request = self._http.build_request(
            method,
            path,
            # A file's name need not be Unicode.
            params={
                name: str(value).encode(errors="backslashreplace").decode()
                for name, value in (parameters or {}).items()
                if value is not None
            },
            content=raw.pieces() if raw else None,
            files=form,
            headers={**(headers or {}), **(raw.headers() if raw else {})},
            timeout=httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
        )
        with self._reaching():
            response = self._http.send(request, stream=True)
            if response.is_success:
                return response
            with closing(response):
                response.read()
        error = self._refusal(response)
        if isinstance(error, errors.UnavailableError):
            with suppress(KeyError, ValueError):
                error.retry_after = int(response.headers["retry-after"])
        raise error

    @contextmanager
    def _reaching(self, failure: str = "cannot reach") -> Iterator[None]:
        try:
            yield
        except (httpx.RequestError, SOCKSError) as error:
            cause = str(error).rpartition("] ")[2] or type(error).__name__
            raise errors.UnavailableError(f"{failure} the server {self.place}: {cause}") from error

    def _refusal(self, response: httpx.Response) -> errors.CasemillError:
        try:
            failure = response.json()
            code, detail = str(failure["code"]), str(failure["detail"])
        except (ValueError, KeyError, TypeError):
            return self._strange(response)
        fallback = _ERROR_WITH_STATUS.get(response.status_code, errors.CasemillError)
        error = _ERROR_WITH_CODE.get(code, fallback)(detail)
        if isinstance(error, errors.BadInputError):
            error.line, error.case = failure.get("line"), failure.get("case")
        for note in failure.get("notes", ()):
            error.add_note(note)
        return error

    def _strange(self, response: httpx.Response) -> errors.CasemillError:
        answer = f"{self.place} answered {response.status_code} {response.reason_phrase}"
        if kind := _ERROR_WITH_STATUS.get(response.status_code):
            return kind(answer)
        return errors.UnavailableError(
            f"{answer}, but not as a casemill server does; check the URL"
        )


def _parsed(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        base = httpx.URL(url)
        # A password with a slash in it turns into a path.
        usable = base.scheme in ("http", "https") and base.host and "@" not in base.path
        if usable and not (base.query or base.fragment) and (base.port or 0) < 2**16:
            return base
    raise errors.UsageError("the server's URL must look like http://HOST:PORT")
