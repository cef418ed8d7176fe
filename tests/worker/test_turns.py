"""Who gets the next slot: turns between owners and batches, and shares of the slots."""

from db.publishing import Demand, TaskInFlight
from db.workers import Worker
from worker.publisher import Turns
from worker.shares import Shares


def job(key, owner=None, batch=None):
    return Demand(key, "q", owner, False, None, 0, 0, batch=batch)


def order_of_turns(waiting, turns_taken, endless=(), arrivals=()):
    """A job needs one turn, unless its key is among the `endless`."""
    turns, order, arrivals = Turns(), [], list(arrivals)
    for _ in range(turns_taken):
        turns.replace(waiting)
        order.append((taken := turns.peek()).key)
        turns.served(taken, has_more=taken.key in endless)
        waiting = [each for each in waiting if each != taken or each.key in endless]
        waiting += arrivals[len(order) - 1 : len(order)]
    return order


def test_turns_go_to_owners_first_and_then_to_their_jobs():
    waiting = [*(job(key, "many") for key in range(1, 1001)), job(0, "one")]
    assert order_of_turns(waiting, 6, endless={0}) == [1, 0, 2, 0, 3, 0]


def test_a_batch_has_one_turn_and_gives_it_to_its_oldest_job():
    waiting = [*(job(key, batch="class") for key in range(1, 100)), job(100)]
    assert order_of_turns(waiting, 6, endless={2, 100}) == [1, 100, 2, 100, 2, 100]


def test_a_new_job_passes_a_large_one_but_a_stream_of_them_does_not_starve_it():
    order = order_of_turns([job(1)], 9, endless={1}, arrivals=map(job, range(2, 20)))
    assert order[:2] == [1, 2]
    assert order.count(1) >= 3


def shares(running, waiting, in_line="", slots=2):
    """`running` has (owner, seconds). Tasks count from 1, those in line from 101."""
    tasks = [TaskInFlight(n, "q", o, "w", seconds) for n, (o, seconds) in enumerate(running, 1)]
    tasks += [TaskInFlight(n, "q", owner, None, 0) for n, owner in enumerate(in_line, 101)]
    fleet = [Worker("w", slots, 0, [], ["q"], []), Worker("elsewhere", 8, 0, [], ["r"], [])]
    return Shares("q", [job(1, owner) for owner in waiting], tasks, fleet)


def test_an_owner_who_is_alone_keeps_every_slot_and_the_line():
    alone = shares([("a", 60), ("a", 50)], "a", in_line="aa")
    assert (alone.over_share, alone.tasks_to_withdraw(), alone.task_to_stop()) == (set(), [], None)


def test_the_newest_long_task_gives_way_to_an_owner_who_has_no_slot():
    crowded = shares([("a", 50), ("a", 60)], "", in_line="aab")
    assert (crowded.tasks_to_withdraw(), crowded.task_to_stop()) == ([101, 102], 1)
    assert (
        shares([("a", 9), ("a", 8), ("a", 7), ("c", 3), ("c", 2)], "b", slots=5).task_to_stop() == 3
    )


def test_nothing_is_stopped_while_a_slot_is_free_or_turns_over_or_is_its_owners_last():
    assert shares([("a", 60), ("a", 50)], "b", slots=3).task_to_stop() is None
    assert shares([("a", 60), ("a", 50), ("a", 0.1)], "b", slots=3).task_to_stop() is None
    assert shares([("a", 60), ("c", 50)], "b").task_to_stop() is None
    assert shares([("a", 60), ("a", 50), ("b", 50)], "b", slots=3).task_to_stop() is None


def test_an_owner_over_their_share_still_gets_the_slots_that_nobody_wants():
    roomy = shares([("a", 60), ("a", 50), ("b", 1)], "a", slots=4)
    assert (roomy.over_share, roomy.spare_slots, roomy.tasks_to_withdraw()) == ({"a"}, 1, [])
