from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from db import bundles, problems, schema
from db.database import Database
from db.errors import BundleGoneError, StoreError
from solvers.bundles import Bundle
from solvers.errors import InputError
from worker.bundle_cache import BundleCache


@pytest.fixture
def database(tmp_path):
    opened = Database(f"sqlite:///{tmp_path}/test.db")
    yield opened
    opened.close()


def publish(database, name):
    bundle = Bundle.from_mapping({"run": name.encode(), "a/b": bytes(100_000)}, executable=["run"])
    return problems.publish(database, name, bundle, {}).bundle


def unpacked(folder):
    return {path.name for path in folder.iterdir() if path.is_dir()}


def test_many_users_at_once_fetch_a_bundle_once(database, tmp_path, monkeypatch):
    digest, reads, read = publish(database, "a"), [], bundles.read
    monkeypatch.setattr(bundles, "read", lambda *args: reads.append(args) or read(*args))

    def use(_):
        with BundleCache(database, tmp_path / "cache").open(digest) as folder:
            return Bundle.from_folder(folder).digest

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(use, range(12))) == {digest}
    assert len(reads) == 1


def test_the_bundle_used_longest_ago_goes_first_unless_it_is_in_use(database, tmp_path):
    cache = BundleCache(database, tmp_path / "cache", max_bytes=350_000)
    busy, old, recent, new = (publish(database, name) for name in "abcd")
    with cache.open(busy):
        for digest in (old, recent, new):
            with cache.open(digest):
                pass
    assert unpacked(tmp_path / "cache") == {busy, recent, new}


@pytest.mark.parametrize("damage", [{"data": b"x"}, {"executable": False}, {"path": "../run"}])
def test_stored_files_that_do_not_match_their_digest_are_never_used(database, tmp_path, damage):
    digest, files = publish(database, "a"), schema.bundle_files
    with database.writing() as connection:
        connection.execute(update(files).where(files.c.path == "run").values(damage))
    cache = BundleCache(database, tmp_path / "cache")
    with pytest.raises((StoreError, InputError), match=r"damaged|plain path"), cache.open(digest):
        pass
    assert [path.suffix for path in (tmp_path / "cache").iterdir()] == [".lock"]


@pytest.mark.parametrize(("digest", "error"), [("0" * 64, BundleGoneError), ("..", StoreError)])
def test_what_is_no_stored_bundle_is_refused(database, tmp_path, digest, error):
    with pytest.raises(error), BundleCache(database, tmp_path / "cache").open(digest):
        pass
