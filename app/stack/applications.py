"""Ratchet's own processes: web, workers, beat and Flower."""

import signal
import socket
from functools import cache
from pathlib import Path
from typing import Any

import httpx
from celery import Celery
from kombu.exceptions import OperationalError

from app.core.broker import Queue
from app.core.processes import python_module
from app.stack.passwords import store_password
from app.stack.services import Service, accepts_connections

MIGRATE = python_module("app.migrations")
_WORKER = python_module("celery", "--quiet", "--app", "workers.celery_app", "worker")
_CELERY = python_module("celery", "--quiet", "--app", "workers.bare_app")
_FLOWER_SOCKET = "flower.sock"
_PROCESS_CHECKS = {"postgres", "redis", "beat", *(f"worker-{queue}" for queue in Queue)}
_POOLS = {
    Queue.SEARCHES: ["--concurrency=2"],
    Queue.SHORT: ["--concurrency=2"],
    Queue.TICKS: ["--pool=solo"],
}


def web(url: str, options: dict[str, Any]) -> Service:
    """Return the service for the web server."""
    command = python_module("app.interfaces.server")
    return Service("web", command, lambda: _answers(f"{url}/healthz"), options)


def worker(queue: Queue, celery: Celery, options: dict[str, Any]) -> Service:
    """Return the service for the Celery worker of a queue."""
    node = f"{queue}@{socket.gethostname()}"
    naming = [f"--queues={queue}", f"--hostname={node}"]
    return Service(
        f"worker-{queue}",
        [*_WORKER, *naming, *_POOLS[queue], "--without-mingle", "--without-gossip"],
        lambda: _pongs(celery, node),
        options,
    )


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
