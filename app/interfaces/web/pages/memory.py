"""Lessons, and what an agent keeps for itself."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.interfaces.web.pages.agent import agent_or_project, agents_by_id
from app.interfaces.web.routing import page
from app.interfaces.web.viewer import read, read_page


@page("/agents/<uuid:agent_id>/memory", "lessons/list.html")
def agent_memory(agent_id: UUID) -> Json:
    """List an agent's lessons and its own notes."""
    words = request.args.get("recall")
    entries = read_page(
        "recall_memory", cursor_name="entries", agent_id=agent_id, q=words, limit=10
    )
    return {**_lessons(agent_or_project(agent_id=agent_id)), "entries": entries}


@page("/projects/<uuid:project_id>/lessons", "lessons/list.html")
def project_lessons(project_id: UUID) -> Json:
    """List a project's lessons."""
    return _lessons(agent_or_project(project_id=project_id))


@page("/lessons/<uuid:lesson_id>", "lessons/lesson.html")
def lesson(lesson_id: UUID) -> Json:
    """Show a lesson with its versions and uses."""
    shown = read("get_lesson", lesson_id=lesson_id)
    return {
        **agent_or_project(shown["agent_id"], shown["project_id"]),
        "lesson": shown,
        "versions": read_page("list_lesson_versions", cursor_name="versions", lesson_id=lesson_id),
        "uses": read_page("list_lesson_uses", lesson_id=lesson_id),
    }


def _lessons(frame: Json) -> Json:
    filters: Json = {name: request.args.get(name) for name in ("q", "kind", "state")}
    return {
        **frame,
        "lessons": read_page("list_lessons", **frame["scope"], **filters, limit=15),
        "is_filtered": any(filters.values()),
        "agents": agents_by_id(frame["project"]["id"]),
    }
