"""Packed uploads are judged by their size once unpacked."""

import asyncio
import gzip
import threading

from starlette.requests import Request

from casemill.http.uploads import Uploads
from casemill.options import JobOptions
from casemill.service.jobs import Service
from casemill.settings import Settings
from tests.api.serving import SAMPLE


def request_with(body):
    async def receive():
        return {"type": "http.request", "body": body}

    return Request({"type": "http", "headers": []}, receive)


def test_small_gzips_of_large_files_do_not_hold_up_a_small_upload(monkeypatch):
    small = SAMPLE.read_bytes()
    packed = gzip.compress(small + b"\n" * (2 << 20))
    reading, may_end = threading.Semaphore(0), threading.Event()
    submit = Service.submit

    def slow_for_the_packed(service, problem, source, *more, **options):
        if source.name == "packed":
            reading.release()
            may_end.wait()
        return submit(service, problem, source, *more, **options)

    async def upload_all(uploads):
        def upload(name, body):
            return uploads.accept(request_with(body), "auto", name, JobOptions(), print)

        large = [asyncio.create_task(upload("packed", packed)) for _ in range(4)]
        try:
            for _ in large:
                assert await asyncio.to_thread(reading.acquire, timeout=60)
            return await asyncio.wait_for(upload("small", small), 60)
        finally:
            may_end.set()
            await asyncio.gather(*large)

    monkeypatch.setattr(Service, "submit", slow_for_the_packed)
    with Service(Settings.from_env()) as service:
        assert asyncio.run(upload_all(Uploads(service, 30)))["name"] == "small"
