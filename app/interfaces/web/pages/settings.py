"""The settings of the whole install."""

from uuid import UUID

from flask import redirect, request
from werkzeug import Response

from app.core.database import Json
from app.interfaces.web.pages.projects import CHOICES, addresses, names_by_id
from app.interfaces.web.routing import page, web
from app.interfaces.web.viewer import may, read, read_page
from app.operations.catalogue import operations_by_name


@web.get("/settings")
def settings_index() -> Response:
    """Redirect to the first tab."""
    return redirect("/settings/model")


@page("/settings/model", "settings/model.html")
def model_settings() -> Json:
    """Show the brain's model."""
    return {"model": read("get_model")}


@page("/settings/notifications", "settings/channels.html")
def channels() -> Json:
    """List notification channels."""
    return {"channels": read_page("list_channels")}


@page("/settings/notifications/<uuid:channel_id>", "settings/channel.html")
def channel(channel_id: UUID) -> Json:
    """Show a channel with its deliveries."""
    state = request.args.get("state")
    return {
        "channel": read("get_channel", channel_id=channel_id),
        "deliveries": read_page("list_deliveries", channel_id=channel_id, state=state),
    }


@page("/settings/keys", "settings/keys.html")
def keys() -> Json:
    """List keys."""
    return {
        "keys": read_page("list_keys") if may("list_keys") else None,
        "project_names": names_by_id(read("list_projects", limit=CHOICES)),
    }


@page("/settings/audit", "settings/audit.html")
def audit_trail() -> Json:
    """List who decided what."""
    return {
        "entries": read_page("list_audit_entries") if may("list_audit_entries") else None,
        "start_tasks": [name for name, each in operations_by_name().items() if each.status == 202],
    }


@page("/settings/storage", "settings/storage.html")
def storage() -> Json:
    """List each project's storage."""
    return {"projects": read_page("list_project_summaries")}


@page("/settings/service", "settings/service.html")
def service() -> Json:
    """Show the service's health and schedules."""
    return {
        "diagnosis": read("diagnose_service") if may("diagnose_service") else None,
        "schedules": read_page("list_schedules"),
        "addresses": addresses(),
    }


@page("/settings/mcp", "settings/mcp.html")
def coding_agents() -> Json:
    """Show how to connect an MCP client."""
    return {"addresses": addresses()}
