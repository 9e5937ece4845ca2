"""A task's rollouts, and one of them as a conversation beside the baseline's."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.interfaces.web.reading import read, read_page
from app.interfaces.web.routing import page


@page("/tasks/<uuid:task_id>/rollouts", "rollouts/list.html")
def rollouts(task_id: UUID) -> Json:
    wanted = {name: request.args.get(name) for name in ("split", "revision", "case_id")}
    return {
        "task": read("get_task", task_id=task_id),
        "rollouts": read_page("list_rollouts", task_id=task_id, **wanted),
    }


@page("/rollouts/<uuid:rollout_id>", "rollouts/rollout.html")
def rollout(rollout_id: UUID) -> Json:
    shown = read("get_rollout", rollout_id=rollout_id)
    baseline_id = shown["baseline_rollout_id"]
    baseline = [read("get_rollout", rollout_id=UUID(baseline_id))] if baseline_id else []
    return {"rollout": shown, "sides": [*baseline, shown]}
