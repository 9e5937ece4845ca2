"""What a Fix needs before it can start."""

from uuid import UUID

from sqlalchemy.orm import Session

from app.config import CONFIG_FILE
from app.core.errors import Conflict, InvalidInput
from app.domain.agents import Agent
from app.domain.issues import Issue
from app.domain.projects import Project
from app.integrations.brains import BrainChoice, HostedAccess, chosen_brain


def require_repairable(session: Session, agent: Agent) -> None:
    if not agent.active:
        raise Conflict(f"{agent.name} is excluded, or no longer in the project.")
    if not Project.get(session, agent.project_id).has_code:
        raise Conflict(
            f"The project of {agent.name} has no code. Add a folder or a git URL under that "
            "project's name, and give the agent its owned paths."
        )
    if not agent.owned_paths:
        raise Conflict(
            f"{agent.name} owns no paths, so nothing may be changed. Set its `owned_paths`, or "
            f"`owns` in {CONFIG_FILE}."
        )


def require_own_issue(session: Session, agent: Agent, issue_id: UUID) -> None:
    issue = Issue.get(session, issue_id)
    if issue.project_id != agent.project_id:
        raise InvalidInput("That issue belongs to another project.")
    if issue.agent_id and issue.agent_id != agent.id:
        owner = Agent.get(session, issue.agent_id).name
        raise InvalidInput(f"That issue belongs to {owner}, and not to {agent.name}.")


def brain_for(sealed: BrainChoice | None, agent: Agent) -> tuple[str, HostedAccess]:
    name, access = chosen_brain(sealed, agent.declared.model)
    if name is None:
        raise InvalidInput(
            "Fix needs a model to write the check and the repair. Choose one under Settings, or "
            "set RATCHET_MODEL."
        )
    return name, access
