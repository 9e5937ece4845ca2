"""Applies an issue's accepted rule to a monitor's traces. Unreviewed ones would stay unknown."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.issues import Issue, opinion_by_rule, read_runs, recurrences, store_opinions
from app.domain.production.measurements import active_measurements
from app.domain.production.models import Monitor, Series
from app.domain.production.periods import Period
from app.domain.production.series import open_series_of, window_of
from app.domain.production.traffic import Traffic
from app.domain.secrets import Masker, known_secrets
from app.domain.tasks import TaskRun
from app.domain.traces import Trace

# For a measurement, in one check. Each is read whole, which takes some milliseconds.
_MOST_TRACES = 2000


def review_by_rules(task: TaskRun, monitor: Monitor, now: datetime) -> None:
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
    """A random part, so that those reviewed so far are a fair sample."""
    traffic, window = Traffic.of_series(monitor.agent, series), window_of(series.window)
    reviews = recurrences(issue_id, allow_brain=False).subquery()
    unreviewed = select(Trace.trace_id).outerjoin(reviews, reviews.c.trace_key == Trace.key)
    some = unreviewed.where(reviews.c.trace_key.is_(None)).order_by(func.random())
    periods = filter(None, [window.reference, Period(window.current.since, now)])
    queries = (some.where(*traffic.during(it)).limit(_MOST_TRACES // 2) for it in periods)
    return list(dict.fromkeys(it for query in queries for it in session.scalars(query)))
