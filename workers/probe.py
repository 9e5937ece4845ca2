"""A container's health check. Usage: python -m workers.probe ROLE, a queue's name or `beat`."""

import socket
import sys

from app.core.database import transaction
from app.domain.tasks import BEAT, recent_pulses


def is_alive(role: str) -> bool:
    """Return whether this host's worker of a queue, or beat, has a recent pulse."""
    with transaction() as session:
        hosts = {pulse.host for pulse in recent_pulses(session) if pulse.role.startswith(role)}
    # Beat's pulse is written by whichever worker its tick reached.
    return bool(hosts) if role == BEAT else socket.gethostname() in hosts


if __name__ == "__main__":
    sys.exit(0 if is_alive(sys.argv[1]) else f"No recent pulse from {sys.argv[1]}.")
