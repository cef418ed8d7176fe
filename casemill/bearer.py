"""What a bearer token may hold, for the server and its clients alike."""

import re

from casemill.errors import UsageError

_TOKEN = re.compile(r"[!-~]+")


def check_token(token: str | None) -> None:
    """HTTP libraries would refuse any other too, but quote it in their error."""
    if token is not None and not _TOKEN.fullmatch(token):
        raise UsageError(
            "the token (CASEMILL_TOKEN) may hold only ASCII letters, digits and punctuation; "
            "look for a space or a line end in it"
        )
