"""Workers that die, freeze or are replaced in the middle of a real search."""

import json
from contextlib import closing

import psutil
import pytest

from tests.support.billing_provider import SlowProvider
from tests.support.commands import Commands
from tests.support.installs import family, frozen, kill_all, wait_until
from tests.support.projects import HeldProject, calls_made, fruit_project, waiting_project


def pool_child(stack):
    parents = stack.agent_processes()[0].parents()
    return next(parent for parent in parents if "celery" in " ".join(parent.cmdline()))


def test_a_killed_pool_child_interrupts_its_task_until_a_person_resumes(stack, held):
    task = stack.start_go(held.folder)
    held.wait_until_held()
    pool_child(stack).kill()

    interrupted = stack.finish(task)
    assert (interrupted["state"], interrupted["actions"]) == (
        "interrupted",
        ["resume", "cancel", "discard"],
    )
    assert stack.agent_processes() == []
    held.assert_verified_and_repeated_only_the_call_in_flight(
        Commands(stack).json("tasks", "resume", task["id"])
    )
    assert list((stack.home / "worktrees").iterdir()) == []


@pytest.mark.parametrize("pool_too", [True, False], ids=["with its pool", "its main process alone"])
def test_a_killed_worker_s_task_resumes_by_itself_when_asked_to(stack, held, pool_too):
    task = stack.start_go(held.folder, auto_resume=True)
    held.wait_until_held()
    worker = stack.process("worker-searches")
    kill_all([worker, *worker.children()] if pool_too else [worker])
    held.assert_verified_and_repeated_only_the_call_in_flight(stack.finish(task))


def test_killing_the_whole_stack_loses_neither_running_nor_queued_tasks(stack, held):
    task = stack.start_go(held.folder)
    held.wait_until_held()
    detect = f"/api/projects/{stack.agent(held.folder)['project_id']}/detect"
    with frozen(*family(stack.process("worker-short"))):
        queued = [stack.post(detect) for _ in range(5)]
        kill_all(family(stack.process("supervisor")))

    wait_until(lambda: stack.json("status")["url"] is None)
    stack.up()

    assert {stack.finish(each)["state"] for each in queued} == {"succeeded"}
    assert stack.finish(task)["state"] == "interrupted"
    held.assert_verified_and_repeated_only_the_call_in_flight(
        Commands(stack).json("tasks", "resume", task["id"])
    )


def test_down_leaves_a_task_ready_to_resume_and_it_waits_for_its_folder(stack, held):
    task = stack.start_go(held.folder)
    held.wait_until_held()
    stack.run("down")
    assert stack.processes() == []
    assert "Its worker was stopped." in stack.up().task(task)["error"]

    def resumed():
        waiting = stack.finish(stack.post(f"/api/tasks/{task['id']}/resume"))
        assert waiting["state"] == "interrupted"
        return waiting["error"]

    away = held.folder.rename(held.folder.with_name("away"))
    assert f"{held.folder}, does not exist" in resumed()
    held.folder.mkdir()
    assert f"{held.folder}, is empty" in resumed()
    away.rename(held.folder)
    held.assert_verified_and_repeated_only_the_call_in_flight(
        Commands(stack).json("tasks", "resume", task["id"])
    )


def test_a_worker_frozen_past_its_lease_changes_nothing_when_it_wakes(stack, held):
    task = stack.start_go(held.folder, auto_resume=True)
    held.wait_until_held()
    sleeper = pool_child(stack)
    with frozen(sleeper):
        held.release()  # Its answer is waiting for it when it wakes.
        finished = stack.finish(task)
        recorded = stack.sql("SELECT count(*) FROM task_calls")
    stack.wait_until_let_go(task)

    assert (stack.task(task), stack.sql("SELECT count(*) FROM task_calls")) == (finished, recorded)
    held.assert_verified_and_repeated_only_the_call_in_flight(finished)
    assert stack.agent_processes() == []


def test_a_task_that_keeps_killing_its_worker_stops_after_three_tries(stack, folder):
    twist = """
    import subprocess
    pid = os.getppid()
    while "celery" not in Path(f"/proc/{pid}/cmdline").read_text():
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    os.kill(pid, 9)
    """
    task = stack.go(fruit_project(folder, twist), auto_resume=True)
    assert (task["state"], len(calls_made(folder))) == ("interrupted", 3)
    assert "3 times at the same point" in task["error"]


def test_an_agent_killed_from_outside_is_asked_again_and_not_failed(stack, held):
    task = stack.start_go(held.folder)
    held.wait_until_held()
    kill_all(stack.agent_processes())
    held.assert_verified_and_repeated_only_the_call_in_flight(stack.finish(task))
    assert stack.attempts(task)[0]["validation_score"] == 1


def test_a_search_finishes_on_a_worker_with_another_home(stack, tmp_path, celery_process):
    projects = [HeldProject(tmp_path / "in git"), HeldProject(tmp_path / "plain", commit=False)]
    tasks = [stack.start_go(project.folder, auto_resume=True) for project in projects]
    for project in projects:
        project.wait_until_held()
    with frozen(stack.process("supervisor")):
        kill_all(family(stack.process("worker-searches")))
        other = celery_process("worker", "--queues=searches", "--pool=solo", "--hostname=other@%h")
        finished = [stack.finish(task) for task in tasks]

    for project, task in zip(projects, finished, strict=True):
        project.assert_verified_and_repeated_only_the_call_in_flight(task)
        assert f":{other.pid} took it" in stack.state_changes(task)[-2]["message"]
    assert len(list((tmp_path / "other home" / "mirrors").glob("*.git"))) == 2


def test_flower_shows_the_workers_and_a_task_by_name_and_cannot_act(stack, folder):
    flower = stack.reader()
    flower.base_url = stack.state["flower_url"]
    stack.go(fruit_project(folder), limits={"max_calls": 1})
    workers = {name.partition("@")[0] for name in flower.get("/api/workers?refresh=1").json()}
    assert workers >= {"searches", "short", "ticks"}
    names = wait_until(lambda: {task["name"] for task in flower.get("/api/tasks").json().values()})
    assert "ratchet.optimize" in names
    assert "ratchet.tick" not in names
    assert flower.post("/api/task/send-task/ratchet.tick").status_code == 403


def test_a_worker_of_another_machine_joins_and_its_death_costs_only_its_calls_in_flight(
    stack, new_install, folder
):
    stores = {"RATCHET_DATABASE_URL": stack.database_url, "RATCHET_REDIS_URL": stack.redis_url}
    machine = new_install(**stores, RATCHET_LEASE_SECONDS="4")
    assert "Set RATCHET_SECRET_KEY to" in machine.refusal("worker")
    assert "is not the service's" in machine.refusal("worker", RATCHET_SECRET_KEY="another")
    key = (stack.home / "secret.key").read_text().strip()
    worker = machine.start("worker", "--cases", 2, RATCHET_SECRET_KEY=key)
    try:
        wait_until(lambda: stack.sql("SELECT 1 FROM pulses WHERE role LIKE 'cases-%'"))
        with closing(SlowProvider()) as provider:
            provider.seconds = 0.5
            project = waiting_project(folder, provider, 600, 4)
            scoring = stack.start("eval", project, "--freeze-from", "HEAD", "--json")
            wait_until(lambda: stack.sql("SELECT 1 FROM task_batch_calls WHERE is_over"))
            kill_all(family(psutil.Process(worker.pid)))
            provider.seconds = 0
            task = json.loads(scoring.communicate()[0])
    finally:
        worker.kill()
        worker.communicate()
    result, answered = task["result"], "task_id = %s AND score = 1 AND split = 'validation'"
    assert (result["scored"], result["score"]["estimate"]) == (result["cases"], 1)
    runs = stack.sql(
        f"SELECT count(*) FROM rollouts JOIN cases ON cases.id = case_id WHERE {answered} "
        "GROUP BY case_id",
        task["id"],
    )
    assert runs == [(1,)] * result["cases"]
    recorded = stack.sql("SELECT count(*) FROM rollouts WHERE task_id = %s", task["id"])[0][0]
    assert recorded <= task["spent"]["calls"] <= recorded + 4
    assert task["spent"]["cost_usd"] <= provider.bill + 1e-9
