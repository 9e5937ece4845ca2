"""The state of the service itself."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.core.broker import Queue
from app.core.database import transaction
from app.core.next_steps import NextStep
from app.core.outages import REFUSED_WRITE_ADVICE
from app.core.settings import settings
from app.core.text import first_of
from app.domain.access import Scope
from app.domain.connections import unreadable_connections
from app.domain.notifications import failing_channels, unreadable_channels
from app.domain.preferences import unreadable_brain_keys
from app.domain.production import blocked_monitors, silent_monitors
from app.domain.secrets import unreadable_secrets
from app.domain.tasks import (
    BEAT,
    BROKER_ERRORS,
    PULSE_LIFETIME,
    Schedule,
    recent_pulses,
    waiting_messages,
)
from app.domain.traces import full_projects
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from app.operations.refused_writes import refused_writes
from schemas.common import PageQuerySchema
from schemas.service import ChecksSchema, SchedulePageSchema

# Postgres writes its log in files of 16 MiB, and stops when it cannot begin the next.
_FULL_BELOW_BYTES = 64 * 2**20
_SILENT = f"in the last {PULSE_LIFETIME.seconds} s"


@dataclass(frozen=True)
class ReadinessCheck:
    """The result of checking one part of the service."""

    name: str
    # None when all is well.
    problem: str | None
    # False where the service still takes work, so that no proxy stops sending it traces.
    is_vital: bool = True

    @property
    def ok(self) -> bool:
        """Whether the check passed."""
        return self.problem is None


@dataclass(frozen=True)
class _Stalled:
    """Things of one kind that wait for a person."""

    check: str
    what: str
    names: list[str]
    advice: str

    def as_check(self, with_names: bool) -> ReadinessCheck:
        which = first_of(self.names, 5) if with_names else len(self.names)
        problem = f"{self.what}: {which}. {self.advice}" if self.names else None
        return ReadinessCheck(self.check, problem, is_vital=False)


def readiness(with_names: bool = False) -> list[ReadinessCheck]:
    """Check whether work would be done, and what waits for a person."""
    try:
        waiting_messages(Queue.TICKS)
        checks = [ReadinessCheck("redis", None)]
    except BROKER_ERRORS:
        checks = [
            ReadinessCheck("redis", "Redis does not answer. Tasks are accepted, and wait for it.")
        ]
    try:
        with transaction() as session:
            roles = {pulse.role for pulse in recent_pulses(session)}
            stalled = _stalled(session)
    except DBAPIError:
        return [ReadinessCheck("postgres", "Postgres does not answer."), *checks, _disk()]
    for queue in Queue:
        silent = f"No worker of the queue `{queue}` answered {_SILENT}. Start one."
        checks.append(ReadinessCheck(f"worker-{queue}", None if queue in roles else silent))
    silent = f"No tick arrived {_SILENT}, so nothing is swept or scheduled. Start beat."
    return [
        ReadinessCheck("postgres", None),
        *checks,
        ReadinessCheck("beat", None if BEAT in roles else silent),
        _disk(),
        *(each.as_check(with_names) for each in stalled),
    ]


def _disk() -> ReadinessCheck:
    if refused_writes.is_refusing:
        return ReadinessCheck("disk", f"The database refused a write. {REFUSED_WRITE_ADVICE}")
    # For root, the database lies outside the home.
    for folder in filter(Path.exists, (settings().home, settings().home / "postgres")):
        if (free := shutil.disk_usage(folder).free) < _FULL_BELOW_BYTES:
            return ReadinessCheck(
                "disk", f"Ratchet's disk has only {free // 2**20} MiB left. Make room."
            )
    return ReadinessCheck("disk", None)


def _stalled(session: Session) -> list[_Stalled]:
    return [
        _Stalled(
            "monitors",
            "Monitors that run no check",
            [monitor.title for monitor in blocked_monitors(session)],
            f"{NextStep.LIST_MONITORS.link('See what each needs')}.",
        ),
        _Stalled(
            "channels",
            "Channels that deliver no alert",
            [channel.name for channel in failing_channels(session)],
            f"{NextStep.LIST_CHANNELS.link('See why')}.",
        ),
        _Stalled(
            "traffic",
            "Agents whose traces have stopped",
            [monitor.title for monitor in silent_monitors(session)],
            "Check the agent and its exporter, or pause its monitor.",
        ),
    ]


@operation("GET /api/diagnosis", reply=ChecksSchema, scope=Scope.ADMIN)
def diagnose_service(context: Context) -> dict[str, Any]:
    """Check the service's parts, its stored credentials and the storage budgets."""
    unreadable = unreadable_secrets(context.session) + unreadable_connections(context.session)
    names = ", ".join(
        unreadable + unreadable_channels(context.session) + unreadable_brain_keys(context.session)
    )
    problem = (
        f"Stored under another RATCHET_SECRET_KEY: {names}. Restore that key, or set them again."
    )
    checks = [
        *readiness(with_names=True),
        ReadinessCheck("credentials", problem if names else None),
    ]
    if full := ", ".join(full_projects(context.session)):
        problem = (
            f"At the storage budget, so new traces are refused: {full}. "
            f"{NextStep.RAISE_STORAGE_BUDGET.link('Raise it')}, or delete old traces."
        )
        checks.append(ReadinessCheck("evidence", problem))
    return {"ok": all(check.ok for check in checks), "checks": checks}


@operation("GET /api/schedules", request=PageQuerySchema, reply=SchedulePageSchema)
def list_schedules(context: Context, **paging: Any) -> Page[Schedule]:
    """List what runs on a schedule, and when it runs next."""
    return page(context.session, Schedule, **paging)
