"""An agent's overview and activity, and what all of its tabs show."""

from contextlib import suppress
from uuid import UUID

from flask import request

from app.core.database import Json
from app.core.errors import NotFound
from app.interfaces.web.charts.systems import system_layout
from app.interfaces.web.routing import page
from app.interfaces.web.viewer import read, read_page
from schemas.questions import VARIABLES_QUESTION

# Production checks run by themselves, and would crowd out what a person started.
_STARTED_BY_HAND = ("optimize", "fix", "evaluate")
_RECENT = 4


def agent_frame(agent_id: UUID | str) -> Json:
    """Return what agent/frame.html needs."""
    agent = read("get_agent", agent_id=agent_id)
    return {"agent": agent, "project": read("get_project", project_id=agent["project_id"])}


def agent_or_project(agent_id: UUID | None = None, project_id: UUID | None = None) -> Json:
    """Return the frame of a tab that both have. `scope` narrows a list to the agent."""
    if agent_id:
        frame = agent_frame(agent_id)
    else:
        frame = {"agent": None, "project": read("get_project", project_id=project_id)}
    return {**frame, "scope": {"project_id": frame["project"]["id"], "agent_id": agent_id}}


def agents_by_id(project_id: UUID | str) -> dict[str, Json]:
    """Return all of a project's agents."""
    agents = read("list_agents", project_id=project_id, inactive=True, limit=1000)["items"]
    return {agent["id"]: agent for agent in agents}


def twins_in(project_id: UUID | str) -> list[Json]:
    """Return what the card in agent/twins.html needs."""
    twins: list[Json] = read("list_twins", project_id=project_id)["items"]
    return twins


def system_card(agent: Json) -> Json:
    """Return what the card in agent/system.html needs."""
    return {
        "agent": agent,
        "layout": agent["system"] and system_layout(agent["system"]),
        "slots": read("list_slots", agent_id=agent["id"], limit=1000)["items"],
    }


@page("/agents/<uuid:agent_id>", "agent/overview.html")
def agent_overview(agent_id: UUID) -> Json:
    """Show an agent with its latest tasks, and the form for Go."""
    frame = agent_frame(agent_id)
    project_id = frame["project"]["id"]
    tasks = [
        task
        for kind in _STARTED_BY_HAND
        for task in read("list_activity", agent_id=agent_id, kind=kind, limit=_RECENT)["items"]
    ]
    tasks.sort(key=lambda task: task["created_at"], reverse=True)
    used = read("list_datasets", project_id=project_id, agent_id=agent_id)["items"]
    prompt = None
    with suppress(NotFound):
        prompt = read("get_agent_prompt", agent_id=agent_id)
    return {
        **frame,
        "unfinished": [task for task in tasks if not task["finished_at"]],
        "latest": next((task for task in tasks if task["finished_at"]), None),
        "datasets": read("list_datasets", project_id=project_id, limit=1000)["items"][::-1],
        "last_dataset": next(iter(used), None),
        "checks": read("list_checks", agent_id=agent_id, retired=False, limit=5),
        "prompt": prompt,
        "system": system_card(frame["agent"]),
        "entries": [] if frame["agent"]["is_entry"] else _entries_to(frame["agent"]),
        "twins": [
            each
            for each in twins_in(project_id)
            if frame["agent"]["id"] in (each["twin"]["id"], each["candidates"][0]["id"])
        ],
        "model": read("get_model"),
        "secrets": [
            secret
            for secret in read("list_secrets", project_id=project_id, limit=1000)["items"]
            if not secret["is_optional"]
        ],
        "variables_question": f"{VARIABLES_QUESTION} ",
    }


def _entries_to(member: Json) -> list[Json]:
    """Return the entry agents whose systems have this agent."""
    return [
        agent
        for agent in agents_by_id(member["project_id"]).values()
        if agent["active"] and agent["is_entry"] and agent["system"]
        if any(node["agent_id"] == member["id"] for node in agent["system"]["nodes"])
    ]


@page("/agents/<uuid:agent_id>/plan", "agent/plan.html")
def agent_plan(agent_id: UUID) -> Json:
    """Show what Go would do. That takes a moment, so the overview loads it from here."""
    plan = read("preview_go", agent_id=agent_id, goal=request.args.get("goal"))
    return {**agent_frame(agent_id), "plan": plan}


@page("/agents/<uuid:agent_id>/activity", "agent/activity.html")
def agent_activity(agent_id: UUID) -> Json:
    """List an agent's tasks with their attempts."""
    tasks = read_page("list_activity", agent_id=agent_id, kind=request.args.get("kind"), limit=10)
    return {**agent_frame(agent_id), "tasks": tasks}
