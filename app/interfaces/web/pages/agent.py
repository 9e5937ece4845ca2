"""An agent's overview, and what all of its tabs show."""

from uuid import UUID

from app.core.database import Json
from app.interfaces.web.reading import read
from app.interfaces.web.routing import page


def agent_frame(agent_id: UUID | str) -> Json:
    """What agent/frame.html needs."""
    agent = read("get_agent", agent_id=agent_id)
    return {"agent": agent, "project": read("get_project", project_id=agent["project_id"])}


@page("/agents/<uuid:agent_id>", "agent/overview.html")
def agent_overview(agent_id: UUID) -> Json:
    return agent_frame(agent_id)
