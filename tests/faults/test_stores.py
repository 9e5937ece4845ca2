"""Redis and Postgres that fail under running and queued tasks, and messages that come twice."""

import signal

import pytest
from redis import Redis

from app.core.broker import make_publisher
from tests.support.installs import family, frozen, is_alive, kill_all, wait_until
from tests.support.projects import fruit_project


@pytest.fixture
def detect(stack, tmp_path):
    project_id = stack.agent(fruit_project(tmp_path / "other"))["project_id"]
    return lambda: stack.post(f"/api/projects/{project_id}/detect")


def ran_once(stack, task):
    stack.finish(task)
    states = [event["state"] for event in stack.state_changes(task)]
    return states == ["queued", "running", "succeeded"]


@pytest.mark.parametrize("fault", ["flushed", "restarted"])
def test_queued_and_running_tasks_outlive_the_contents_of_redis(stack, held, detect, fault):
    search = stack.start_go(held.folder)
    held.wait_until_held()
    redis = Redis.from_url(stack.redis_url.replace("redis+socket", "unix"))
    with frozen(stack.process("worker-short")):
        queued = [detect() for _ in range(6)]
        assert redis.llen("short") >= 5
        redis.flushall() if fault == "flushed" else stack.process("redis").kill()

    assert all(ran_once(stack, task) for task in queued)
    held.release()
    held.assert_verified_and_repeated_only_the_call_in_flight(stack.finish(search), repeats=0)


def test_a_task_is_accepted_while_redis_is_down_and_runs_when_it_is_back(stack, detect):
    with frozen(stack.process("supervisor")):
        redis = stack.process("redis")
        redis.kill()
        wait_until(lambda: not is_alive(redis.pid))
        task = detect()
        failing = [
            check["name"] for check in stack.api.get("/readyz").json()["checks"] if not check["ok"]
        ]
        assert ("redis" in failing, stack.task(task)["state"]) == (True, "queued")
    assert ran_once(stack, task)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["cleanly", "by kill -9"])
def test_a_search_rides_out_a_postgres_restart_and_keeps_the_answer_in_flight(stack, held, how):
    task = stack.start_go(held.folder)
    held.wait_until_held()
    with frozen(stack.process("supervisor")):
        server = family(stack.process("postgres"))
        server[0].send_signal(how)
        wait_until(lambda: not any(is_alive(process.pid) for process in server))
        held.release()
        refused = stack.api.get(f"/api/tasks/{task['id']}")
        assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
        assert (stack.api.get("/healthz").status_code, stack.api.get("/readyz").status_code) == (
            200,
            503,
        )
    stack.wait_until_ready()
    held.assert_verified_and_repeated_only_the_call_in_flight(stack.finish(task), repeats=0)
    assert ran_once(stack, task)


def test_duplicate_messages_give_one_holder_and_one_result(stack, held, detect):
    task = stack.start_go(held.folder)
    publisher = make_publisher(stack.redis_url)

    def duplicate():
        for _ in range(5):
            publisher.send_task("ratchet.optimize", args=[task["id"]], queue="searches")

    duplicate()
    held.wait_until_held()
    duplicate()
    held.release()
    finished = stack.finish(task)
    duplicate()
    behind = fruit_project(held.folder.with_name("behind the duplicates"))
    stack.go(behind, limits={"max_calls": 1})

    held.assert_verified_and_repeated_only_the_call_in_flight(finished, repeats=0)
    assert stack.task(task) == finished
    assert ran_once(stack, task)


def test_two_beats_and_two_tick_workers_start_each_scheduled_run_once(stack, celery_process):
    celery_process("beat")
    second = celery_process("worker", "--queues=ticks", "--pool=solo", "--hostname=second@%h")
    wait_until(
        lambda: stack.sql("SELECT 1 FROM pulses WHERE role = 'beat' AND pid = %s", second.pid)
    )
    ((start,),) = stack.sql(
        "UPDATE schedules SET every_seconds = 2, next_run_at = now() RETURNING next_run_at"
    )
    runs = "SELECT created_at FROM tasks WHERE kind = 'housekeeping' AND state = 'succeeded'"
    wait_until(lambda: len(stack.sql(runs)) >= 4)
    stack.sql("UPDATE schedules SET next_run_at = now() + interval '1 day'")

    periods = [(created - start).total_seconds() // 2 for (created,) in stack.sql(runs)]
    assert len(periods) == len(set(periods))


def test_readiness_notices_a_dead_worker_and_a_dead_beat(stack):
    def failing():
        return {
            check["name"] for check in stack.api.get("/readyz").json()["checks"] if not check["ok"]
        }

    with frozen(stack.process("supervisor")):
        kill_all([*family(stack.process("worker-searches")), stack.process("beat")])
        wait_until(lambda: failing() == {"worker-searches", "beat"})
        assert stack.api.get("/readyz").status_code == 503
        assert 'ratchet_workers{queue="searches"} 0.0' in stack.api.get("/metrics").text
        doctor = stack.run("doctor")
        assert (doctor.returncode, "Start beat" in doctor.stdout) == (1, True)
    wait_until(lambda: not failing())
