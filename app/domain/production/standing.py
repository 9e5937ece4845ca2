"""Which material changes still stand, and which of them are true of what runs now."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import ColumnElement, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from app.core.text import digest
from app.domain.agents import Agent
from app.domain.production.deployments import deployments_of
from app.domain.production.models import (
    Deployment,
    DeploymentKind,
    Measurement,
    Monitor,
    ProductionVerdict,
    Series,
    WindowComparison,
)
from app.domain.production.repositories import revisions_of
from app.domain.prompts import PromptVersion


def standing_changes(session: Session, *which: ColumnElement[bool]) -> list[WindowComparison]:
    """For each measurement that is still made, its latest material change in any version.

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
    """The standing changes with this verdict that no rollback has undone, newest first.

    Several monitors may measure one thing. Their findings are one group, and the newest decides.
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
    """What a series measures, whatever its thresholds and windows."""
    it = series.measurement.definition
    return digest([series.environment, it.default_name, it.direction, it.population, it.cohorts])


def _was_rolled_back(session: Session, change: WindowComparison) -> bool:
    """Whether a later deployment went back to what ran before the change."""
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
    before.update(change.judgement["reference"].get("revisions", ()))
    if own and is_prompt:
        earlier = select(PromptVersion.revision).filter_by(agent_id=agent.id)
        its_own = select(PromptVersion.version).filter_by(agent_id=agent.id, revision=own.revision)
        number = its_own.order_by(PromptVersion.version).limit(1).scalar_subquery()
        before.update(session.scalars(earlier.where(PromptVersion.version < number)))
    # The changed revision, and those that were built on it.
    since = set(change.judgement["current"].get("revisions", ()))
    for each in later:
        goes_back = each.kind is DeploymentKind.ROLLBACK or is_among(each, before)
        if goes_back and not is_among(each, since):
            return True
        since.add(each.revision)
    return False
