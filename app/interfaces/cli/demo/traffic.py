"""Runs one release of the router on tickets. The router exports its own traces."""

import os
import shlex
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rich.progress import track

from app.core.errors import Unavailable
from app.core.processes import Processes
from app.integrations.brains.endpoint import Endpoint
from app.integrations.runners.command import CommandRunner, Ending, Habits
from app.integrations.runners.model_meter import ModelMeter, model_variables
from app.integrations.runners.pipes import Command
from app.integrations.sandbox import places
from app.integrations.sandbox.confinement import Confinement
from app.interfaces.cli.client import Json
from app.interfaces.cli.demo.repository import checkout
from app.interfaces.cli.demo.tickets import Ticket
from app.interfaces.cli.terminal import err
from app.stack.state import last_state

SERVICE = "ratchet-demo-router"
_TIMEOUT_SECONDS = 120
# For the exporter's last batch, with its retries.
_FLUSH_SECONDS = 30
_MOST_FAILURES_IN_A_ROW = 5
# Nothing else: the shell's keys and its own OTEL_* settings must not reach the router.
_PASSED_ON = ("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")


@dataclass(frozen=True)
class Traffic:
    repository: Path
    processes: Processes
    model: Endpoint
    ratchet_url: str
    agent_key: str

    def run(self, deployment: Json, tickets: list[Ticket]) -> dict[str, int]:
        """Each ticket's score, by its id. An outage leaves it unscored, as in an evaluation."""
        runner = CommandRunner(self.processes, _TIMEOUT_SECONDS, Habits())
        scores, failures = {}, 0
        with (
            checkout(self.repository, deployment["revision"]) as folder,
            closing(ModelMeter(self.model, _TIMEOUT_SECONDS, lambda _: True)) as meter,
        ):
            command = self._command(folder, meter.endpoint, deployment)
            try:
                for ticket in track(
                    tickets, "  Routing", console=err, transient=True, disable=not err.is_terminal
                ):
                    meter.begin()
                    answer = meter.complete(runner.ask(command, ticket.id, ticket.text))
                    if answer.ending not in (Ending.RETRYABLE, Ending.KILLED):
                        scores[ticket.id] = int(answer.output == ticket.queue)
                    failures = 0 if answer.ending is Ending.ANSWERED else failures + 1
                    if failures == _MOST_FAILURES_IN_A_ROW:
                        raise Unavailable(
                            f"{failures} tickets in a row failed. On the last, the router "
                            f"{answer.error}.\n{answer.log}"
                        )
                runner.stop(_FLUSH_SECONDS)
            finally:
                runner.stop(0)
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


def _confinement(folder: Path) -> Confinement:
    """As in an evaluation, since the brain may have edited the router's code."""
    sockets = [Path(name) for name in [last_state().sockets] if name]
    return Confinement(
        private=folder / ".git" / "private",
        writable=[folder],
        throwaway=places.shared_folders(),
        read_only=places.installation(),
        hidden=[*places.ratchets_secrets(), *places.shell_files(), *places.logins(), *sockets],
    )
