"""The Celery app that workers, beat and Flower load."""

from importlib import import_module
from typing import Any
from uuid import UUID

from celery.signals import worker_process_init

from app.core.broker import Queue, make_celery
from app.core.database import engine
from app.core.settings import settings
from app.domain.tasks.execution import execute
from app.domain.tasks.sweeper import sweep
from app.domain.tasks.workflows import WORKFLOWS, Workflow, celery_name

_SWEEP_SECONDS = 2

celery = make_celery(settings().redis_url)
celery.conf.beat_schedule = {
    "sweep": {
        "task": celery_name("sweep"),
        "schedule": _SWEEP_SECONDS,
        "options": {"queue": Queue.TICKS.value},
    }
}


def _register(workflow: Workflow) -> None:
    def run_task(task_id: str) -> None:
        # Loaded on first use, so that beat, Flower and idle workers start quickly.
        module = import_module(f"workers.workflows.{workflow.kind}")
        execute(UUID(task_id), workflow, module.run)

    celery.task(run_task, name=celery_name(workflow.kind))


def _forget_parent_connections(**_: Any) -> None:
    """A forked child that shared its parent's connections would read the parent's rows."""
    engine().dispose(close=False)


for known in WORKFLOWS:
    _register(known)
celery.task(sweep, name=celery_name("sweep"), send_events=False)
worker_process_init.connect(_forget_parent_connections)
