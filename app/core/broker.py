"""The Celery app's settings. Redis carries task ids only, and may be wiped at any time."""

import sys
from enum import StrEnum
from typing import Any

from celery import Celery
from kombu.connection import Connection
from kombu.utils.url import maybe_sanitize_url


class Queue(StrEnum):
    """A Celery queue. Each has its own worker, so a long search delays no short task."""

    SEARCHES = "searches"
    SHORT = "short"
    TICKS = "ticks"


# A task that must not wait behind searches is also sent here while they take every slot.
OVERFLOW_QUEUE = "overflow"
# Each worker of cases has a queue of its own, so that a task can offer one batch to each.
CASES_QUEUE_PREFIX = "cases-"


class _MaskedConnection(Connection):
    """Keeps the password in a socket's URL out of a worker's statistics, which Flower shows."""

    def info(self) -> dict[str, Any]:
        shown = super().info()  # type: ignore[no-untyped-call]
        return {**shown, "hostname": maybe_sanitize_url(self.hostname)}


def make_celery(redis_url: str | None) -> Celery:
    """Return a Celery app with Ratchet's settings."""
    celery = Celery("ratchet", broker=(redis_url or "").replace("unix://", "redis+socket://", 1))
    celery.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        # Late acks run a long task twice at once. Leases in Postgres cover a worker's death.
        task_acks_late=False,
        worker_prefetch_multiplier=1,
        worker_send_task_events=True,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # Beat only ticks. Schedules are rows, so it needs no file of its own.
        beat_scheduler="celery.beat:Scheduler",
        # Forking is unsafe with macOS's system libraries.
        worker_pool_start_method="spawn" if sys.platform == "darwin" else "fork",
    )
    celery.amqp.Connection = _MaskedConnection
    return celery


def make_publisher(redis_url: str | None) -> Celery:
    """Return a Celery app that gives up at once when Redis is down."""
    celery = make_celery(redis_url)
    celery.conf.update(
        task_publish_retry=False,
        broker_transport_options={
            "max_retries": 0,
            "socket_connect_timeout": 2,
            "socket_timeout": 2,
        },
    )
    return celery
