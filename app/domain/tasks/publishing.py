"""Tells the workers about queued tasks. When a message is lost, the sweeper sends another."""

import logging
from functools import cache
from uuid import UUID

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError
from sqlalchemy import event, func
from sqlalchemy.orm import Session

from app.core.broker import make_publisher
from app.core.settings import settings
from app.domain.tasks.models import Task, TaskState
from app.domain.tasks.workflows import celery_name

log = logging.getLogger(__name__)


def enqueue(session: Session, task: Task) -> None:
    """Publishes after the commit, so that a worker never gets the id of a row it cannot see."""
    task.state = TaskState.QUEUED
    task.published_at = func.now()
    session.flush()
    message = (task.id, task.kind, task.queue)
    event.listen(session, "after_commit", lambda _: publish(*message), once=True)


def publish(task_id: UUID, kind: str, queue: str) -> None:
    try:
        _celery().send_task(celery_name(kind), args=[str(task_id)], queue=queue)
    except (OperationalError, RedisError, OSError) as error:
        log.warning("Task %s waits for the sweeper, since Redis failed: %s", task_id, error)


def waiting_messages(queue: str) -> int:
    with _celery().pool.acquire(block=True) as connection:
        return int(connection.default_channel.client.llen(queue))


@cache
def _celery() -> Celery:
    return make_publisher(settings().redis_url)
