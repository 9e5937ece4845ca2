"""TCP ports on this machine."""

import socket


def claimable_port(host: str, port: int = 0) -> int:
    """Returns the port, or any free one for 0. Raises OSError when it cannot be bound."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        return int(listener.getsockname()[1])
