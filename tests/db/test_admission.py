import pytest

from casemill.errors import QueueFullError
from casemill.service.admission import check_room
from casemill.service.callers import OPERATOR, Caller
from casemill.settings import Settings
from tests.db.steps import add_job


def test_a_large_command_of_the_operator_leaves_room_for_members(database):
    settings = Settings.from_env({"CASEMILL_MAX_QUEUED_JOBS": "4"})
    member = Caller("s1", False, "hash")
    for _ in range(6):
        add_job(database, 1, 1)
    with pytest.raises(QueueFullError):
        check_room(database, settings, OPERATOR, 0, 0)
    check_room(database, settings, member, 0, 0)
    add_job(database, 1, 1, owner=member.name)
    with pytest.raises(QueueFullError, match="your share"):
        check_room(database, settings, member, 0, 0)
