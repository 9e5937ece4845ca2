"""From an agent to its prompt in the registry."""

from uuid import UUID

from app.core.errors import NotFound
from app.domain.agents import Agent
from app.domain.prompts import PromptVersion, active_prompt
from app.operations.operation import Context, operation
from schemas.prompts import PromptVersionSchema


@operation("GET /api/agents/{agent_id}/prompt", reply=PromptVersionSchema)
def get_agent_prompt(context: Context, agent_id: UUID) -> PromptVersion:
    """Show an agent's active prompt in the registry, and the name that it has there."""
    agent = Agent.get(context.session, agent_id)
    if prompt := active_prompt(context.session, agent.id):
        return prompt
    raise NotFound(f"{agent.name} has no prompt in the registry.")
