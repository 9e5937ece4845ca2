"""Real workers that are stopped in the middle of a search."""

import signal
from collections import Counter

from tests.support.installs import wait_until
from tests.support.projects import calls_made, fruit_project


def stalling_project(folder, after_calls):
    """Its agent hangs once, at the given call."""
    twist = f"if len(open(calls.name).readlines()) == {after_calls}: time.sleep(600)"
    return fruit_project(folder, twist)


def test_a_killed_worker_interrupts_and_a_resume_pays_for_no_finished_call_again(ratchet, folder):
    task = ratchet.start_go(stalling_project(folder, 60))
    wait_until(lambda: len(calls_made(folder)) == 60)
    agent = ratchet.agent_processes()[0]
    next(parent for parent in agent.parents() if "celery" in " ".join(parent.cmdline())).kill()

    assert ratchet.finish(task)["state"] == "interrupted"
    assert ratchet.agent_processes() == []
    resumed = ratchet.json("tasks", "resume", task["id"])

    calls = calls_made(folder)
    assert resumed["result"]["outcome"] == "verified"
    assert [call for call, count in Counter(calls).items() if count > 1] == [calls[59]]
    assert [attempt["number"] for attempt in ratchet.attempts(task)] == [1]
    assert ratchet.api.post(f"/api/tasks/{task['id']}/resume").status_code == 409


def test_ctrl_c_cancels_the_task_and_ends_the_agent(ratchet, folder):
    command = ratchet.start("optimize", stalling_project(folder, 20))
    wait_until(lambda: len(calls_made(folder)) == 20)
    command.send_signal(signal.SIGINT)
    assert "The task was cancelled." in command.communicate()[1]
    assert ratchet.json("tasks")["items"][0]["state"] == "cancelled"
    wait_until(lambda: not ratchet.agent_processes(), 10)
    assert len(calls_made(folder)) == 20
