"""Tasks, with their attempts and rollouts."""

from uuid import UUID

from flask import redirect, request
from werkzeug import Response

from app.core.database import Json
from app.interfaces.presentation import measure_of
from app.interfaces.web.charts.scores import interval_axis, search_plot
from app.interfaces.web.pages.agent import twins_in
from app.interfaces.web.pages.projects import CHOICES, names_by_id
from app.interfaces.web.routing import page, web
from app.interfaces.web.viewer import read, read_page
from schemas.questions import CASES_QUESTION, VARIABLES_QUESTION

_ATTEMPTS_SHOWN = 100
_FIND_AGENTS = ("assess", "detect")


@page("/tasks", "tasks/list.html")
def tasks() -> Json:
    """List tasks."""
    state, kind = request.args.get("state"), request.args.get("kind")
    # Whoever asks for a state, such as failed, wants to miss nothing.
    wanted: Json = {"routine": True} if kind == "routine" else {"kind": kind}
    if not (kind or state):
        wanted = {"routine": False}
    return {"tasks": read_page("list_tasks", state=state, **wanted)}


@page("/tasks/<uuid:task_id>", "tasks/task.html")
def task(task_id: UUID) -> Json:
    """Show a task's progress or its result."""
    shown, subject = read("get_task", task_id=task_id), read("get_task_subject", task_id=task_id)
    attempts = read_page("list_attempts", task_id=task_id, limit=_ATTEMPTS_SHOWN)
    measure = measure_of(subject["goal"])
    question = shown["question"] or {"key": ""}
    return {
        "task": shown,
        "subject": subject,
        "measure": measure,
        "attempts": attempts,
        "plot": search_plot(attempts["items"], measure.field, measure.is_amount),
        "events": read_page("list_task_events", cursor_name="events", task_id=task_id),
        "lessons": read_page("list_task_lessons", cursor_name="lessons", task_id=task_id),
        "asks_for_variables": question["key"].startswith(f"{VARIABLES_QUESTION} "),
        "datasets_to_choose": _datasets_to_answer_with(question, subject),
        "agents": _detected(shown, subject),
        "twins": twins_in(subject["project_id"])
        if shown["kind"] in _FIND_AGENTS and shown["result"]
        else [],
        "interval_axis": interval_axis,
    }


@web.get("/attempts/<uuid:attempt_id>")
def attempt(attempt_id: UUID) -> Response:
    """Redirect to an attempt on its task's page."""
    found = read("get_attempt", attempt_id=attempt_id)
    return redirect(f"/tasks/{found['task_id']}#attempt-{found['number']}")


def _datasets_to_answer_with(question: Json, subject: Json) -> dict[str, str]:
    """Return the project's datasets by id, if the task asks for cases. No page shows an id."""
    if not question["key"].startswith(f"{CASES_QUESTION} "):
        return {}
    return names_by_id(read("list_datasets", project_id=subject["project_id"], limit=CHOICES))


def _detected(task: Json, subject: Json) -> list[Json]:
    if task["kind"] != "detect" or not task["result"]:
        return []
    agents = read("list_agents", project_id=subject["project_id"])["items"]
    return [agent for agent in agents if agent["id"] in task["result"]["agent_ids"]]


@page("/tasks/<uuid:task_id>/rollouts", "rollouts/list.html")
def rollouts(task_id: UUID) -> Json:
    """List a task's rollouts."""
    wanted = {name: request.args.get(name) for name in ("split", "revision", "case_id")}
    return {
        "task": read("get_task", task_id=task_id),
        "rollouts": read_page("list_rollouts", task_id=task_id, **wanted),
    }


@page("/rollouts/<uuid:rollout_id>", "rollouts/rollout.html")
def rollout(rollout_id: UUID) -> Json:
    """Show a rollout beside the baseline's."""
    shown = read("get_rollout", rollout_id=rollout_id)
    baseline_id = shown["baseline_rollout_id"]
    baseline = [read("get_rollout", rollout_id=UUID(baseline_id))] if baseline_id else []
    return {"rollout": shown, "sides": [*baseline, shown]}
