"""One look at a series' window, and the record that it leaves."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from app.core.text import digest
from app.domain.production.comparing import Comparer
from app.domain.production.feedback import report_change
from app.domain.production.models import (
    Deployment,
    DeploymentKind,
    Measurement,
    Monitor,
    Observation,
    Series,
    WindowComparison,
)
from app.domain.production.obstacles import Obstacle
from app.domain.production.periods import Period
from app.domain.production.series import as_stored, cite_period, first_window, window_of
from app.domain.production.switchovers import Switchover
from app.domain.production.traffic import Traffic
from app.domain.production.verdicts import WindowVerdict
from app.integrations.git import RevisionResolver

_NO_BASELINE = Obstacle(
    "There is no baseline. Without a deployment, the first complete window becomes the reference.",
    "Record the deployment with `ratchet deployments record`, or wait for a complete window.",
)
_UNCREDITED = "No deployment is recorded, so no improvement is credited with this."


@dataclass(frozen=True)
class Look:
    series: Series
    period: Period
    reference: Period | None
    judgement: WindowVerdict


def look(
    session: Session,
    monitor: Monitor,
    series: Series,
    timeline: list[Deployment],
    revisions: RevisionResolver,
    until: datetime,
) -> Look:
    definition, deployment = series.measurement.definition, series.deployment
    window = window_of(series.window)
    period = window.current.up_to(until)
    cohorts: tuple[str | None, str | None] = (None, None)
    deployed = None
    if definition.cohorts:
        cohorts = definition.cohorts["reference"], definition.cohorts["current"]
    elif deployment and deployment.kind is DeploymentKind.PROMPT:
        # Agents keep the old prompt until they restart.
        earlier = timeline[: timeline.index(deployment)]
        prompts = [each.revision for each in earlier if each.kind is DeploymentKind.PROMPT]
        has_moved = window.reference and window.reference.until > deployment.moment
        before = deployment.revision if has_moved else next(reversed(prompts), None)
        cohorts = before, deployment.revision
    elif deployment:
        deployed = deployment.revision
    reference = period if definition.cohorts else _reference(series, timeline)
    switchovers = [
        Switchover(each.revision, each.moment, each.moment + definition.settle)
        for each in timeline
        if each.kind is not DeploymentKind.PROMPT and cohorts == (None, None)
    ]
    comparer = Comparer(
        session,
        Traffic.of_series(monitor.agent, series),
        definition,
        revisions,
        cohorts,
        deployed,
        monitor.connection_id,
        series.created_at,
        switchovers,
        _last_change(session, series, timeline, reference),
    )
    could_be_an_outage = window.could_be_an_outage(until, series.deployed_at)
    judgement = comparer.compare(reference, period, window.number, could_be_an_outage)
    if not deployment and not definition.cohorts and isinstance(reference, Period):
        judgement.reasons.append(_UNCREDITED)
    if deployment and deployment.revision_note:
        judgement.reasons.append(deployment.revision_note)
    return Look(series, period, reference if isinstance(reference, Period) else None, judgement)


def record(
    session: Session,
    monitor: Monitor,
    observation: Observation,
    seen: Look,
    revisions: RevisionResolver,
    closes_window: bool,
) -> None:
    """The comparison, the window's state, the alert and the lesson commit together."""
    series, judgement = seen.series, seen.judgement
    window, is_news = window_of(series.window).seeing(judgement.verdict)
    series.window = as_stored(window)
    if judgement.current_is_sound:
        series.sound_until = seen.period.until
    comparison = WindowComparison(
        series=series,
        window_number=window.number,
        since=seen.period.since,
        until=seen.period.until,
        closes_window=closes_window,
        verdict=judgement.verdict,
        judgement=judgement.as_json(),
        change_key=_new_key(session, seen) if is_news else None,
    )
    observation.comparisons.append(comparison)
    session.flush()
    if comparison.change_key:
        for period in {seen.period, seen.reference or seen.period}:
            cite_period(session, monitor, series, comparison, period.since, period.until)
        report_change(session, monitor, comparison, revisions)


def _reference(series: Series, timeline: list[Deployment]) -> Period | Obstacle:
    deployment, reference = series.deployment, window_of(series.window).reference
    if deployment and not deployment.deployed_at:
        return Obstacle(
            f"The deployment has no time: only traces report the release {deployment.release}.",
            f"Enter its time: `ratchet deployments time {deployment.id} TIME`.",
        )
    if deployment and reference and reference.until <= deployment.moment:
        # An earlier deployment may have been recorded since.
        reference = first_window(series.measurement.definition, timeline, deployment).reference
    return reference or _NO_BASELINE


def _last_change(
    session: Session, series: Series, timeline: list[Deployment], reference: Period | Obstacle
) -> datetime | None:
    """Since when the agent is known to have been as it was in the reference."""
    if isinstance(reference, Obstacle):
        return None
    changes = (
        select(func.max(WindowComparison.until))
        .join(Series)
        .join(Measurement)
        .where(Series.monitor_id == series.monitor_id, Measurement.name == series.measurement.name)
        .where(WindowComparison.change_key.is_not(None), WindowComparison.since < reference.until)
    )
    deployed = [each.moment for each in timeline if each.moment < reference.until]
    return max(filter(None, [*deployed, session.scalar(changes)]), default=None)


def _new_key(session: Session, seen: Look) -> str | None:
    """A series that is opened again, as after a withdrawn deployment, repeats no alert."""
    series = seen.series
    subject = [str(series.measurement_id), str(series.deployment_id), series.environment]
    about = [series.selector.given, seen.period.as_json()["since"], seen.judgement.verdict.value]
    key = f"change:{digest([subject, about])}"
    return (
        None if session.scalar(select(exists().where(WindowComparison.change_key == key))) else key
    )
