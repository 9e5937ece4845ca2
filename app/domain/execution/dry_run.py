"""A run in which no model can answer. It shows whether the gateway sees an agent's requests.

An agent whose requests went past the gateway would run its write tools. So the gateway passes
nothing on, and every other connection leads to a port that closes it.
"""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from socketserver import BaseRequestHandler, TCPServer
from typing import Any
from urllib.parse import urlsplit

from app.domain.execution.rollouts import Ending
from app.integrations.runners import Command

_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy")


@dataclass(frozen=True)
class DryRun:
    """What an agent did in a dry run."""

    # The tools that its first model request offered. None if the gateway saw no request.
    offered: list[str] | None
    # Whether it tried to connect elsewhere, or to start a write tool.
    was_stopped: bool
    ending: Ending

    @property
    def is_unseen(self) -> bool:
        """Whether it may ask a model without the gateway.

        A run that failed with nothing in its way fails in the same way with a network.
        """
        return self.offered is None and (self.was_stopped or self.ending is Ending.ANSWERED)


class ClosedPort(TCPServer):
    """A port on loopback that closes every connection, and notes that there was one."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), BaseRequestHandler)
        self.was_reached = False

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Refuse the connection."""
        self.was_reached = True
        return False


@contextmanager
def cut_off(
    command: Command, write_tools: Sequence[str], has_served_model: bool
) -> Iterator[tuple[Command, ClosedPort]]:
    """Give the command without a network, apart from Ratchet's own servers.

    The hooks keep Python and Node from connecting, and a proxy keeps other programs from it.
    """
    variables = command.variables
    own = [urlsplit(variables[name]).netloc for name in ("RATCHET_GATEWAY", "RATCHET_URL")]
    # Not every client reads a port there, and all must reach a model that Ratchet serves.
    exempt = ",".join([*own, *(["127.0.0.1"] if has_served_model else [])])
    with ClosedPort() as port:
        threading.Thread(target=port.serve_forever, args=(0.01,), daemon=True).start()
        number = port.socket.getsockname()[1]
        proxies = dict.fromkeys(_PROXIES, f"http://127.0.0.1:{number}") | {"no_proxy": exempt}
        rules = {"closed_port": number, "allowed": own, "write_tools": list(write_tools)}
        added = {name.upper(): value for name, value in proxies.items()}
        added |= {**proxies, "RATCHET_DRY_RUN": json.dumps(rules)}
        try:
            yield replace(command, variables={**variables, **added}), port
        finally:
            port.shutdown()
