"""One owner's long cases do not shut the others out."""

from collections import Counter

import pytest

from casemill.service.callers import Caller
from tests.support.commands import eventually
from tests.support.scene import QUICK


@pytest.mark.parametrize(("where", "workers"), [("local_scene", [2]), ("scene", [1, 1])])
def test_a_small_job_ends_while_another_owners_cases_would_hold_every_slot(request, where, workers):
    scene = request.getfixturevalue(where)
    for slots in workers:
        scene.worker(slots)
    operator = scene.service
    scene.service = operator.acting_for(Caller("s1", False, "hash"))
    long = scene.submit([scene.held] * 6)
    eventually(lambda: len(scene.starts()) == 2, "both slots to be held")
    scene.service = operator.acting_for(Caller("s2", False, "hash"))
    small = scene.submit([QUICK] * 20)
    assert scene.ended(small)["state"] == "done"

    scene.service = operator
    attempts = Counter(case["attempts"] for case in scene.ends_whole(long))
    assert attempts == {1: 5, 2: 1}
