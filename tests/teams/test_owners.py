from dataclasses import replace

import pytest

from casemill.errors import ConflictError, ForbiddenError, NotFoundError, QueueFullError, UsageError
from casemill.http import throttle
from casemill.service.callers import STRANGER, Caller
from casemill.service.tokens import hash_of
from db import tokens


def test_a_token_is_stored_only_as_its_hash_and_a_name_is_used_once(team):
    token = team.service.tokens.create("ann", admin=False)["token"]
    assert token[4:] not in repr(tokens.by_name(team.database))
    assert team.service.tokens.holders([hash_of(token)]) == [Caller("ann", False, hash_of(token))]
    with pytest.raises(ConflictError):
        team.service.tokens.create("ann", admin=True)
    for name in ("", "a b", "ann\n", "-a", "é", "a" * 65):
        with pytest.raises(UsageError, match="cannot be a token's name"):
            team.service.tokens.create(name, admin=False)
    team.service.tokens.revoke("ann")
    assert team.service.tokens.holders([hash_of(token)]) == []
    with pytest.raises(NotFoundError):
        team.service.tokens.revoke("ann")


def test_the_service_itself_keeps_tokens_and_metrics_from_a_member(team):
    ann = team.member("ann")
    for action in (ann.totals, ann.tokens.listed, lambda: ann.tokens.create("x", admin=True)):
        with pytest.raises(ForbiddenError):
            action()


def test_a_prefix_is_unique_among_ones_own_jobs(team, monkeypatch):
    ids = iter(["abc000000001", "abc000000002", "abc000000003"])
    monkeypatch.setattr("db.uploads.secrets.token_hex", lambda size: next(ids))
    anns, bobs, _ = (team.submit(owner=owner) for owner in ("ann", "bob", None))
    assert team.member("ann").job("abc")["id"] == anns
    assert [job["id"] for job in team.member("bob").jobs_page(None, None, 9, ["ABC"])["items"]] == [
        bobs
    ]
    assert list(team.service.acting_for(STRANGER).jobs()) == []
    assert [job["owner"] for job in team.service.jobs()] == [None, "bob", "ann"]


def test_idempotency_keys_are_per_owner(team):
    jobs = [team.submit(owner=owner, idempotency_key="k") for owner in ("ann", "bob", None) * 2]
    assert jobs[:3] == jobs[3:]
    assert len(set(jobs)) == 3


def test_one_owner_cannot_fill_the_queue_not_even_by_retrying(team):
    team.service.settings = replace(team.settings, max_queued_jobs=8)
    stopped = team.service.cancel(team.submit(owner="ann"))["id"]

    def fill(owner):
        for count in range(9):
            try:
                team.member(owner).check_room(0, 0, None)
            except QueueFullError:
                return count
            team.submit(owner=owner, idempotency_key=str(count))
        return None

    assert fill("ann") == 4
    with pytest.raises(QueueFullError, match="your share"):
        team.member("ann").retry(stopped)
    team.member("ann").check_room(0, 0, "0")
    assert [fill(owner) for owner in ("bob", "cy", "di", "ed")] == [2, 1, 1, 0]
    with pytest.raises(QueueFullError):
        team.member("ed").check_room(0, 0, "0")


def test_wrong_tokens_wait_longer_each_time_and_are_forgotten(monkeypatch):
    now = [0]
    monkeypatch.setattr(throttle.time, "monotonic", lambda: now[0])
    gate = throttle.Throttle()
    delays = [gate.delay_for("a", f"guess {number}") for number in range(2000)]
    assert delays[:11] == [0] * 5 + [0.125, 0.25, 0.5, 1, 2, 2]
    assert (delays[-1], gate.delay_for("a", "guess 1999"), gate.delay_for("b", "x")) == (2, 0.25, 0)
    now[0] = 601
    assert gate.delay_for("a", "x") == 0
