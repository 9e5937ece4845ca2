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
_RUNS_SHOWN = 5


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
    # Whoever has read the cases with their sides named can no longer review them blind.
    is_settled = shown["review"] and shown["review"]["outcome"] in ("confirmed", "refuted")
    is_wanted = is_settled or not shown["can_be_reviewed"] or "outcome" in request.args
    if shown["holdout"] and viewer().sees_holdout and is_wanted:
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


@page("/improvements/<uuid:improvement_id>/review", "improvements/review.html")
def blind_review(improvement_id: UUID) -> Json:
    """Show the next holdout pair to review. Nothing on the page tells its sides apart."""
    viewer().require_holdout()
    shown = read("get_improvement", improvement_id=improvement_id)
    pair = shown["review"] and read("get_next_pair", improvement_id=improvement_id)["pair"]
    rubrics = read("list_rubrics", agent_id=shown["agent_id"], limit=1000)["items"]
    rubric_id = shown["review"] and shown["review"]["rubric_id"]
    return {
        **agent_frame(shown["agent_id"]),
        "improvement": shown,
        "pair": pair,
        "rubric": next((each for each in rubrics if each["id"] == rubric_id), None),
        "interval_axis": interval_axis,
    }


@page("/agents/<uuid:agent_id>/rubric", "improvements/rubric.html")
def rubric(agent_id: UUID) -> Json:
    """Show an agent's rubric and its versions, with training runs by which to tune it."""
    versions = read("list_rubrics", agent_id=agent_id, limit=1000)["items"]
    used = next((each for each in versions if each["judge"]), None)
    return {
        **agent_frame(agent_id),
        "versions": versions,
        "used": used,
        "runs": used and read_page("list_graded_runs", rubric_id=used["id"], limit=_RUNS_SHOWN),
    }


@page("/checks/<uuid:check_id>", "improvements/check.html")
def regression_check(check_id: UUID) -> Json:
    """Show a regression check."""
    check = read("get_check", check_id=check_id)
    return {**agent_frame(check["agent_id"]), "check": check}
