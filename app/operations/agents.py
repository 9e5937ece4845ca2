"""Finding agents, and making them better."""

from typing import Any
from uuid import UUID

from app.core.database import Json
from app.core.encryption import encrypt
from app.core.errors import InvalidInput
from app.core.model_names import ModelName
from app.domain.agents.models import Agent, Origin
from app.domain.evaluation.models import Dataset
from app.domain.projects.models import Project
from app.domain.projects.registry import folder_of
from app.domain.tasks.budget import Limits
from app.domain.tasks.lifecycle import submit
from app.domain.tasks.models import Task
from app.domain.tasks.workflows import DETECT, OPTIMIZE
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.agents import AgentPageSchema, AgentSchema, GoSchema, NewAgentSchema
from schemas.common import PageQuerySchema
from schemas.tasks import StartSchema, TaskSchema


@operation(
    "POST /api/projects/{project_id}/detect", request=StartSchema, reply=TaskSchema, status=202
)
def detect_agents(context: Context, project_id: UUID, auto_resume: bool) -> Task:
    """Start a task that finds a project's agents.

    It reads the committed code, runs none of it, and needs no model.
    """
    folder_of(Project.get(context.session, project_id))
    return submit(context.session, DETECT, {"project_id": str(project_id)}, auto_resume=auto_resume)


@operation("GET /api/projects/{project_id}/agents", request=PageQuerySchema, reply=AgentPageSchema)
def list_agents(context: Context, project_id: UUID, **paging: Any) -> Page[Agent]:
    """List a project's active agents."""
    project = Project.get(context.session, project_id)
    return page(
        context.session, Agent, Agent.project_id == project.id, Agent.active.is_(True), **paging
    )


@operation(
    "POST /api/projects/{project_id}/agents", request=NewAgentSchema, reply=AgentSchema, status=201
)
def add_agent(context: Context, project_id: UUID, name: str, selector: Json | None) -> Agent:
    """Add an agent by hand."""
    project = Project.get(context.session, project_id)
    agent = Agent(project_id=project.id, name=name, origin=Origin.HAND, selector=selector)
    agent.selector_confirmed = selector is not None
    context.session.add(agent)
    context.session.flush()
    return agent


@operation("GET /api/agents/{agent_id}", reply=AgentSchema)
def get_agent(context: Context, agent_id: UUID) -> Agent:
    """Show an agent."""
    return Agent.get(context.session, agent_id)


@operation("POST /api/agents/{agent_id}/go", request=GoSchema, reply=TaskSchema, status=202)
def go(
    context: Context,
    agent_id: UUID,
    limits: Json,
    auto_resume: bool,
    dataset_id: UUID | None,
    brain: Json | None,
    **wishes: Any,
) -> Task:
    """Start a task that searches for a better version of an agent, and verifies it.

    It works on the project's committed HEAD, and changes nothing in the project.
    """
    agent = Agent.get(context.session, agent_id)
    if dataset_id and Dataset.get(context.session, dataset_id).project_id != agent.project_id:
        raise InvalidInput("That dataset belongs to another project.")
    task_input = {
        "project_id": str(agent.project_id),
        "agent_id": str(agent.id),
        "dataset_id": dataset_id and str(dataset_id),
        "brain": brain and _sealed(brain),
        **wishes,
    }
    return submit(context.session, OPTIMIZE, task_input, Limits(**limits), auto_resume)


def _sealed(brain: Json) -> Json:
    return {
        "model": brain["model"] and str(ModelName.parse(brain["model"])),
        "url": brain["url"],
        "encrypted_key": brain["key"] and encrypt(brain["key"]),
    }
