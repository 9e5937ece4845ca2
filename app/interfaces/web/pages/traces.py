"""Traces: an agent's, a project's, and each one's steps."""

from datetime import timedelta
from urllib.parse import quote
from uuid import UUID

from flask import g, redirect, request
from marshmallow import ValidationError
from werkzeug import Response

from app.core import clock
from app.core.database import Json
from app.core.errors import InvalidInput, NotFound
from app.interfaces.web.charts.waterfall import waterfall
from app.interfaces.web.form_values import as_json
from app.interfaces.web.pages.agent import agent_or_project, agents_by_id
from app.interfaces.web.routing import page
from app.interfaces.web.span_texts import passages
from app.interfaces.web.viewer import PAGE_SIZE, read, read_page
from app.operations.catalogue import problems_by_field
from schemas.selectors import SelectorSchema

_TYPED_FILTERS = (
    *("q", "name", "service", "session_id", "environment", "release", "revision"),
    *("min_latency_ms", "score_key", "min_score", "max_score"),
)
_OUTCOMES: dict[str, Json] = {
    "failed": {"failed": True},
    "errors": {"has_errors": True},
    "clean": {"has_errors": False, "failed": False},
    "incomplete": {"complete": False},
}
_PERIOD_HOURS = {"hour": 1, "day": 24, "week": 7 * 24, "month": 30 * 24}
# How many traces a page examines unless it is told to go on. Reading their texts is the slow part.
_REACH, _REACH_IN_TEXTS = 20_000, 1000
_STEPS_A_PAGE = 100
_MESSAGES = 100


@page("/agents/<uuid:agent_id>/traces", "traces/list.html")
def agent_traces(agent_id: UUID) -> Json | Response:
    """List an agent's traces."""
    return _traces(agent_or_project(agent_id=agent_id))


@page("/projects/<uuid:project_id>/traces", "traces/list.html")
def project_traces(project_id: UUID) -> Json | Response:
    """List a project's traces."""
    return _traces(agent_or_project(project_id=project_id))


@page("/projects/<uuid:project_id>/traces/<path:trace_id>", "traces/trace.html")
def trace(project_id: UUID, trace_id: str) -> Json:
    """Show a trace's conversation and steps."""
    asked = {"failed": request.args.get("failed"), "around": request.args.get("span")}
    ids = {"project_id": project_id, "trace_id": trace_id}
    steps = read_page("list_trace_steps", **ids, **asked, limit=_STEPS_A_PAGE)
    return {
        "project": read("get_project", project_id=project_id),
        "agents": agents_by_id(project_id),
        "trace": steps["trace"],
        "steps": steps,
        "conversation": read("list_trace_messages", **ids, limit=_MESSAGES),
        "model": read("get_model"),
        "chart": waterfall(steps["items"]),
        "passages": passages,
        "page_size": _STEPS_A_PAGE,
    }


def _traces(frame: Json) -> Json | Response:
    filters, agent, project_id = _filters(), frame["agent"], frame["project"]["id"]
    traces, problems = None, {}
    try:
        if "q" in filters:
            try:
                found = read("get_trace", project_id=project_id, trace_id=filters["q"], limit=1)
                return redirect(
                    f"/projects/{project_id}/traces/{quote(found['trace_id'], safe='')}"
                )
            except NotFound:
                pass
            except InvalidInput as ambiguity:
                problems = {"q": [str(ambiguity)]}
        if not agent or agent["selector"]:
            reach = _REACH_IN_TEXTS if "q" in filters else _REACH
            bound: Json = {} if request.args.get("all") else {"reach": reach}
            traces = read_page("list_traces", **frame["scope"], **filters, **bound)
    except ValidationError as error:
        problems = problems_by_field(error)
    except InvalidInput as ambiguity:
        problems = {"revision": [str(ambiguity)]}
    return {
        **frame,
        "traces": traces,
        "is_filtered": bool(filters),
        "is_cut_short": traces and traces["next_cursor"] and len(traces["items"]) < PAGE_SIZE,
        "problems": problems,
        "tried_selector": _tried_selector,
    }


def _filters() -> Json:
    typed = {name: text.strip() for name, text in request.args.items() if text.strip()}
    filters: Json = {name: typed[name] for name in _TYPED_FILTERS if name in typed}
    if "attribute" in typed:
        filters["attribute"] = [typed["attribute"]]
    if hours := _PERIOD_HOURS.get(typed.get("period", "")):
        filters["since"] = (clock.now() - timedelta(hours=hours)).isoformat()
    return filters | _OUTCOMES.get(typed.get("outcome", ""), {})


def _tried_selector() -> Json:
    """Return the selector that was previewed, so that exactly this is saved."""
    return as_json(SelectorSchema(), g.submission.typed)
