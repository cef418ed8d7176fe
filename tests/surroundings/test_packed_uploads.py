"""Packed uploads are judged by their size once unpacked."""

import gzip
from concurrent.futures import ThreadPoolExecutor

from tests.api.serving import SAMPLE, Server
from tests.support.commands import eventually

# Makes reading a file named `packed` last until the test lets it end.
SLOW_READING = """
import os, tempfile, time
from solvers.source import Source
chunks = Source.chunks
def slowly(source):
    if source.name == "packed":
        tempfile.mkdtemp(prefix="reading", dir=".")
        while not os.path.exists("gate"):
            time.sleep(0.05)
    return chunks(source)
Source.chunks = slowly
"""


def test_small_gzips_of_large_files_do_not_hold_up_a_small_upload(cli):
    small = SAMPLE.read_bytes()
    packed = gzip.compress(small + b"\n" * (2 << 20))
    (cli.folder / "sitecustomize.py").write_text(SLOW_READING)
    with (
        Server(cli, "--concurrency", 1, env={"PYTHONPATH": str(cli.folder)}) as server,
        ThreadPoolExecutor(4) as pool,
    ):
        large = [pool.submit(server.post, packed, filename="packed") for _ in range(4)]
        try:
            eventually(lambda: len([*cli.folder.glob("reading*")]) == 4, "all four to be read")
            assert server.post(small).status_code == 202
        finally:
            (cli.folder / "gate").touch()
        assert [upload.result().status_code for upload in large] == [202] * 4
