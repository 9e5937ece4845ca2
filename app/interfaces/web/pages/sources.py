"""Where a project's traces come from: an exporter, a file or a provider."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.interfaces.web.pages.projects import project_frame
from app.interfaces.web.pages.settings import addresses
from app.interfaces.web.reading import read, read_page
from app.interfaces.web.routing import page


@page("/projects/<uuid:project_id>/sources", "sources/project.html")
def project_sources(project_id: UUID) -> Json:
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
    return {"projects": read_page("list_project_summaries"), "providers": _providers()}


@page("/settings/connections/<uuid:connection_id>", "sources/connection.html")
def connection(connection_id: UUID) -> Json:
    found = read("get_connection", connection_id=connection_id)
    return project_frame(found["project_id"]) | {
        "connection": found,
        "provider": _providers()[found["provider"]],
        "acquisitions": read_page("list_acquisitions", connection_id=connection_id),
    }


@page("/acquisitions/<uuid:acquisition_id>", "sources/acquisition.html")
def acquisition(acquisition_id: UUID) -> Json:
    found = read("get_acquisition", acquisition_id=acquisition_id)
    return {
        "pull": found,
        "connection": read("get_connection", connection_id=found["connection_id"]),
    }


def _providers() -> dict[str, Json]:
    return {each["name"]: each for each in read("list_providers")["items"]}
