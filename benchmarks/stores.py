"""A throwaway Postgres and Redis, and this process pointed at them."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from app.core.account import socket_folder
from app.core.database import engine
from app.core.processes import python_module
from app.core.settings import settings
from app.migrations.upgrade import upgrade
from app.stack import postgres, redis
from app.stack.services import Service, ServiceGroup
from app.stack.state import log_folder


@contextmanager
def stores(**variables: str) -> Iterator[ServiceGroup]:
    with tempfile.TemporaryDirectory() as home, socket_folder() as sockets:
        urls = {
            "RATCHET_DATABASE_URL": postgres.url(sockets),
            "RATCHET_REDIS_URL": redis.url(sockets),
        }
        os.environ.update(RATCHET_HOME=home, **urls, **variables)
        settings.cache_clear()
        log_folder().mkdir()
        group = ServiceGroup(threading.Event(), longest_pause=0.5)
        try:
            group.start([postgres.service(sockets), redis.service(sockets)])
            upgrade(postgres.url(sockets))
            yield group
        finally:
            engine().dispose()
            group.stop()
            shutil.rmtree(postgres.storage())


def celery(name: str, *arguments: str) -> Service:
    """A worker or beat that knows the benchmarks' workflows beside the product's."""
    command = python_module("celery", "--quiet", "--app", "benchmarks.workflows", *arguments)
    return Service(name, command, lambda: True, grace_seconds=1)


def worker(name: str, queue: str, pool: str) -> Service:
    options = [
        f"--queues={queue}",
        f"--hostname={name}@%h",
        pool,
        "--without-mingle",
        "--without-gossip",
    ]
    return celery(name, "worker", *options)
