"""Finding agents, and correcting what was found."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from app.domain import agents, joining
from app.domain.agents import Agent, BindingEdit, BoundSlot
from app.domain.joining import PossibleTwin, possible_twins
from app.domain.projects import Project, folder_of, follow_ref
from app.domain.secrets import Masker, known_secrets
from app.domain.tasks import DETECT, DetectInput, Task, submit
from app.domain.traces import Selector
from app.operations.operation import Context, operation
from app.operations.paging import Page, page, page_at
from schemas.bindings import (
    AgentPageSchema,
    AgentQuerySchema,
    AgentSchema,
    EditSchema,
    JoinSchema,
    NewAgentSchema,
    PossibleTwinPageSchema,
    QuotingSchema,
    SlotTextPageSchema,
)
from schemas.common import PageQuerySchema
from schemas.projects import RefreshSchema
from schemas.tasks import StartSchema, TaskSchema


@dataclass(frozen=True)
class SlotText(BoundSlot):
    """A slot with its text, if a scan has read that."""

    text: str | None = None


@operation(
    "POST /api/projects/{project_id}/detect", request=StartSchema, reply=TaskSchema, status=202
)
def detect_agents(context: Context, project_id: UUID, auto_resume: bool) -> Task:
    """Start a task that finds a project's agents.

    It reads the newest committed code, runs none of it, and needs no model.
    """
    folder_of(Project.get(context.session, project_id))
    return submit(context.session, DETECT, DetectInput(project_id), auto_resume=auto_resume)


@operation(
    "POST /api/projects/{project_id}/refresh", request=RefreshSchema, reply=TaskSchema, status=202
)
def refresh_project(context: Context, project_id: UUID, auto_resume: bool, **move: Any) -> Task:
    """Detect agents at a project's newest commit, or move it to another branch, tag or commit."""
    if "git_ref" in move:
        follow_ref(Project.get(context.session, project_id), move["git_ref"])
    task: Task = detect_agents.function(context, project_id, auto_resume)
    return task


@operation("GET /api/projects/{project_id}/agents", request=AgentQuerySchema, reply=AgentPageSchema)
def list_agents(context: Context, project_id: UUID, inactive: bool, **paging: Any) -> Page[Agent]:
    """List a project's agents."""
    project = Project.get(context.session, project_id)
    conditions = [Agent.joined_id.is_(None) if inactive else Agent.active.is_(True)]
    return page(context.session, Agent, Agent.project_id == project.id, *conditions, **paging)


@operation(
    "POST /api/projects/{project_id}/agents", request=NewAgentSchema, reply=AgentSchema, status=201
)
def add_agent(context: Context, project_id: UUID, **binding: Any) -> Agent:
    """Add an agent by hand.

    A later scan that finds an agent of this name fills in the rest.
    """
    return agents.add_agent(context.session, project_id, _edit(**binding))


@operation("GET /api/agents/{agent_id}", reply=AgentSchema)
def get_agent(context: Context, agent_id: UUID) -> Agent:
    """Show an agent."""
    return Agent.get(context.session, agent_id)


@operation("GET /api/agents/{agent_id}/slots", request=PageQuerySchema, reply=SlotTextPageSchema)
def list_slots(context: Context, agent_id: UUID, limit: int, cursor: str | None) -> Page[SlotText]:
    """List the texts that Go may rewrite in an agent's system, as the last scan found them."""
    agent = Agent.get(context.session, agent_id)
    mask = Masker(known_secrets(context.session, agent.project_id))
    texts = agents.slot_texts(context.session, agent)
    slots = [
        SlotText(**vars(each), text=mask(texts[each.slot]) if each.slot in texts else None)
        for each in agent.system_slots
    ]
    return page_at(slots, int(cursor or 0), limit)


@operation("POST /api/agents/{agent_id}/edit", request=EditSchema, reply=AgentSchema)
def edit_agent(context: Context, agent_id: UUID, reset: list[str], **changes: Any) -> Agent:
    """Change fields of an agent's settings.

    Detection leaves them alone from then on, until they are reset.
    """
    agent = Agent.get(context.session, agent_id)
    agents.edit_agent(context.session, agent, _edit(**changes), reset)
    return agent


@operation(
    "GET /api/projects/{project_id}/twins", request=PageQuerySchema, reply=PossibleTwinPageSchema
)
def list_twins(
    context: Context, project_id: UUID, limit: int, cursor: str | None
) -> Page[PossibleTwin]:
    """List the agents that only traces show, each with the agents in the code that it may be."""
    found = possible_twins(context.session, Project.get(context.session, project_id).id)
    return page_at(found, int(cursor or 0), limit)


@operation("POST /api/agents/{agent_id}/join", request=JoinSchema, reply=AgentSchema)
def join_agent(context: Context, agent_id: UUID, into: UUID) -> Agent:
    """Make an agent without code part of the agent with code that it really is.

    That one gets its traces, issues, monitors, deployments, prompts, lessons and tasks, and its id
    and slug lead there from then on. It cannot be undone.
    """
    agent = Agent.get(context.session, into)
    joining.join_agents(context.session, agent, Agent.get(context.session, agent_id))
    return agent


@operation("POST /api/agents/{agent_id}/exclude", reply=AgentSchema)
def exclude_agent(context: Context, agent_id: UUID) -> Agent:
    """Leave an agent out, also when agents are detected again. Its history stays."""
    agent = Agent.get(context.session, agent_id)
    agent.excluded = True
    return agent


@operation("POST /api/agents/{agent_id}/include", reply=AgentSchema)
def include_agent(context: Context, agent_id: UUID) -> Agent:
    """Take back an exclusion."""
    agent = Agent.get(context.session, agent_id)
    agent.excluded = False
    return agent


@operation("POST /api/agents/{agent_id}/quoting", request=QuotingSchema, reply=AgentSchema)
def set_quoting(context: Context, agent_id: UUID, allowed: bool) -> Agent:
    """Allow or forbid customers' words in an agent's prompts, code and pull requests.

    By default they are forbidden. This is a person's decision.
    """
    agent = Agent.get(context.session, agent_id)
    agent.may_quote_customers = allowed
    return agent


def _edit(**given: Any) -> BindingEdit:
    if given.get("selector"):
        given["selector"] = Selector.of(given["selector"])
    return BindingEdit(**given)
