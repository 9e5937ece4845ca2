"""Projects, and a project's agents, secrets and storage."""

from uuid import UUID

from app.core.database import Json
from app.interfaces.web.reading import read, read_page
from app.interfaces.web.routing import page

# The most that a select offers, or that a page names without paging.
CHOICES = 1000
_BUDGETS = [size * 2**30 for size in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)]


def project_frame(project_id: UUID | str) -> Json:
    """What project/frame.html needs."""
    return {"project": read("get_project", project_id=project_id)}


def names_by_id(found: Json) -> dict[str, str]:
    return {each["id"]: each["name"] for each in found["items"]}


@page("/projects", "project/list.html")
def projects() -> Json:
    return {"projects": read_page("list_project_summaries")}


@page("/projects/<uuid:project_id>", "project/agents.html")
def project_agents(project_id: UUID) -> Json:
    own = {"project_id": project_id}
    return project_frame(project_id) | {
        "agents": read_page("list_agents", inactive=True, **own),
        "agent_names": names_by_id(read("list_agents", limit=CHOICES, **own)),
        "connection_names": names_by_id(read("list_connections", limit=CHOICES, **own)),
        "detection": read("get_detection", **own)["task"],
        "recommendations": read_page("list_recommendations", cursor_name="next", limit=5, **own),
    }


@page("/projects/<uuid:project_id>/secrets", "project/secrets.html")
def project_secrets(project_id: UUID) -> Json:
    listed = read("list_secrets", project_id=project_id, limit=1000)
    return project_frame(project_id) | {"secrets": listed}


@page("/projects/<uuid:project_id>/storage", "project/storage.html")
def project_storage(project_id: UUID) -> Json:
    evidence = read("get_evidence", project_id=project_id)
    return project_frame(project_id) | {
        "evidence": evidence,
        "budgets": sorted({*_BUDGETS, evidence["budget_bytes"]}),
        "gaps": read_page("list_evidence_gaps", project_id=project_id),
    }
