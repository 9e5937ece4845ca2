"""Issues: an agent's, a project's, and each one's evidence."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.interfaces.web.pages.agent import agent_or_project, agents_by_id
from app.interfaces.web.routing import page
from app.interfaces.web.viewer import read, read_page

_SEVERITIES = ("low", "medium", "high")


@page("/agents/<uuid:agent_id>/issues", "issues/list.html")
def agent_issues(agent_id: UUID) -> Json:
    """List an agent's issues."""
    return _issues(agent_or_project(agent_id=agent_id))


@page("/projects/<uuid:project_id>/issues", "issues/list.html")
def project_issues(project_id: UUID) -> Json:
    """List a project's issues."""
    return _issues(agent_or_project(project_id=project_id))


@page("/issues/<uuid:issue_id>", "issues/issue.html")
def issue(issue_id: UUID) -> Json:
    """Show an issue with its occurrences and reviews."""
    shown = read("get_issue", issue_id=issue_id)
    project_id = shown["project_id"]
    recommended = read("list_recommendations", project_id=project_id, limit=1000)["items"]
    return {
        "issue": shown,
        "model": read("get_model"),
        "project": read("get_project", project_id=project_id),
        "agents": agents_by_id(project_id),
        "remedy": next((each for each in recommended if shown["id"] in each["issue_ids"]), None),
        "occurrences": read_page("list_occurrences", issue_id=issue_id, limit=10),
        "reviews": read_page("list_reviews", cursor_name="reviews", issue_id=issue_id, limit=5),
    }


def _issues(frame: Json) -> Json:
    state = request.args.get("state") or "open"
    filters: dict[str, Json] = {"open": {"unresolved": True}, "all": {}}
    wanted = filters.get(state, {"state": state})
    issues = read_page("list_issues", **frame["scope"], **wanted, limit=200)
    issues["items"].sort(key=_weight, reverse=True)
    project_id = frame["project"]["id"]
    return {
        **frame,
        "state": state,
        "issues": issues,
        "model": read("get_model"),
        "agents": agents_by_id(project_id),
        "connections": read("list_connections", project_id=project_id)["items"],
    }


def _weight(issue: Json) -> tuple[int, int]:
    return _SEVERITIES.index(issue["severity"]), issue["occurrence_count"]
