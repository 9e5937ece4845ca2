"""Explains what messages name and no form can change."""

from app.core.database import Json
from app.interfaces.web.messages import SERVICE_VARIABLES
from app.interfaces.web.routing import page


@page("/help", "help.html")
def help_page() -> Json:
    """Show how to change ratchet.toml and the service's environment, and where the logs are."""
    return {"variables": SERVICE_VARIABLES}
