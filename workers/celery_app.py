"""The Celery app that workers load, with a task for each workflow."""

import logging
from importlib import import_module
from typing import Any
from uuid import UUID

from celery import signals
from sqlalchemy.exc import DBAPIError

from app.core.database import engine
from app.core.garbage import collect_less_often
from app.core.keys import make_home
from app.core.outages import is_refused_write
from app.domain.tasks import (
    BATCH,
    WORKFLOWS,
    Body,
    Input,
    Result,
    TaskRun,
    Workflow,
    celery_name,
    execute,
    pulse,
    work_on_batch,
)
from workers.bare_app import celery

__all__ = ["celery", "register"]

log = logging.getLogger(__name__)


def register(workflow: Workflow[Input, Result], body: Body[Input, Result]) -> None:
    """Make a workflow's code a Celery task."""

    def run_task(task_id: str) -> None:
        execute(UUID(task_id), workflow, body)

    celery.task(run_task, name=celery_name(workflow.kind))


def _body_of(kind: str) -> Body[Any, Any]:
    def run(task: TaskRun) -> Any:
        # Loaded on first use, so that idle workers start quickly.
        workflow = import_module(f"workers.workflows.{kind}")
        try:
            return workflow.run(task)
        except DBAPIError as error:
            if is_refused_write(error):
                import_module("app.operations.refused_writes").refused_writes.note_refused()
            raise

    return run


def _batch(batch_id: str) -> None:
    # After the claim, so that the heartbeat runs while the evaluation's modules load.
    work_on_batch(
        UUID(batch_id), lambda batch: import_module("app.domain.evaluation").run_batch(batch)
    )


def _tick() -> None:
    # Loaded on first use, like a workflow.
    import_module("workers.ticks").tick()


def _pulse_for_queues(**_: Any) -> None:
    """Runs in the worker's main process, so a busy pool does not silence it."""
    try:
        for queue in celery.amqp.queues.consume_from:
            pulse(queue)
    except DBAPIError:
        log.warning("A pulse was lost: the database did not answer")


def _forget_parent_connections(**_: Any) -> None:
    """A forked child that shared its parent's connections would read the parent's rows."""
    engine().dispose(close=False)


for known in WORKFLOWS.values():
    register(known, _body_of(known.kind))
celery.task(_batch, name=celery_name(BATCH))
# Without events, ticks do not crowd the real tasks out of Flower.
celery.task(_tick, name=celery_name("tick"), send_events=False)
signals.worker_init.connect(lambda **_: make_home(), weak=False)
signals.worker_init.connect(lambda **_: collect_less_often(), weak=False)
signals.heartbeat_sent.connect(_pulse_for_queues)
signals.worker_process_init.connect(_forget_parent_connections)
