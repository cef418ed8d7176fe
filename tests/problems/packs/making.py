"""Packs written on the spot."""

import io
import json

from casemill_core.problems.packs.pack import Pack
from solvers.source import Source


def write_pack(folder, files=None, **keys):
    folder.mkdir(parents=True, exist_ok=True)
    keys = {"name": "mine", "cases": "count", "layout": "n", **keys}
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None]
    (folder / "problem.toml").write_text("".join(lines))
    for name, text in (files or {}).items():
        (folder / name).write_text(text)
    return folder


def make_pack(folder, files=None, **keys):
    return Pack(write_pack(folder, files, **keys))


def source_of(text, notes=None, piece=None):
    """With `piece`, the text arrives in chunks of that many bytes."""
    data = text.encode() if isinstance(text, str) else text
    source = Source(io.BytesIO(data), "in", note=None if notes is None else notes.append)
    if piece:
        plain = b"".join(source.chunks())
        source.chunks = lambda: (plain[at : at + piece] for at in range(0, len(plain), piece))
    return source


def split(pack, text, **options):
    batches = list(pack.read(source_of(text, **options)))
    return [
        (line, case.decode())
        for batch in batches
        for line, case in zip(batch.lines, batch, strict=True)
    ]


def judge_output(pack, text):
    batches = pack.read(source_of(text))
    return "".join(pack.join(pack.solve_batch(batch).answers, batch.first) for batch in batches)
