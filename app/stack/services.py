"""The processes that the supervisor keeps alive, and how they are started and stopped."""

import logging
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from app.core.errors import Unavailable
from app.core.logs import cause_in
from app.core.processes import ProcessGroup
from app.stack.state import log_folder

log = logging.getLogger(__name__)

_START_SECONDS = 120
_LOG_BYTES = 20 * 2**20


@dataclass(frozen=True)
class Service:
    """A process that the supervisor keeps alive."""

    name: str
    command: list[str]
    is_ready: Callable[[], bool]
    options: dict[str, Any] = field(default_factory=dict)
    stop_signal: signal.Signals = signal.SIGTERM
    grace_seconds: float = 5
    before_start: Callable[[], None] = lambda: None
    # For a service that is started on demand. It then stays.
    is_needed: Callable[[], bool] = lambda: True


def accepts_connections(socket_path: str) -> bool:
    """Return whether something listens on a unix socket."""
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(socket_path) == 0


@dataclass
class _Running:
    service: Service
    group: ProcessGroup
    started: float
    pause: float = 0.5


class ServiceGroup:
    """Starts, restarts and stops services, in tiers."""

    def __init__(self, stopping: threading.Event, longest_pause: float = 30) -> None:
        self._longest_pause = longest_pause
        self._stopping = stopping
        self._tiers: list[list[_Running]] = []
        self._on_demand: list[Service] = []

    @property
    def pids(self) -> dict[str, int]:
        """The process id of each running service, by name."""
        return {
            running.service.name: running.group.process.pid
            for tier in self._tiers
            for running in tier
            if running.group.running
        }

    def start(self, services: list[Service]) -> None:
        """Start services as one tier, and wait until all are ready."""
        tier: list[_Running] = []
        self._tiers.append(tier)
        earlier = {service.name: _log_size(service) for service in services}
        tier.extend(_Running(service, _launch(service), time.monotonic()) for service in services)
        for running in tier:
            while not running.service.is_ready():
                for other in tier:
                    if not other.group.running:
                        raise _failed(other.service, "stopped while starting", earlier)
                if time.monotonic() > running.started + _START_SECONDS:
                    raise _failed(running.service, f"was not ready in {_START_SECONDS} s", earlier)
                if self._stopping.wait(0.05):
                    raise Unavailable("Ratchet was stopped while it was starting.")

    def start_on_demand(self, service: Service) -> None:
        """Have `restart_exited` start a service once it is needed."""
        self._on_demand.append(service)

    def restart_exited(self) -> None:
        """Start each service that has exited or is now needed, and trim the logs."""
        for service in [each for each in self._on_demand if each.is_needed()]:
            self._tiers.append([_Running(service, _launch(service), time.monotonic())])
            self._on_demand.remove(service)
        for running in (running for tier in self._tiers for running in tier):
            _trim_log(running.service)
            lived = time.monotonic() - running.started
            if running.group.running or lived < running.pause:
                continue
            code = running.group.process.returncode
            log.warning("%s exited with code %s; starting it again", running.service.name, code)
            running.group.end()
            # A process that keeps dying is retried ever more slowly.
            running.pause = (
                0.5
                if lived > 2 * running.pause + 5
                else min(running.pause * 2, self._longest_pause)
            )
            running.group, running.started = _launch(running.service), time.monotonic()

    def stop(self) -> None:
        """Stop all services, the latest tier first."""
        for tier in reversed(self._tiers):
            for running in tier:
                running.group.ask_to_stop()
            for running in tier:
                running.group.end(running.service.grace_seconds)


def _launch(service: Service) -> ProcessGroup:
    service.before_start()
    with _log(service).open("ab") as output:
        return ProcessGroup(
            service.command,
            service.stop_signal,
            stdout=output,
            stderr=subprocess.STDOUT,
            **service.options,
        )


def _log(service: Service) -> Path:
    return log_folder() / f"{service.name}.log"


def _log_size(service: Service) -> int:
    return _log(service).stat().st_size if _log(service).exists() else 0


def _trim_log(service: Service) -> None:
    """Copies and truncates, because the process keeps the file open."""
    if _log_size(service) > _LOG_BYTES:
        path = _log(service)
        # On a full disk the old lines are given up.
        with suppress(OSError):
            path.with_suffix(".log.1").write_bytes(path.read_bytes())
        path.write_bytes(b"")


def _failed(service: Service, what: str, earlier_bytes: dict[str, int]) -> Unavailable:
    path = _log(service)
    since_start = path.read_bytes()[earlier_bytes[service.name] :].decode(errors="replace")
    return Unavailable(f"{service.name} {what}: {cause_in(since_start)}\nIts full log is {path}.")
