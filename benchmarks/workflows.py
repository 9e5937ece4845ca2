"""The product's Celery app, with synthetic workflows for the engine's benchmarks."""

import time
from functools import partial
from pathlib import Path
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.broker import Queue
from app.core.database import Json, transaction
from app.domain.projects.models import Project
from app.domain.tasks.models import CallKind
from app.domain.tasks.run import Paid, TaskRun
from app.domain.tasks.workflows import Workflow
from workers.bare_app import celery
from workers.celery_app import register

__all__ = ["EMPTY_STEPS", "PAID_STEPS", "SPREAD_CASES", "STEPS", "celery"]

STEPS = 10
EMPTY_STEPS = Workflow("empty_steps", Queue.SHORT, Json, Json)
PAID_STEPS = Workflow("paid_steps", Queue.SHORT, Json, Json)
SPREAD_CASES = Workflow("spread_cases", Queue.SEARCHES, Json, Json)


def empty_steps(task: TaskRun[Json]) -> Json:
    for number in range(STEPS):
        task.step(f"step {number}", lambda _: {"done": True}, Json)
    return {"finished": time.time()}


def paid_steps(task: TaskRun[Json]) -> Json:
    """Each round makes a call, which leaves a line in a file, and then writes a row."""

    def pay(name: str) -> Paid:
        with Path(task.input["ledger"]).open("a") as ledger:
            ledger.write(f"{name} {task.lease.token}\n")
        time.sleep(0.03)
        return Paid({"token": task.lease.token})

    def write(name: str, session: Session) -> Json:
        session.add(Project(name=name))
        session.flush()
        time.sleep(0.01)
        return {}

    paid_by = {}
    for name in (f"{task.id}/{number}" for number in range(STEPS)):
        paid_by[name] = task.call(CallKind.AGENT, name, 0, partial(pay, name))["token"]
        task.step(name, partial(write, name), Json)
    return paid_by


def spread_cases(task: TaskRun[Json]) -> Json:
    """A real evaluation, whose agent answers with the line that it left in a file."""
    # Slow to load, and most of the benchmarks' workers never need them.
    from app.config import AgentConfig
    from app.domain.datasets import Split, cases_of
    from app.domain.evaluation import Evaluator, open_evaluation
    from app.domain.projects import ProjectSource, take_base
    from app.integrations.brains import HostedAccess
    from app.integrations.models import Models

    project_id, agent_id, dataset_id = map(UUID, task.input["ids"])
    with transaction() as session:
        project = Project.get(session, project_id)
        cases = cases_of(session, dataset_id, Split.TRAIN)
    source = ProjectSource(project, take_base(project, task.processes), task.processes)
    config = AgentConfig(run=f"python3 agent.py {task.input['ledger']}", concurrency=6)
    evaluator = Evaluator(agent_id=agent_id, dataset_id=dataset_id, config=config)
    models = Models(task.processes, HostedAccess(None, None), source.folder)
    with open_evaluation(task, source, evaluator, models) as evaluation:
        results = evaluation.results(source.base.revision, cases, "Scoring")
        return {case.input: result.output for case, result in zip(cases, results, strict=True)}


register(SPREAD_CASES, spread_cases)
register(EMPTY_STEPS, empty_steps)
register(PAID_STEPS, paid_steps)
