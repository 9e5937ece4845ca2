"""The state of the service itself."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.exc import DBAPIError

from app.core.broker import Queue
from app.core.database import transaction
from app.domain.access.models import Scope
from app.domain.connections.registry import unreadable_connections
from app.domain.notifications.channels import unreadable_channels
from app.domain.preferences.brain import unreadable_brain
from app.domain.projects.secrets import unreadable_secrets
from app.domain.tasks import pulses
from app.domain.tasks.models import Schedule
from app.domain.tasks.publishing import BROKER_ERRORS, waiting_messages
from app.domain.traces.budget import full_projects
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.service import ChecksSchema, SchedulePageSchema

_SILENT = f"in the last {pulses.SILENCE.seconds} s"


@dataclass(frozen=True)
class Check:
    name: str
    # None when all is well.
    problem: str | None

    @property
    def ok(self) -> bool:
        return self.problem is None


def readiness() -> list[Check]:
    """Whether a task that is submitted now would run. It needs no key, so it names no address."""
    try:
        waiting_messages(Queue.TICKS)
        checks = [Check("redis", None)]
    except BROKER_ERRORS:
        checks = [Check("redis", "Redis does not answer. Tasks are accepted, and wait for it.")]
    try:
        with transaction() as session:
            roles = {pulse.role for pulse in pulses.living(session)}
    except DBAPIError:
        return [Check("postgres", "Postgres does not answer."), *checks]
    for queue in Queue:
        silent = f"No worker of the queue {queue} showed life {_SILENT}. Start one."
        checks.append(Check(f"worker-{queue}", None if queue in roles else silent))
    silent = f"No tick arrived {_SILENT}, so nothing is swept or scheduled. Start beat."
    return [
        Check("postgres", None),
        *checks,
        Check("beat", None if pulses.BEAT in roles else silent),
    ]


@operation("GET /api/diagnosis", reply=ChecksSchema, scope=Scope.ADMIN)
def diagnose_service(context: Context) -> dict[str, Any]:
    """Check the service's parts, its stored credentials and the evidence budgets."""
    unreadable = unreadable_secrets(context.session) + unreadable_connections(context.session)
    names = ", ".join(
        unreadable + unreadable_channels(context.session) + unreadable_brain(context.session)
    )
    problem = (
        f"Stored under another RATCHET_SECRET_KEY: {names}. Restore that key, or set them again."
    )
    checks = [*readiness(), Check("credentials", problem if names else None)]
    if full := ", ".join(full_projects(context.session)):
        problem = (
            f"At the evidence budget, so new traces are refused: {full}. "
            "Raise it with `ratchet traces budget SIZE`, or delete old traces."
        )
        checks.append(Check("evidence", problem))
    return {"ok": all(check.ok for check in checks), "checks": checks}


@operation("GET /api/schedules", request=PageQuerySchema, reply=SchedulePageSchema)
def list_schedules(context: Context, **paging: Any) -> Page[Schedule]:
    """List what runs on a schedule, and when it runs next."""
    return page(context.session, Schedule, **paging)
