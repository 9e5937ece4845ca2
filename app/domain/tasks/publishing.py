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
from app.domain.tasks.models import Task
from app.domain.tasks.workflows import celery_name

log = logging.getLogger(__name__)

BROKER_ERRORS = (OperationalError, RedisError, OSError)
_OUTBOX = "tasks to publish"


def publish_after_commit(session: Session, task: Task) -> None:
    """So that a worker never gets the id of a row that it cannot see yet."""
    task.published_at = func.now()
    if _OUTBOX not in session.info:
        session.info[_OUTBOX] = []
        event.listen(session, "after_commit", _publish_outbox)
    session.info[_OUTBOX].append(task)


def _publish_outbox(session: Session) -> None:
    for task in session.info[_OUTBOX]:
        if not publish(task.id, task.kind, task.queue):
            return


def publish(task_id: UUID, kind: str, queue: str) -> bool:
    try:
        _celery().send_task(celery_name(kind), args=[str(task_id)], queue=queue)
    except BROKER_ERRORS as error:
        log.warning(
            "Redis failed, so the sweeper will publish: %s", error, extra={"task_id": str(task_id)}
        )
        return False
    return True


def waiting_messages(queue: str) -> int:
    with _celery().pool.acquire(block=True) as connection:
        return int(connection.default_channel.client.llen(queue))


@cache
def _celery() -> Celery:
    return make_publisher(settings().redis_url)
