"""What searches and repairs proved, and the regression checks that repairs leave."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.interfaces.presentation import measure_of
from app.interfaces.web.charts.scores import interval_axis
from app.interfaces.web.pages.agent import agent_frame
from app.interfaces.web.routing import page
from app.interfaces.web.viewer import read, read_page, viewer

_CASES_SHOWN = 10


@page("/agents/<uuid:agent_id>/improvements", "improvements/list.html")
def improvements(agent_id: UUID) -> Json:
    """List an agent's improvements and regression checks."""
    return {
        **agent_frame(agent_id),
        "improvements": read_page("list_improvements", agent_id=agent_id),
        "checks": read_page("list_checks", cursor_name="checks", agent_id=agent_id),
        "measure_of": measure_of,
    }


@page("/improvements/<uuid:improvement_id>", "improvements/improvement.html")
def improvement(improvement_id: UUID) -> Json:
    """Show an improvement with its evidence."""
    shown = read("get_improvement", improvement_id=improvement_id)
    result = read("get_task", task_id=shown["task_id"])["result"] or {}
    cases, dataset_id = None, result.get("dataset_id")
    if shown["holdout"] and viewer().sees_holdout:
        wanted = {"outcome": request.args.get("outcome", "won"), "limit": _CASES_SHOWN}
        cases = read_page("list_compared_cases", improvement_id=improvement_id, **wanted)
    return {
        **agent_frame(shown["agent_id"]),
        "improvement": shown,
        "facts": read("get_improvement_facts", improvement_id=improvement_id),
        "check": shown["repair"] and read("get_check", check_id=shown["repair"]["check_id"]),
        "cases": cases,
        "is_from_traces": bool(dataset_id and read("get_dataset", dataset_id=dataset_id)["draw"]),
        "measure": measure_of(shown["goal"]),
        "interval_axis": interval_axis,
    }


@page("/checks/<uuid:check_id>", "improvements/check.html")
def regression_check(check_id: UUID) -> Json:
    """Show a regression check."""
    check = read("get_check", check_id=check_id)
    return {**agent_frame(check["agent_id"]), "check": check}
