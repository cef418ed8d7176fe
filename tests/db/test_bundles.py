import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from casemill_core.bundles import CHUNK_BYTES, Bundle
from casemill_core.errors import FileError
from db import bundles, problems, removal, schema
from db.errors import BundleGoneError
from tests.db.steps import add_job

FILES = {"big": random.Random(1).randbytes(3 * CHUNK_BYTES), "Empty": b"", "a/é": b"\0"}
BUNDLE = Bundle.from_mapping(FILES)
OTHER = Bundle.from_mapping({"b": b"2"})


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr(bundles, "_BYTES_PER_STEP", CHUNK_BYTES)


def stored_bytes(database):
    with database.reading() as connection:
        return connection.scalar(select(func.sum(func.length(schema.bundle_files.c.data)))) or 0


def contents(database, bundle):
    files = {}
    for part in bundles.read(database, bundle.digest):
        files[part.path] = files.get(part.path, b"") + part.data
    return files


def job_with(database, bundle):
    with bundles.stored(database, [bundle]):
        return add_job(database, 1, 1, bundles=[bundle.digest])


def test_a_bundle_is_stored_once_and_goes_with_its_last_job(database):
    first, second = job_with(database, BUNDLE), job_with(database, BUNDLE)
    assert stored_bytes(database) == BUNDLE.size
    removal.delete(database, first.key)
    assert contents(database, BUNDLE) == FILES
    removal.delete(database, second.key)
    assert stored_bytes(database) == 0
    with pytest.raises(BundleGoneError):
        contents(database, BUNDLE)
    with pytest.raises(BundleGoneError), bundles.held(database, [BUNDLE.digest]):
        pass


def test_a_held_bundle_outlives_its_last_job_but_not_its_holder(database):
    job = job_with(database, BUNDLE)
    with bundles.held(database, [BUNDLE.digest]):
        with bundles.stored(database, [BUNDLE]):
            removal.delete(database, job.key)
        assert not removal.sweep(database)
        assert contents(database, BUNDLE) == FILES
    assert stored_bytes(database) == 0


def test_the_hold_of_a_dead_process_runs_out(database):
    abandoned = bundles.stored(database, [BUNDLE])
    abandoned.__enter__()
    job_with(database, OTHER)
    with database.writing() as connection:
        connection.execute(update(schema.bundles).values(due_at=0))
    while removal.sweep(database):
        pass
    assert stored_bytes(database) == OTHER.size


def test_a_half_removed_bundle_is_never_read_and_can_be_stored_again(database):
    reader = bundles.read(database, BUNDLE.digest)
    abandoned = bundles.stored(database, [BUNDLE])
    abandoned.__enter__()
    next(reader)
    with database.writing() as connection:
        connection.execute(update(schema.bundles).values(due_at=0))
    assert bundles.sweep(database)
    assert 0 < stored_bytes(database) < BUNDLE.size
    with pytest.raises(BundleGoneError):
        list(reader)
    job_with(database, BUNDLE)
    assert contents(database, BUNDLE) == FILES


def test_a_file_that_changes_while_it_is_stored_leaves_nothing(database, tmp_path):
    (tmp_path / "big").write_bytes(FILES["big"])
    bundle = Bundle.from_mapping({"big": tmp_path / "big"})
    (tmp_path / "big").write_bytes(FILES["big"][:-1] + b"?")
    with pytest.raises(FileError, match="changed"):
        job_with(database, bundle)
    assert stored_bytes(database) == 0


def test_storing_and_removing_at_once_never_leaves_a_job_without_its_files(database):
    files = {"a": b"1", "b": b"2"}
    bundle = Bundle.from_mapping(files)

    def use(_):
        job = job_with(database, bundle)
        found = contents(database, bundle)
        removal.delete(database, job.key)
        return found

    job_with(database, OTHER)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(use, range(24))) == [files] * 24
    assert stored_bytes(database) == OTHER.size


def test_a_published_bundle_stays_and_a_job_keeps_the_version_that_it_has(database):
    problems.publish(database, "p", BUNDLE, {"tests": 1})
    removal.delete(database, job_with(database, BUNDLE).key)
    assert contents(database, BUNDLE) == FILES
    job = job_with(database, BUNDLE)
    latest = problems.publish(database, "p", OTHER, {"tests": 2})
    assert problems.listed(database) == [latest] == [problems.find(database, "p")]
    assert contents(database, BUNDLE) == FILES
    removal.delete(database, job.key)
    assert stored_bytes(database) == OTHER.size
    assert [problems.unpublish(database, "p") for _ in range(2)] == [True, False]
    assert stored_bytes(database) == 0
