"""Finds issues in a monitor's new traces: by the brain once a day, and by accepted rules."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.settings import settings
from app.domain.issues import Issue, opinion_by_rule, read_runs, recurrences, store_opinions
from app.domain.preferences import stored_brain
from app.domain.production.measurements import active_measurements
from app.domain.production.models import Monitor, Series
from app.domain.production.periods import Period
from app.domain.production.series import open_series_of
from app.domain.production.traffic import Traffic
from app.domain.secrets import Masker, known_secrets
from app.domain.tasks import ASSESS, GOING, AssessInput, Limits, Task, TaskRun, submit
from app.domain.traces import Trace
from schemas.assessment import DEFAULT_DAYS

_AT_MOST_EVERY = timedelta(days=1)
_LIMITS = Limits(max_seconds=300)
# For a measurement, in one check. Each is read whole, which takes some milliseconds.
_MOST_REVIEWED = 2000
_MOST_ASSESSED = 2000


def start_diagnosis_if_due(session: Session, monitor: Monitor) -> None:
    """Start an assessment of a monitor's new traces, at most once a day.

    It runs on the queue of searches, so that a slow brain delays no check.
    """
    now, last = clock.now(), monitor.diagnosed_at
    brain = monitor.brain or stored_brain(session)
    has_brain = brain.model if brain else settings().model
    if not (monitor.diagnose and monitor.enabled and has_brain):
        return
    if last and now - last < _AT_MOST_EVERY:
        return
    earlier = session.get(Task, monitor.diagnosis_task_id) if monitor.diagnosis_task_id else None
    if earlier and earlier.state in GOING:
        return
    recent = Period(now - timedelta(days=DEFAULT_DAYS), now)
    new = Traffic.of(monitor.agent, monitor.environment).during(recent)
    if last:
        new.append(Trace.changed_at > last)
    if (since := session.scalar(select(func.min(Trace.dated_at)).where(*new))) is None:
        return
    task_input = AssessInput(
        monitor.agent.project_id,
        since,
        _MOST_ASSESSED,
        agent_id=monitor.agent_id,
        environment=monitor.environment,
        brain=monitor.brain,
        monitor_id=monitor.id,
    )
    task = submit(session, ASSESS, task_input, _LIMITS, monitor.auto_resume)
    monitor.diagnosed_at, monitor.diagnosis_task_id = now, task.id


def review_by_rules(task: TaskRun, monitor: Monitor, now: datetime) -> None:
    """Apply each measured issue's accepted rule to traces that have no review.

    Without a review, it is unknown whether the issue recurs in a trace.
    """
    project_id, work = monitor.agent.project_id, []
    with transaction() as session:
        for measurement in active_measurements(session, monitor.id):
            issue_id, series = measurement.definition.issue_id, open_series_of(session, measurement)
            issue = Issue.get(session, issue_id) if issue_id else None
            if issue and issue.review_rule and series:
                trace_ids = _unreviewed(session, monitor, series, issue.id, now)
                work.append((issue, issue.review_rule, trace_ids))
        masker = Masker(known_secrets(session, project_id) if work else [])
    for issue, rule, trace_ids in work:
        task.report("Reviewing traces by rule")
        runs = read_runs(project_id, trace_ids, masker)
        opinions = [opinion for run in runs if (opinion := opinion_by_rule(issue, rule, run))]
        with task.fenced() as session:
            # A person may have withdrawn or replaced it meanwhile.
            if Issue.get(session, issue.id).review_rule == rule:
                store_opinions(session, project_id, opinions)


def _unreviewed(
    session: Session, monitor: Monitor, series: Series, issue_id: UUID, now: datetime
) -> list[str]:
    """Return a random part of the unreviewed traces, so that the reviewed are a fair sample."""
    traffic, window = Traffic.of_series(monitor.agent, series), series.window
    reviews = recurrences(issue_id, allow_brain=False).subquery()
    unreviewed = select(Trace.trace_id).outerjoin(reviews, reviews.c.trace_key == Trace.key)
    some = unreviewed.where(reviews.c.trace_key.is_(None)).order_by(func.random())
    periods = filter(None, [window.reference, Period(window.current.since, now)])
    queries = (some.where(*traffic.during(it)).limit(_MOST_REVIEWED // 2) for it in periods)
    return list(dict.fromkeys(it for query in queries for it in session.scalars(query)))
