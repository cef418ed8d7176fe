from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from casemill_core.bundles import Bundle
from casemill_core.execution import cache
from db import bundles, problems, schema
from db.database import Database
from db.errors import BundleGoneError
from solvers.errors import BuildError
from worker.bundle_cache import bundle_folder


@pytest.fixture
def database(tmp_path):
    opened = Database(f"sqlite:///{tmp_path}/test.db")
    yield opened
    opened.close()


def publish(database, name):
    bundle = Bundle.from_mapping({"run": name.encode(), "a/b": bytes(300_000)}, executable=["run"])
    return problems.publish(database, name, bundle, {}).bundle


def unpacked(tmp_path):
    return {path.name for path in (tmp_path / "home/bundles").iterdir() if path.is_dir()}


def test_many_users_at_once_fetch_a_bundle_once(database, monkeypatch):
    digest, reads, read = publish(database, "a"), [], bundles.read
    monkeypatch.setattr(bundles, "read", lambda *args: reads.append(args) or read(*args))

    def use(_):
        held = bundle_folder(database, digest)
        return Bundle.from_folder(held.path).digest

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(use, range(12))) == {digest}
    assert len(reads) == 1


def test_the_bundle_used_longest_ago_goes_unless_it_is_in_use(database, tmp_path, monkeypatch):
    monkeypatch.setenv("CASEMILL_CACHE_MB", "1")
    busy, old, recent, new = (publish(database, name) for name in "abcd")
    held = bundle_folder(database, busy)
    for digest in (old, recent, new):
        bundle_folder(database, digest).release()
    assert unpacked(tmp_path) == {held.path.name, recent, new}


def test_a_job_whose_folders_were_evicted_is_no_longer_listed(database, monkeypatch):
    monkeypatch.setenv("CASEMILL_CACHE_MB", "1")
    for job in "abcde":
        with cache.working_for(job):
            bundle_folder(database, publish(database, job)).release()
    assert cache.jobs_with_folders() == set("cde")


@pytest.mark.parametrize("damage", [{"data": b"x"}, {"executable": False}, {"path": "../run"}])
def test_stored_files_that_do_not_match_their_digest_are_never_used(database, tmp_path, damage):
    digest, files = publish(database, "a"), schema.bundle_files
    with database.writing() as connection:
        connection.execute(update(files).where(files.c.path == "run").values(damage))
    with pytest.raises(BuildError, match="damaged"):
        bundle_folder(database, digest)
    assert not unpacked(tmp_path)


@pytest.mark.parametrize(("digest", "error"), [("0" * 64, BundleGoneError), ("..", BuildError)])
def test_what_is_no_stored_bundle_is_refused(database, digest, error):
    with pytest.raises(error):
        bundle_folder(database, digest)
