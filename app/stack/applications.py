"""Ratchet's own processes: web, workers, beat and Flower."""

import os
import signal
import socket
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import httpx
from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from app.core.broker import CASES_QUEUE_PREFIX, OVERFLOW_QUEUE, Queue
from app.core.processes import python_module
from app.core.settings import settings
from app.stack.passwords import store_password
from app.stack.services import Service, accepts_connections

MIGRATE = python_module("app.migrations")
_WORKER = python_module("celery", "--quiet", "--app", "workers.celery_app", "worker")
_CELERY = python_module("celery", "--quiet", "--app", "workers.bare_app")
_FLOWER_SOCKET = "flower.sock"
_PROCESS_CHECKS = {"postgres", "redis", "beat", *(f"worker-{queue}" for queue in Queue)}
_TASKS_A_WORKER = 2
_OVERFLOW_TASKS = 4


def web(url: str, options: dict[str, Any]) -> Service:
    """Return the service for the web server."""
    command = python_module("app.interfaces.server")
    return Service("web", command, lambda: _answers(f"{url}/healthz"), options)


def workers(celery: Celery, options: dict[str, Any]) -> list[Service]:
    """Return the services for the Celery workers that run from the start."""
    count, host = settings().workers, socket.gethostname()
    pools = {
        Queue.SEARCHES: f"--concurrency={_TASKS_A_WORKER * count}",
        Queue.SHORT: f"--concurrency={_TASKS_A_WORKER}",
        Queue.TICKS: "--pool=solo",
    }
    services = [_worker(queue, queue, pool, celery, options) for queue, pool in pools.items()]
    # A task's own worker runs cases too, so it is the first.
    for number in range(2, count + 1):
        name, queue = f"cases-{number}", f"{CASES_QUEUE_PREFIX}{host}-{number}"
        services.append(_worker(name, queue, pools[Queue.SHORT], celery, options))
    return services


def overflow_worker(celery: Celery, options: dict[str, Any]) -> Service:
    """Return the service for the worker of tasks that would wait behind searches."""
    pool = f"--concurrency={_OVERFLOW_TASKS}"
    service = _worker(OVERFLOW_QUEUE, OVERFLOW_QUEUE, pool, celery, options)
    return replace(service, is_needed=lambda: _has_messages(celery, OVERFLOW_QUEUE))


def case_worker_command() -> list[str]:
    """Return the command of a worker that runs cases for another machine's tasks."""
    queue = f"{CASES_QUEUE_PREFIX}{socket.gethostname()}-{os.getpid()}"
    return _worker_command(queue, f"cases-{os.getpid()}", f"--concurrency={_TASKS_A_WORKER}")


def _worker(name: str, queue: str, pool: str, celery: Celery, options: dict[str, Any]) -> Service:
    command, node = _worker_command(queue, name, pool), f"{name}@{socket.gethostname()}"
    return Service(f"worker-{name}", command, lambda: _pongs(celery, node), options)


def _worker_command(queue: str, name: str, pool: str) -> list[str]:
    naming = [f"--queues={queue}", f"--hostname={name}@{socket.gethostname()}"]
    return [*_WORKER, *naming, pool, "--without-mingle", "--without-gossip"]


def beat(url: str, options: dict[str, Any]) -> Service:
    """Return the service for Celery beat, which sends the ticks."""
    # It holds no state, and sleeps through gentler signals.
    return Service("beat", [*_CELERY, "beat"], lambda: _works(url), options, signal.SIGKILL)


def flower(sockets: Path, options: dict[str, Any]) -> Service:
    """Return the service for Flower.

    It has no port, which other accounts could reach. The web process serves it.
    """
    path = str(sockets / _FLOWER_SOCKET)
    command = [*_CELERY, "flower", f"--unix_socket={path}", "--url_prefix=flower", "--read_only"]
    return Service(
        "flower",
        command,
        lambda: accepts_connections(path),
        {**options, "env": {**options["env"], "FLOWER_BASIC_AUTH": _flower_login(sockets)}},
        stop_signal=signal.SIGKILL,
    )


def flower_address(sockets: Path) -> str:
    """Return the address of Flower's socket, with its login."""
    return f"unix://{_flower_login(sockets)}@{sockets / _FLOWER_SOCKET}"


def _flower_login(sockets: Path) -> str:
    return f"ratchet:{store_password(sockets)}"


def _answers(url: str) -> bool:
    try:
        return _http().get(url).is_success
    except httpx.TransportError:
        return False


def _works(url: str) -> bool:
    """Tell whether every process shows life.

    A disk that is nearly full must not stop a start: the service reports it, and deletes traces.
    """
    try:
        reply = _http().get(f"{url}/readyz")
        checks = reply.json()["checks"]
    except (httpx.TransportError, ValueError, KeyError):
        return False
    return {check["name"] for check in checks if check["ok"]} >= _PROCESS_CHECKS


@cache
def _http() -> httpx.Client:
    """One for all probes: making a client costs more than asking."""
    return httpx.Client(timeout=2, trust_env=False, verify=False, headers={"Connection": "close"})


def _pongs(celery: Celery, node: str) -> bool:
    try:
        return bool(celery.control.ping(destination=[node], timeout=0.3))
    except OperationalError:
        return False


def _has_messages(celery: Celery, queue: str) -> bool:
    try:
        with celery.pool.acquire(block=True) as connection:
            return bool(connection.default_channel.client.llen(queue))
    except (OperationalError, RedisError, OSError):
        return False
