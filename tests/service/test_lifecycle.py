"""Steering tasks that real workers run."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.support.commands import Commands
from tests.support.installs import wait_until
from tests.support.projects import (
    FEW_CASES,
    HeldProject,
    as_csv,
    calls_made,
    fruit_cases,
    fruit_project,
)


def act(ratchet, task, action, **body):
    return ratchet.api.post(f"/api/tasks/{task['id']}/{action}", json=body)


def test_a_script_lists_and_stops_a_task_with_json(ratchet, folder):
    project, commands = HeldProject(folder), Commands(ratchet)
    task = ratchet.start_go(project.folder)
    assert task["id"] in [each["id"] for each in commands.json("tasks", "list")["items"]]
    assert commands.json("tasks", "cancel", task["id"])["state"] == "cancelled"


def test_pause_frees_the_worker_and_resume_goes_on(ratchet, folder):
    project = HeldProject(folder)
    task = ratchet.start_go(folder)
    project.wait_until_held()
    assert ratchet.task(task)["actions"] == ["pause", "cancel"]
    assert act(ratchet, task, "discard").status_code == 409

    assert Commands(ratchet).output("tasks", "pause", task["id"]) == "The task is paused.\n"
    wait_until(lambda: not ratchet.agent_processes())
    project.assert_verified_and_repeated_only_the_call_in_flight(
        ratchet.json("tasks", "resume", task["id"])
    )

    events = ratchet.state_changes(task)
    assert [event["state"] for event in events] == [
        "queued",
        "running",
        "paused",
        "queued",
        "running",
        "succeeded",
    ]
    assert "Admin paused it." in Commands(ratchet).output("tasks", "show", task["id"])
    assert [attempt["number"] for attempt in ratchet.attempts(task)] == [1]
    assert {
        act(ratchet, task, action).status_code
        for action in ("pause", "resume", "cancel", "discard")
    } == {409}


def test_a_discarded_task_ends_for_good(ratchet, folder):
    project = HeldProject(folder)
    task = ratchet.start_go(folder)
    project.wait_until_held()
    act(ratchet, task, "pause")
    discarded = act(ratchet, task, "discard").json()
    assert (discarded["state"], discarded["actions"]) == ("cancelled", [])
    assert act(ratchet, task, "resume").status_code == 409
    wait_until(lambda: not ratchet.agent_processes())


def test_ctrl_c_cancels_the_task_and_ends_the_agent(ratchet, folder):
    project = HeldProject(folder)
    command = ratchet.start("optimize", folder)
    project.wait_until_held()
    command.send_signal(signal.SIGINT)
    assert "The task was cancelled." in command.communicate()[1]
    assert Commands(ratchet).json("tasks")["items"][0]["state"] == "cancelled"
    wait_until(lambda: not ratchet.agent_processes(), 10)
    assert len(calls_made(folder)) == project.HELD_AT


def test_a_task_asks_which_dataset_and_goes_on_with_the_answer(ratchet, folder):
    config = '[agents.fruit]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\n'
    agent = ratchet.agent(fruit_project(folder, files={"ratchet.toml": config}))
    path = f"/api/projects/{agent['project_id']}/datasets"
    first, second = (
        ratchet.post(path, files={"file": (f"{n}.csv", as_csv(fruit_cases(n)))}) for n in (90, 100)
    )

    task = ratchet.go(folder, limits={"max_calls": 7})

    assert (task["state"], task["spent"]["calls"]) == ("needs_input", 0)
    assert task["question"]["choices"] == {
        "cases.csv": "a file of 120 cases",
        first["id"]: "90.csv, 90 cases",
        second["id"]: "100.csv, 100 cases",
        "neither": "Take cases from traces, or from the model",
    }
    assert act(ratchet, task, "answer", answer="the big one").status_code == 422
    assert act(ratchet, task, "resume").status_code == 409
    finished = Commands(ratchet).json("tasks", "answer", task["id"], first["id"])
    assert (finished["result"]["dataset_id"], finished["question"]) == (first["id"], None)


def test_a_copied_file_that_changed_over_a_pause_needs_a_person_s_word(ratchet, folder):
    project = HeldProject(
        folder, config='copy = [".env"]\n', files={".gitignore": ".env", ".env": "A=1"}
    )
    task = ratchet.start_go(folder)
    project.wait_until_held()
    (folder / ".env").write_text("A=2")
    act(ratchet, task, "pause"), act(ratchet, task, "resume")
    assert "changed after this task began" in ratchet.finish(task)["question"]["text"]
    finished = Commands(ratchet).json("tasks", "answer", task["id"], "yes")
    assert "A person said" in " ".join(finished["result"]["notes"])


def test_cancel_frees_a_worker_that_waits_for_the_brain(ratchet, folder, model):
    answer_now = threading.Event()
    model.script = lambda _: answer_now.wait(120) and ""
    task = ratchet.start_go(fruit_project(folder, 'reply["output"] = "red"'), brain=model.as_brain)
    wait_until(lambda: model.requests)
    act(ratchet, task, "cancel")
    ratchet.wait_until_let_go(task)
    answer_now.set()
    assert len(model.requests) == 1


def test_full_search_workers_delay_no_short_task_assessment_or_tick(ratchet, tmp_path):
    held = [HeldProject(tmp_path / name) for name in "ab"]
    searches = [ratchet.start_go(project.folder) for project in held]
    for project in held:
        project.wait_until_held()

    # Its detection has finished.
    waiting = ratchet.start_go(fruit_project(tmp_path / "c", cases=FEW_CASES))
    ticked = ratchet.sql("SELECT max(seen_at) FROM pulses WHERE role = 'beat'")
    wait_until(lambda: ratchet.sql("SELECT max(seen_at) FROM pulses WHERE role = 'beat'") != ticked)

    project_id = ratchet.agent(tmp_path / "c")["project_id"]
    assessing = ratchet.post(f"/api/projects/{project_id}/assess", {"diagnose": False})
    assert ratchet.finish(assessing)["state"] == "succeeded"

    assert [ratchet.task(task)["state"] for task in (*searches, waiting)] == [
        "running",
        "running",
        "queued",
    ]
    for project in held:
        project.release()
    assert {ratchet.finish(task)["state"] for task in (*searches, waiting)} == {"succeeded"}


def test_one_idempotency_key_starts_one_task_however_it_is_sent(ratchet, folder):
    path = f"/api/projects/{ratchet.agent(fruit_project(folder))['project_id']}/detect"
    key = {"Idempotency-Key": str(uuid4())}
    before = ratchet.sql("SELECT count(*) FROM tasks")[0][0]
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda _: ratchet.api.post(path, headers=key), range(10)))
    assert {(reply.status_code, reply.text) for reply in replies} == {(202, replies[0].text)}
    assert ratchet.sql("SELECT count(*) FROM tasks")[0][0] == before + 1
    assert ratchet.api.post(path, headers=key, json={"auto_resume": True}).status_code == 409
    assert ratchet.api.post("/api/projects", headers=key, json={"name": "x"}).status_code == 409


def test_an_upload_s_idempotency_follows_its_content_and_a_failure_is_not_remembered(ratchet):
    path = f"/api/projects/{ratchet.post('/api/projects', {'name': 'x'})['id']}/datasets"
    key = {"Idempotency-Key": str(uuid4())}
    contents = ("junk", as_csv(fruit_cases(5)), as_csv(fruit_cases(5)), as_csv(fruit_cases(6)))
    replies = [
        ratchet.api.post(path, headers=key, files={"file": ("c.csv", content)})
        for content in contents
    ]
    assert [reply.status_code for reply in replies] == [422, 201, 201, 409]


@pytest.mark.parametrize("name", ["web", "worker-short"])
def test_logs_are_json_lines_that_name_the_task(ratchet, folder, name):
    project_id = ratchet.agent(fruit_project(folder))["project_id"]
    task = ratchet.finish(ratchet.post(f"/api/projects/{project_id}/detect"))
    lines = [
        json.loads(line)
        for line in (ratchet.home / "logs" / f"{name}.log").read_text().splitlines()
    ]
    assert any(
        line.get("task_id") == task["id"] and {"time", "level", "message"} <= line.keys()
        for line in lines
    )
