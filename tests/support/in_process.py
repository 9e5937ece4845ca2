"""Tasks, agents and operations on the `database` fixture, with this process as the worker."""

from pathlib import Path
from uuid import UUID

from app.core.broker import Queue
from app.core.database import transaction
from app.domain.access.keys import Caller
from app.domain.access.models import Scope
from app.domain.agents.models import Agent
from app.domain.projects.models import Project
from app.domain.tasks import lifecycle
from app.domain.tasks.budget import Limits
from app.domain.tasks.metered_brain import open_brain
from app.domain.tasks.models import Step, Task
from app.domain.tasks.run import TaskRun, claim
from app.domain.tasks.workflows import Workflow
from app.integrations.brains.access import HostedAccess
from app.integrations.models import Models

_WORKFLOW = Workflow("test", Queue.SHORT, dict, dict)


def held_task(task_input=None, **limits):
    with transaction() as session:
        task = lifecycle.submit(session, _WORKFLOW, task_input or {}, Limits(**limits), False)
    return TaskRun(claim(task.id))


def resumed(task):
    for action in (lifecycle.pause_task, lifecycle.resume_task):
        with transaction() as session:
            action(session, task.id, "Test")
    return TaskRun(claim(task.id))


def begun_by_another_version(task_id):
    """Makes a task one that another version began, with a step that this one does not know."""
    with transaction() as session:
        Task.get(session, task_id).workflow_version += 1
        session.add(Step(task_id=task_id, name="unknown", result={"done": True}))


def assert_refused_and_kept(task):
    assert task["state"] == "failed"
    assert "Another version of Ratchet began this task" in task["error"]
    with transaction() as session:
        assert session.get(Step, (UUID(task["id"]), "unknown")).result == {"done": True}


def scripted_brain(task, model, name="openai:scripted", prices=None):
    access = HostedAccess(model.url, model.key, prices)
    return open_brain(task, Models(task.processes, access, Path.cwd()), name, str)


def stored(record):
    with transaction() as session:
        session.add(record)
    return record


def new_agent(name="router", project_id=None, **project):
    project_id = project_id or stored(Project(name="shop", **project)).id
    return stored(Agent(project_id=project_id, name=name))


def perform(operation, body=None, actor="Ada", **ids):
    arguments = operation.request().load(body or {}) if operation.request else {}
    return operation.perform(Caller(actor, Scope.ADMIN), {**ids, **arguments})
