"""A process that the supervisor keeps alive."""

import signal
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Service:
    name: str
    command: list[str]
    is_ready: Callable[[], bool]
    options: dict[str, Any] = field(default_factory=dict)
    stop_signal: signal.Signals = signal.SIGTERM
    grace_seconds: float = 5
    before_start: Callable[[], None] = lambda: None


def accepts_connections(socket_path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(socket_path) == 0
