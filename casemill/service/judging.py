"""Jobs of the kind `judge`: one for each program, with a case for each test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from casemill.errors import UsageError
from casemill.service.callers import Caller
from casemill.service.shipments import Shipment, code_ref
from casemill.service.testbeds import Submission, Testbed
from casemill.settings import Settings
from casemill_core.bundles import BundleLimits
from casemill_core.execution.program import Program
from casemill_core.file_tree import MAX_DEPTH, MAX_ENTRIES
from casemill_core.options import PROGRAM_SECONDS, Options
from db import jobs, removal
from db.database import Database
from db.errors import StoreError
from db.schema import Stage
from db.uploads import NewJob
from solvers.batch import Batch
from solvers.errors import printable
from solvers.limits import NO_LIMITS
from worker import submission
from worker.queues import queue_for
from worker.spec import CodeRef, Spec

_NAME_LENGTH = 300
_JOBS_PER_RENEWAL = 50


def submit(
    database: Database,
    settings: Settings,
    testbed: Testbed,
    submissions: Sequence[Submission],
    judges: Mapping[str, Program],
    options: Options,
    caller: Caller,
    *,
    private: bool,
) -> list[str]:
    """The jobs' ids. If one is refused, there are none.

    Code is stored with the jobs unless they are private and it is this user's own.
    """
    if options.idempotency_key is not None and len(submissions) > 1:
        raise UsageError("an idempotency key is for one job, so send one program with it")
    limits = BundleLimits(settings.max_bytes, MAX_ENTRIES, MAX_DEPTH)
    tests = testbed.upload or testbed.suite.bundle(limits)
    shipment = Shipment()

    def ref(code: Program, *, uploaded: bool = False) -> CodeRef:
        return code_ref(code) if private and not uploaded else shipment.ref(code)

    checker, interactor = judges.get("checker"), judges.get("interactor")
    own = [] if checker else testbed.validators
    spec = replace(
        _spec(testbed, options),
        tests=tests if isinstance(tests, str) else shipment.add(tests),
        checker=ref(checker) if checker else None,
        interactor=ref(interactor) if interactor else None,
        validators=tuple(ref(each, uploaded=testbed.upload is not None) for each in own) or None,
    )
    specs = [replace(spec, program=ref(each.code, uploaded=each.uploaded)) for each in submissions]
    batch = Batch.of(1, ((1, entry.to_bytes()) for entry in testbed.suite.entries))
    ids: list[str] = []
    with shipment.stored(database, spec.bundles):
        try:
            for given, each in zip(submissions, specs, strict=True):
                job = _job(testbed, given.name, each, caller, private=private)
                ids.append(submission.submit(database, job, [batch], grouped=True))
                # No worker knows of these jobs yet, so they could be taken for abandoned.
                if len(ids) % _JOBS_PER_RENEWAL == 0:
                    jobs.keep_private_alive(database, ids)
        except BaseException:
            with suppress(StoreError):
                for stored in jobs.with_ids(database, ids):
                    removal.delete(database, stored.key)
            raise
    return ids


def _spec(testbed: Testbed, options: Options) -> Spec:
    package = testbed.suite.package
    stated = package.metadata.limits if package else NO_LIMITS
    defaults = {
        "checker_style": "testlib",
        **testbed.rules,
        "tokens": True,
        "time_limit": stated.seconds or PROGRAM_SECONDS,
        "memory_limit": stated.memory_mb,
        "output_limit": package.metadata.output_mb if package else None,
    }
    chosen = replace(options, time_limit=options.test_seconds, file_time_limit=None)
    return Spec(
        kind="judge",
        options=chosen.with_defaults(defaults),
        problem=testbed.pack,
        format=testbed.format,
        package=package is not None,
    )


def _job(testbed: Testbed, name: str, spec: Spec, caller: Caller, *, private: bool) -> NewJob:
    options = spec.options
    builds = spec.validators or spec.problem or any(ref.language for ref in spec.code)
    assert spec.tests
    return NewJob(
        kind=spec.kind,
        name=printable(name, _NAME_LENGTH),
        problem=printable(testbed.name, _NAME_LENGTH),
        version=spec.tests,
        spec=spec.to_data(),
        queue=None if private else queue_for(spec),
        time_limit=options.time_limit,
        memory_limit=options.memory_limit,
        idempotency_key=options.idempotency_key and caller.own_key(options.idempotency_key),
        owner=caller.name,
        webhook=options.webhook,
        stages=[Stage.BUILD] * bool(builds) + [Stage.CASES, Stage.WHOLE],
        bundles=spec.bundles,
    )
