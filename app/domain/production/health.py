"""What a check's end means for its monitor: backoff, attention, a backlog or silence."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.next_steps import NextStep
from app.core.retries import Backoff
from app.domain.connections import Acquisition, Connection, StopReason
from app.domain.notifications import raise_alert
from app.domain.production.coverage import coverage_of
from app.domain.production.models import Attention, Monitor
from app.domain.production.periods import Period
from app.domain.production.silence import check_silence
from app.domain.traces import budget_of, budget_problem

_BACKOFF = Backoff.exponential(first=5 * 60, longest=6 * 3600)
# Beyond keeping up, so that the backlog shrinks.
_HEADROOM = 1.5


@dataclass(frozen=True)
class PullOutcome:
    """What a check pulled from its provider. It is empty for a monitor of stored traces."""

    acquisitions: list[Acquisition] = field(default_factory=list)
    # The uncollected time in seconds, before and after.
    backlog: tuple[float, float] = (0, 0)


def record_check(session: Session, monitor: Monitor, pulled: PullOutcome, now: datetime) -> None:
    """Update a monitor after a check: its coverage, silence, problem and backlog."""
    if monitor.enabled:
        check_silence(session, monitor, now)
    monitor.last_check_at = max(now, monitor.last_check_at or now)
    recent = Period(now - timedelta(days=monitor.catch_up_days), now)
    recent = Period(max(recent.since, monitor.created_at), now)
    coverage = coverage_of(session, monitor.agent.project_id, monitor.connection_id, recent)
    monitor.covered_until = next((each.since for each in coverage.uncollected), now)
    last = pulled.acquisitions[-1] if pulled.acquisitions else None
    if last and last.needs_attention:
        ask_for_attention(session, monitor, Attention(str(last.stop)), str(last.reason))
    elif full := budget_problem(budget_of(session, monitor.agent.project_id)):
        ask_for_attention(session, monitor, Attention.EVIDENCE_BUDGET, full)
    elif last and last.stop in (StopReason.PROVIDER, StopReason.RATE_LIMIT):
        back_off(monitor, str(last.reason), last.retry_at)
    else:
        monitor.attention, monitor.problem, monitor.failures = None, None, 0
        if monitor.enabled and monitor.next_check_at is None:
            monitor.next_check_at = clock.now() + monitor.interval
        _track_backlog(session, monitor, pulled)


def back_off(monitor: Monitor, problem: str, retry_at: datetime | None = None) -> None:
    """Record a failed check, and delay the next one, at least until `retry_at`."""
    monitor.attention, monitor.problem, monitor.failures = None, problem, monitor.failures + 1
    if monitor.enabled:
        now = clock.now()
        wait = _BACKOFF.seconds(monitor.failures, ((retry_at or now) - now).total_seconds())
        monitor.next_check_at = now + timedelta(seconds=wait)


def ask_for_attention(session: Session, monitor: Monitor, what: Attention, problem: str) -> None:
    """Mark a monitor as needing a person, and raise one alert about it.

    Its checks stop, unless it only reads stored traces at a full evidence budget. That costs no
    budget, so those checks go on and show the gap.
    """
    stops = bool(monitor.connection_id) or what is Attention.SELECTOR
    if stops:
        monitor.next_check_at = None
        enable = NextStep.ENABLE_MONITOR.link("enable the monitor", monitor_id=monitor.id)
        problem += f" Then {enable}."
    if monitor.attention is not what and not _is_reported_by_another_monitor(
        session, monitor, what
    ):
        title = f"The monitor of {monitor.title} needs attention"
        alert_about_monitor(session, monitor, "attention", uuid4(), title, problem)
    monitor.attention, monitor.problem = what, problem


def alert_about_monitor(
    session: Session, monitor: Monitor, kind: str, occasion: UUID, title: str, text: str
) -> None:
    """Raise an alert that links to the monitor, once for each kind and occasion."""
    raise_alert(
        session,
        key=f"{kind}:{monitor.id}:{occasion}",
        kind=kind,
        title=title,
        text=text,
        project_id=monitor.agent.project_id,
        agent_id=monitor.agent_id,
        path=f"/monitors/{monitor.id}",
    )


def _is_reported_by_another_monitor(session: Session, monitor: Monitor, what: Attention) -> bool:
    """Return whether another monitor of the agent and environment has met the same cause."""
    others = select(Monitor.id).filter_by(
        agent_id=monitor.agent_id,
        environment=monitor.environment,
        connection_id=monitor.connection_id,
        attention=what,
        enabled=True,
    )
    return session.scalar(others.limit(1)) is not None


def _track_backlog(session: Session, monitor: Monitor, pulled: PullOutcome) -> None:
    """Record the backlog, and raise one alert if it grows because `max_traces` is too low."""
    (before, after), earlier = pulled.backlog, monitor.backlog_seconds
    monitor.backlog_seconds = after or None
    if not after or not monitor.connection_id:
        monitor.needed_max_traces = None
        return
    if earlier is None or after <= earlier or monitor.needed_max_traces:
        return
    connection = Connection.get(session, monitor.connection_id)
    minutes = monitor.interval_minutes + connection.overlap_minutes
    traces = sum(each.traces for each in pulled.acquisitions)
    # Without progress, the overlap alone has used up the limit.
    pulled_minutes = (before - after) / 60 or max(connection.overlap_minutes, 1)
    if (a_check := traces / pulled_minutes * minutes) <= monitor.max_traces:
        return
    needed = monitor.needed_max_traces = min(math.ceil(a_check * _HEADROOM), 10_000_000)
    raise_limit = NextStep.CHANGE_MONITOR.link(
        f"Raise the pull limit to {needed:,}",
        monitor_id=monitor.id,
        field="max_traces",
        option=f"max-traces {needed}",
    )
    text = (
        f"{connection.name} has about {a_check:,.0f} traces for each check, counting those of all "
        f"agents and environments in its project. The limit is {monitor.max_traces:,}, so "
        f"{after / 3600:,.1f} hours are uncollected. {raise_limit}."
    )
    title = f"The monitor of {monitor.title} is falling behind"
    alert_about_monitor(session, monitor, "backlog", pulled.acquisitions[-1].id, title, text)
