"""Redis fails in the middle of a job. The same worker processes must carry on."""

import time

import pytest

from tests.support.commands import eventually
from tests.support.relay import Relay
from tests.support.scene import PROBE, QUICK, probe_file

FAULTS = {
    "flushed": (lambda redis: redis.client.flushall(), lambda redis: None, 0),
    "restarted empty": (lambda redis: redis.kill(), lambda redis: redis.start(), 1),
    # Longer than the sockets' timeout, so that commands fail half done.
    "frozen": (lambda redis: redis.freeze(), lambda redis: redis.thaw(), 7),
    "full": (lambda redis: redis.fill(), lambda redis: redis.make_room(), 3),
}

LOSE_THE_FIRST_ACK = """
from kombu.transport.redis import Channel
ack = Channel.basic_ack
def lose(*_, **__):
    Channel.basic_ack = ack
Channel.basic_ack = lose
"""


def messages(redis):
    lists = redis.client.scan_iter(_type="list")
    return {key: redis.client.lrange(key, 0, -1) for key in lists}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_job_ends_and_no_slot_is_lost(scene, redis_server, fault):
    strike, mend, seconds = FAULTS[fault]
    workers = [scene.worker(), scene.worker()]
    job = scene.halfway(slots=2)
    eventually(lambda: messages(redis_server), "messages to lose")
    strike(redis_server)
    scene.gate.touch()
    time.sleep(seconds)
    mend(redis_server)
    scene.ends_whole(job)

    scene.gate.unlink()
    second = scene.submit([scene.held] * 2)
    eventually(lambda: len(scene.starts()) == 42, "both workers to take a case again")
    assert {case["worker"] for case in scene.ends_whole(second)} == {w.name for w in workers}
    assert not any("Traceback" in worker.log.read_text() for worker in workers)


def test_a_connection_that_is_dropped_in_silence_is_replaced(scene, redis_server):
    with Relay(redis_server.port) as relay:
        worker = scene.worker(2, env={"CASEMILL_BROKER_URL": f"redis://127.0.0.1:{relay.port}"})
        job = scene.halfway(slots=2)
        relay.forget_connections()
        scene.ends_whole(job)
        assert worker.poll() is None


def test_a_slot_that_a_lost_ack_keeps_is_won_back(scene):
    (scene.cli.folder / "sitecustomize.py").write_text(LOSE_THE_FIRST_ACK)
    worker = scene.worker(env={"PYTHONPATH": str(scene.cli.folder)})
    scene.ends_whole(scene.submit([QUICK] * 5))
    assert "none arrives" in worker.log.read_text()


def test_a_job_is_accepted_and_a_worker_starts_while_redis_is_down(scene, redis_server):
    redis_server.kill()
    job = scene.cli("submit", PROBE, "-", stdin=probe_file([QUICK] * 10)).stdout.strip()
    scene.worker()
    assert scene.service.job(job)["state"] == "queued"
    redis_server.start()
    scene.ends_whole(job)


def test_a_message_delivered_twice_runs_once(scene, redis_server):
    scene.worker(2)
    job = scene.halfway(slots=2)
    for queue, waiting in eventually(lambda: messages(redis_server), "messages").items():
        copies = [text.replace(b'"delivery_tag": "', b'"delivery_tag": "2') for text in waiting]
        assert copies != waiting
        redis_server.client.rpush(queue, *copies)
    assert {case["attempts"] for case in scene.ends_whole(job)} == {1}
    assert sorted(tag for tag, _ in scene.starts()) == list(range(1, 41))


def test_rubbish_in_the_queue_ends_no_worker(scene, redis_server):
    worker = scene.worker()
    job = scene.halfway(slots=1)
    for queue, waiting in eventually(lambda: messages(redis_server), "messages").items():
        foreign = waiting[0].replace(b"casemill.solve", b"another.task")
        redis_server.client.rpush(queue, b"not json", b"{}", foreign)
    scene.ends_whole(job)
    assert worker.poll() is None


def test_redis_holds_few_messages_however_large_the_jobs(scene, redis_server):
    jobs = [scene.submit([scene.held] * 2000, cases_per_task=1) for _ in range(3)]
    assert redis_server.client.dbsize() == 0
    scene.worker(2)
    eventually(lambda: len(scene.starts()) == 2, "the worker to be busy")
    # Over two leases, in which every published task is overdue and is put back.
    time.sleep(4.5)
    assert 1 <= sum(map(len, messages(redis_server).values())) <= 6
    assert all(scene.service.job(job)["cases"]["done"] == 0 for job in jobs)


def test_a_password_in_the_url_stays_out_of_the_log(scene, redis_server):
    redis_server.client.config_set("requirepass", "right")
    scene.cli.env["CASEMILL_BROKER_URL"] = redis_server.url.replace("//", "//:hunter2@")
    worker = scene.worker()
    eventually(lambda: "password" in worker.log.read_text(), "the refusal to be logged")
    assert "hunter2" not in worker.log.read_text()
