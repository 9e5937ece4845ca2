"""Projects, and a project's agents, secrets, storage and sources of traces."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.interfaces.web.pages.agent import system_card, twins_in
from app.interfaces.web.routing import page
from app.interfaces.web.viewer import read, read_page

# The most that a select offers, or that a page names without paging.
CHOICES = 1000
_SYSTEMS_SHOWN = 2
_MOST_AGENT_BUTTONS = 3
_BUDGETS = [size * 2**30 for size in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)]


def project_frame(project_id: UUID | str) -> Json:
    """Return what project/frame.html needs."""
    return {"project": read("get_project", project_id=project_id)}


def names_by_id(found: Json) -> dict[str, str]:
    """Return the names in a page of records."""
    return {each["id"]: each["name"] for each in found["items"]}


def improvable(agents: list[Json]) -> list[Json]:
    """Return the entry agents that have code, if they are few enough for a button each."""
    entries = [agent for agent in agents if agent["is_entry"] and agent["owned_paths"]]
    return entries if len(entries) <= _MOST_AGENT_BUTTONS else []


@page("/projects", "project/list.html")
def projects() -> Json:
    """List projects."""
    return {"projects": read_page("list_project_summaries")}


@page("/projects/<uuid:project_id>", "project/agents.html")
def project_agents(project_id: UUID) -> Json:
    """Show a project with its agents."""
    own = {"project_id": project_id}
    active = read("list_agents", limit=CHOICES, **own)
    entries = [agent for agent in active["items"] if agent["is_entry"] and agent["system"]]
    entries.sort(key=lambda agent: -len(agent["system"]["nodes"]))
    return project_frame(project_id) | {
        "agents": read_page("list_agents", inactive=True, **own),
        "agent_names": names_by_id(active),
        "systems": [system_card(agent) for agent in entries[:_SYSTEMS_SHOWN]],
        "connection_names": names_by_id(read("list_connections", limit=CHOICES, **own)),
        "twins": twins_in(project_id),
        "detection": read("get_detection", **own)["task"],
        "recommendations": read_page("list_recommendations", cursor_name="next", limit=5, **own),
    }


@page("/projects/<uuid:project_id>/secrets", "project/secrets.html")
def project_secrets(project_id: UUID) -> Json:
    """List a project's stored variables."""
    listed = read("list_secrets", project_id=project_id, limit=1000)
    agents = read("list_agents", project_id=project_id, limit=CHOICES)["items"]
    return project_frame(project_id) | {"secrets": listed, "improvable": improvable(agents)}


@page("/projects/<uuid:project_id>/storage", "project/storage.html")
def project_storage(project_id: UUID) -> Json:
    """Show how much of its evidence budget a project uses."""
    evidence = read("get_evidence", project_id=project_id)
    return project_frame(project_id) | {
        "evidence": evidence,
        "budgets": sorted({*_BUDGETS, evidence["budget_bytes"]}),
        "gaps": read_page("list_evidence_gaps", project_id=project_id),
    }


@page("/projects/<uuid:project_id>/sources", "sources/project.html")
def project_sources(project_id: UUID) -> Json:
    """Show the ways to get traces into a project."""
    providers = _providers()
    return project_frame(project_id) | {
        "addresses": addresses(),
        "providers": providers,
        "provider": providers.get(request.args.get("provider", "")),
        "connections": read_page("list_connections", project_id=project_id),
        "newest": read("list_traces", project_id=project_id, limit=1)["items"],
    }


@page("/settings/connections", "sources/connections.html")
def connections() -> Json:
    """List the connections of all projects."""
    return {"projects": read_page("list_project_summaries"), "providers": _providers()}


@page("/settings/connections/<uuid:connection_id>", "sources/connection.html")
def connection(connection_id: UUID) -> Json:
    """Show a connection with its pulls."""
    found = read("get_connection", connection_id=connection_id)
    return project_frame(found["project_id"]) | {
        "connection": found,
        "provider": _providers()[found["provider"]],
        "acquisitions": read_page("list_acquisitions", connection_id=connection_id),
    }


@page("/acquisitions/<uuid:acquisition_id>", "sources/acquisition.html")
def acquisition(acquisition_id: UUID) -> Json:
    """Show what one pull brought."""
    found = read("get_acquisition", acquisition_id=acquisition_id)
    return {
        "pull": found,
        "connection": read("get_connection", connection_id=found["connection_id"]),
    }


def _providers() -> dict[str, Json]:
    return {each["name"]: each for each in read("list_providers")["items"]}


def addresses() -> Json:
    """Return the service's addresses, with the URL that others should use."""
    known: Json = read("get_addresses")
    return known | {"url": (known["public_url"] or request.host_url).rstrip("/")}
