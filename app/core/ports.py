"""TCP ports on this machine."""

import socket

from filelock import BaseFileLock, FileLock

from app.core.settings import settings


def claimable_port(host: str, port: int = 0) -> int:
    """Return the port, or any free one for 0. Raises OSError when it cannot be bound."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        return int(listener.getsockname()[1])


def port_lock(port: int) -> BaseFileLock:
    """Return the lock that keeps two homes from taking one port at the same time."""
    settings().cache.mkdir(parents=True, exist_ok=True)
    return FileLock(settings().cache / f"port-{port}.lock")
