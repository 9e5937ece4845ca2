"""Serves two releases of the router side by side. Each exports its own traces.

The tickets lie outside the example, so no search can see them.
"""

import csv
import json
import os
import random
import shlex
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from rich.progress import track

from app.core.errors import Unavailable
from app.core.processes import Processes
from app.integrations.brains import Endpoint, model_variables
from app.integrations.runners import Command, Pipes
from app.integrations.sandbox import (
    Confinement,
    installed_paths,
    login_files,
    ratchets_secrets,
    shared_folders,
    shell_files,
)
from app.interfaces.cli.client import Json
from app.interfaces.cli.demo.repository import checkout
from app.interfaces.cli.terminal import err
from app.stack import last_state

_TICKETS = Path(__file__).parent / "unseen_tickets.csv"
SERVICE = "ratchet-demo-router"
_TIMEOUT_SECONDS = 120
# For the exporter's last batch, with its retries.
_FLUSH_SECONDS = 30
_MOST_FAILURES_IN_A_ROW = 5
# A local model keeps the start of the last prompt cached, which is lost at each change of side.
_TICKETS_IN_A_ROW = 10
_OUTPUT_CAP = 2**20
# Nothing else: the shell's keys and its own OTEL_* settings must not reach the router.
_PASSED_ON = ("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")


@dataclass(frozen=True)
class Ticket:
    """A support ticket with its right queue."""

    id: str
    text: str
    queue: str


def unseen_halves() -> tuple[list[Ticket], list[Ticket]]:
    """Return other tickets for each revision, since a verdict needs independent samples."""
    with _TICKETS.open(encoding="utf-8", newline="") as file:
        tickets = [
            Ticket(f"demo-ticket-{number}", row["ticket"], row["queue"])
            for number, row in enumerate(csv.DictReader(file), 1)
        ]
    random.Random(0).shuffle(tickets)
    return tickets[::2], tickets[1::2]


@dataclass(frozen=True)
class Cohort:
    """A release, and the tickets that it routes."""

    deployment: Json
    tickets: list[Ticket]


@dataclass(frozen=True)
class DemoTraffic:
    """Sends tickets to the router's releases."""

    repository: Path
    processes: Processes
    model: Endpoint
    ratchet_url: str
    agent_key: str

    def run(self, cohorts: list[Cohort]) -> list[dict[str, int]]:
        """Return each cohort's scores by ticket id. An outage leaves a ticket unscored."""
        scores: list[dict[str, int]] = [{} for _ in cohorts]
        failures, order = 0, _interleaved(cohorts)
        with ExitStack() as stack:
            routers = []
            for cohort in cohorts:
                folder = stack.enter_context(
                    checkout(self.repository, cohort.deployment["revision"])
                )
                command = self._command(folder, self.model, cohort.deployment)
                routers.append(Pipes(command, self.processes, _OUTPUT_CAP))
                stack.callback(routers[-1].close)
            for side, ticket in track(
                order, "  Routing", console=err, transient=True, disable=not err.is_terminal
            ):
                reply = _reply(routers[side], ticket)
                if reply and not reply.get("retryable"):
                    scores[side][ticket.id] = int(reply.get("output") == ticket.queue)
                failures = 0 if reply and not reply.get("error") else failures + 1
                if reply is None or failures == _MOST_FAILURES_IN_A_ROW:
                    cause = reply["error"] if reply else "It exited, or gave no answer in time."
                    raise Unavailable(
                        f"The router fails on its tickets. {cause}\n{routers[side].log}"
                    )
            for router in routers:
                router.close(_FLUSH_SECONDS)
        return scores

    def _command(self, folder: Path, model: Endpoint, deployment: Json) -> Command:
        resource = {
            "deployment.environment.name": deployment["environment"],
            "service.version": deployment["release"],
            "vcs.ref.head.revision": deployment["revision"],
            "ratchet.demo": "true",
        }
        variables = {
            **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            **model_variables(model),
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{self.ratchet_url.rstrip('/')}/v1/traces",
            "OTEL_EXPORTER_OTLP_TRACES_HEADERS": f"X-Loop-Key={self.agent_key}",
            "OTEL_SERVICE_NAME": SERVICE,
            "OTEL_RESOURCE_ATTRIBUTES": ",".join(map("=".join, resource.items())),
        }
        sandbox = _confinement(folder)
        return Command(shlex.join([sys.executable, "router.py"]), folder, variables, sandbox)


def _interleaved(cohorts: list[Cohort]) -> list[tuple[int, Ticket]]:
    """Return each ticket with its cohort's number, alternating so that both run at once.

    The newest release begins, because a comparison of cohorts starts with its first trace.
    """
    numbered = [
        (number // _TICKETS_IN_A_ROW, side, ticket)
        for side, cohort in enumerate(cohorts)
        for number, ticket in enumerate(cohort.tickets)
    ]
    numbered.sort(key=lambda each: (each[0], -each[1]))
    return [(side, ticket) for _, side, ticket in numbered]


def _reply(router: Pipes, ticket: Ticket) -> Json | None:
    """Return the router's reply line for a ticket, or None if it exits or stays silent."""
    router.send(json.dumps({"id": ticket.id, "input": ticket.text}).encode() + b"\n")
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while (line := router.read_line(deadline)) is not None:
        with suppress(ValueError):
            if isinstance(reply := json.loads(line), dict) and reply.get("id") == ticket.id:
                return reply
    return None


def _confinement(folder: Path) -> Confinement:
    """Return a sandbox like an evaluation's, since the brain may have edited the router."""
    sockets = [Path(name) for name in [last_state().sockets] if name]
    return Confinement(
        private=folder / ".git" / "private",
        writable=[folder],
        throwaway=shared_folders(),
        read_only=installed_paths(),
        hidden=[*ratchets_secrets(), *shell_files(), *login_files(), *sockets],
    )
