"""The product's Celery app, with two synthetic workflows for the engine's benchmarks."""

import time
from functools import partial
from pathlib import Path

from sqlalchemy.orm import Session

from app.core.broker import Queue
from app.core.database import Json
from app.domain.projects.models import Project
from app.domain.tasks.models import CallKind
from app.domain.tasks.run import Paid, TaskRun
from app.domain.tasks.workflows import Workflow
from workers.bare_app import celery
from workers.celery_app import register

__all__ = ["EMPTY_STEPS", "PAID_STEPS", "STEPS", "celery"]

STEPS = 10
EMPTY_STEPS = Workflow("empty_steps", Queue.SHORT, Json, Json)
PAID_STEPS = Workflow("paid_steps", Queue.SHORT, Json, Json)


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


register(EMPTY_STEPS, empty_steps)
register(PAID_STEPS, paid_steps)
