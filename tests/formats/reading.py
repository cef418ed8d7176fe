"""Texts read with a format."""

import io

from solvers.source import Source


def batches_of(format, text, notes=None):
    data = text.encode() if isinstance(text, str) else text
    note = None if notes is None else notes.append
    return list(format.read(Source(io.BytesIO(data), "in", note=note, raw=format.raw)))


def cases_of(format, text):
    return [case for batch in batches_of(format, text) for case in batch]


def lines_of(format, text):
    return [line for batch in batches_of(format, text) for line in batch.lines]
