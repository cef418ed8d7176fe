"""What `Client.eval` takes for its problems and samples, and how each goes into a form."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, cast

from casemill.client.arguments import File, add_file
from casemill.client.forms import JobForm
from casemill.errors import UsageError
from casemill.publishable import is_published_name

#: A file of records, or the records themselves.
Records: TypeAlias = "File | Iterable[Mapping[str, Any]]"


def add_records(form: JobForm, field: str, records: Records) -> None:
    if field == "problems" and isinstance(records, str) and is_published_name(records):
        form.parameters["problem"] = records
    elif isinstance(records, str | os.PathLike | bytes | bytearray) or hasattr(records, "read"):
        add_file(form, field, cast("File", records))
    else:
        spool = form.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (closed with the form)
        for number, record in enumerate(records, 1):
            if not isinstance(record, Mapping):
                raise UsageError(f"{field}: item {number} is not a dictionary")
            spool.write(json.dumps(dict(record), default=_plain).encode() + b"\n")
        spool.seek(0)
        form.add(field, field, spool)


def _plain(value: Any) -> object:
    """The rows of a data frame hold NumPy's arrays and numbers, and dates."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
