"""What a material change leads to: one alert, one lesson version, and perhaps a recommendation."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.locks import hold
from app.domain.memory import LessonEvidence, LessonKind, improvement_key, write_lesson
from app.domain.notifications import raise_alert
from app.domain.production.models import Monitor, ProductionVerdict, Series, WindowComparison
from app.domain.production.periods import Period, stamp
from app.domain.production.standing import subject_of
from app.domain.secrets import masker_for
from app.integrations.git import RevisionResolver

_LONGEST_TEXT = 3000


def report_change(
    session: Session, monitor: Monitor, change: WindowComparison, revisions: RevisionResolver
) -> None:
    if _was_reported_by_a_twin(session, monitor, change):
        return
    series, agent = change.series, monitor.agent
    definition, deployment = series.measurement.definition, series.deployment
    masker = masker_for(session, agent.project_id)
    title, text = (
        masker.excerpt(words, _LONGEST_TEXT)
        for words in (f"The {definition.title} of {monitor.title} {change.verdict}", told(change))
    )
    caveat, improvement_id = change.judgement["caveat"], credited(series, revisions)
    raise_alert(
        session,
        key=str(change.change_key),
        kind=change.verdict.value,
        title=title,
        text=f"{text} {caveat} {change.judgement['next_step']}",
        project_id=agent.project_id,
        agent_id=agent.id,
        path=f"/observations/{change.observation_id}",
    )
    evidence = [LessonEvidence("observation", change.observation_id)]
    if deployment:
        evidence.append(LessonEvidence("deployment", deployment.id))
    own_key = f"monitor:{monitor.id}:{series.measurement.name}"
    write_lesson(
        session,
        key=improvement_key(improvement_id) if improvement_id else own_key,
        project_id=agent.project_id,
        agent_id=agent.id,
        kind=LessonKind.IMPROVED
        if change.verdict is ProductionVerdict.IMPROVED
        else LessonKind.REGRESSED,
        title=title,
        text=text,
        uncertainty=caveat,
        evidence=evidence,
        keep_first=improvement_id is not None,
    )


def _was_reported_by_a_twin(session: Session, monitor: Monitor, change: WindowComparison) -> bool:
    """Another monitor of the agent and environment may measure the same thing."""
    series = change.series
    # Until the commit, so that of two which find it at once, the second sees the first.
    hold(session, f"changes of {monitor.agent_id}")
    alike = (
        select(WindowComparison)
        .join(Series)
        .join(Monitor, Monitor.id == Series.monitor_id)
        .where(Monitor.agent_id == monitor.agent_id, Monitor.id != monitor.id)
        .where(Series.environment == series.environment)
        .where(Series.deployment_id.is_not_distinct_from(series.deployment_id))
        .where(WindowComparison.change_key.is_not(None), WindowComparison.verdict == change.verdict)
        .where(WindowComparison.since < change.until, WindowComparison.until > change.since)
    )
    # Suggested thresholds differ a little each time. One that a person changed reports afresh.
    is_redefined = series.measurement.version > 1
    return any(
        other.series.selector == series.selector
        and subject_of(other.series) == subject_of(series)
        and (not is_redefined or other.series.measurement.fields == series.measurement.fields)
        for other in session.scalars(alike)
    )


def credited(series: Series, revisions: RevisionResolver) -> UUID | None:
    """The improvement that the series is about. Cohorts may be about another revision."""
    deployment, cohorts = series.deployment, series.measurement.definition.cohorts
    if not deployment or (cohorts and not revisions.match(cohorts["current"], deployment.revision)):
        return None
    return deployment.improvement_id


def told(change: WindowComparison) -> str:
    deployment, cohorts = change.series.deployment, change.series.measurement.definition.cohorts
    when = f"from {Period(change.since, change.until)}"
    if cohorts:
        lead = f"The revision {cohorts['current']} ran beside {cohorts['reference']} {when}."
    elif deployment:
        lead = (
            f"The release {deployment.release} ({deployment.revision}) was deployed at "
            f"{stamp(deployment.moment)}, and observed {when}."
        )
    else:
        lead = f"Production was observed {when}."
    return " ".join([lead, *change.judgement["reasons"]])
