"""What a material change leads to, and how long it stands.

Each one raises an alert and writes a lesson version. A regression is also recommended for Go or
Fix, until its measurement's next material change or a rollback.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from app.core.locks import hold
from app.core.text import digest
from app.domain.agents import Agent
from app.domain.issues import Recommendation, RecommendedRequest
from app.domain.memory import LessonEvidence, LessonKind, improvement_key, write_lesson
from app.domain.notifications import raise_alert
from app.domain.production.deployments import deployments_of, revisions_of
from app.domain.production.findings import ProductionVerdict
from app.domain.production.models import (
    Deployment,
    DeploymentKind,
    Measurement,
    Monitor,
    Series,
    WindowComparison,
)
from app.domain.production.periods import Period, format_time
from app.domain.prompts import PromptVersion
from app.domain.secrets import masker_for
from app.integrations.git import RevisionResolver

_LONGEST_TEXT = 3000


def report_change(
    session: Session, monitor: Monitor, change: WindowComparison, revisions: RevisionResolver
) -> None:
    """Raise the alert and write the lesson version for a material change."""
    if _is_reported_by_another_monitor(session, monitor, change):
        return
    series, agent = change.series, monitor.agent
    definition, deployment = series.measurement.definition, series.deployment
    masker = masker_for(session, agent.project_id)
    title, text = (
        masker.excerpt(words, _LONGEST_TEXT)
        for words in (
            f"The {definition.title} of {monitor.title} {change.verdict}",
            _describe_change(change),
        )
    )
    caveat, improvement_id = change.judgement.caveat, credited_improvement(series, revisions)
    raise_alert(
        session,
        key=str(change.change_key),
        kind=change.verdict.value,
        title=title,
        text=f"{text} {caveat} {change.judgement.next_step}",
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


def _is_reported_by_another_monitor(
    session: Session, monitor: Monitor, change: WindowComparison
) -> bool:
    """Return whether another monitor that measures the same thing has reported this change."""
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
        and (
            not is_redefined or other.series.measurement.definition == series.measurement.definition
        )
        for other in session.scalars(alike)
    )


def credited_improvement(series: Series, revisions: RevisionResolver) -> UUID | None:
    """Return the improvement that a series is about, if any.

    Cohorts may be about another revision than the deployed one.
    """
    deployment, cohorts = series.deployment, series.measurement.definition.cohorts
    if not deployment or (cohorts and not revisions.match(cohorts.current, deployment.revision)):
        return None
    return deployment.improvement_id


def _describe_change(change: WindowComparison) -> str:
    deployment, cohorts = change.series.deployment, change.series.measurement.definition.cohorts
    when = f"from {Period(change.since, change.until)}"
    if cohorts:
        lead = f"The revision {cohorts.current} ran beside {cohorts.reference} {when}."
    elif deployment:
        lead = (
            f"The release {deployment.release} ({deployment.revision}) was deployed at "
            f"{format_time(deployment.moment)}, and observed {when}."
        )
    else:
        lead = f"Production was observed {when}."
    return " ".join([lead, *change.judgement.reasons])


def standing_changes(session: Session, *which: ColumnElement[bool]) -> list[WindowComparison]:
    """Return the latest material change of each active measurement, in any of its versions.

    What was found under a deployment that has been withdrawn does not count.
    """
    measured = (Measurement.monitor_id, Measurement.name)
    latest = (
        select(WindowComparison)
        .join(Series)
        .join(Measurement, Measurement.id == Series.measurement_id)
        .join(Monitor, Monitor.id == Series.monitor_id)
        .join(Agent)
        .where(*which, WindowComparison.change_key.is_not(None))
        .where(Series.environment == Monitor.environment)
        .where(~Series.deployment.has(Deployment.withdrawn_at.is_not(None)))
        .ext(distinct_on(*measured))
        .order_by(*measured, WindowComparison.position.desc())
    )
    changes = sorted(session.scalars(latest), key=lambda each: -each.position)
    active = select(*measured).where(
        Measurement.monitor_id.in_({each.series.monitor_id for each in changes}),
        Measurement.is_active(),
    )
    names = {tuple(row) for row in session.execute(active)} if changes else set()
    return [it for it in changes if (it.series.monitor_id, it.series.measurement.name) in names]


def current_changes(
    session: Session, verdict: ProductionVerdict, *which: ColumnElement[bool]
) -> list[list[WindowComparison]]:
    """Return the standing changes with this verdict that no rollback has undone, newest first.

    Several monitors may measure one thing. Their changes are one group, and the newest decides.
    """
    groups: defaultdict[object, list[WindowComparison]] = defaultdict(list)
    standing = standing_changes(session, ~Agent.excluded, *which)
    for change in sorted(standing, key=lambda each: each.until, reverse=True):
        agent_id = Monitor.get(session, change.series.monitor_id).agent_id
        groups[agent_id, subject_of(change.series)].append(change)
    return [
        [change for change in group if change.verdict is verdict]
        for group in groups.values()
        if group[0].verdict is verdict and not _was_rolled_back(session, group[0])
    ]


def subject_of(series: Series) -> str:
    """Return a digest of what a series measures, whatever its thresholds and windows."""
    it = series.measurement.definition
    cohorts = it.cohorts and asdict(it.cohorts)
    return digest(
        [series.environment, it.default_name, it.direction, asdict(it.population), cohorts]
    )


def _was_rolled_back(session: Session, change: WindowComparison) -> bool:
    """Return whether a later deployment went back to what ran before the change."""
    series, agent = change.series, Monitor.get(session, change.series.monitor_id).agent
    own = series.deployment
    is_prompt = own is not None and own.kind is DeploymentKind.PROMPT
    moment = own.moment if own else change.since
    track = [
        each
        for each in deployments_of(session, agent.id, series.environment)
        if each.deployed_at and (each.kind is DeploymentKind.PROMPT) == is_prompt
    ]
    if not (later := [each for each in track if each.moment > moment]):
        return False
    revisions = revisions_of(session, agent.project_id)

    def is_among(deployment: Deployment, known: Iterable[str]) -> bool:
        revision = deployment.revision
        return any(revision == it or revisions.match(revision, it) for it in known)

    # The first release, and the first prompt, mostly have no deployment.
    before = {each.revision for each in track if each.moment < moment}
    before.update(change.judgement.reference.revisions)
    if own and is_prompt:
        earlier = select(PromptVersion.revision).filter_by(agent_id=agent.id)
        its_own = select(PromptVersion.version).filter_by(agent_id=agent.id, revision=own.revision)
        number = its_own.order_by(PromptVersion.version).limit(1).scalar_subquery()
        before.update(session.scalars(earlier.where(PromptVersion.version < number)))
    # The changed revision, and those that were built on it.
    since = set(change.judgement.current.revisions)
    for each in later:
        goes_back = each.kind is DeploymentKind.ROLLBACK or is_among(each, before)
        if goes_back and not is_among(each, since):
            return True
        since.add(each.revision)
    return False


@dataclass(frozen=True)
class Regression(Recommendation):
    """A recommendation that follows from a regression in production."""

    observation_id: UUID

    @property
    def request(self) -> RecommendedRequest | None:
        """The request to send. For Go, its details describe the regression."""
        request = super().request
        if request and self.action == "go":
            request.body["details"] = f"{self.title}. {self.reason}"
        return request


def recommend_for_regressions(session: Session, project_id: UUID) -> list[Regression]:
    """Return a recommendation for each of a project's regressions that still stands."""
    found = current_changes(session, ProductionVerdict.REGRESSED, Agent.project_id == project_id)
    return [recommendation_for(session, newest) for newest, *_ in found]


def recommendation_for(session: Session, change: WindowComparison) -> Regression:
    """Return the Go or Fix that could undo a regression."""
    monitor = Monitor.get(session, change.series.monitor_id)
    agent, definition = monitor.agent, change.series.measurement.definition
    reason = f"{_describe_change(change)} {change.judgement.caveat}"
    if change.series.closed_because:
        reason += f" Since then: {change.series.closed_because}"
    no_code = f"{agent.name} owns no paths in a project's code, so nothing can be changed."
    return Regression(
        remedy=definition.spec.remedy,
        agent=agent,
        title=f"The {definition.title} of {monitor.title} regressed",
        reason=reason,
        issue_ids=[definition.issue_id] if definition.issue_id else [],
        obstacle=None if agent.owned_paths else no_code,
        observation_id=change.observation_id,
    )
