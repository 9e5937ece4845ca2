"""What a person declares to be running, and where. Ratchet deploys nothing."""

from datetime import datetime, timedelta
from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict
from app.domain.agents import Agent
from app.domain.improvements import Improvement
from app.domain.production.models import Deployment, DeploymentKind, DeploymentOrigin, Monitor
from app.domain.production.repositories import revisions_of
from app.domain.production.waking import wake
from app.integrations.git import RevisionResolver

# A pipeline's clock may run a little ahead of the service's.
_SKEW = timedelta(seconds=30)


def record_deployment(
    session: Session,
    agent: Agent,
    *,
    release: str,
    environment: str,
    revision: str,
    actor: str,
    deployed_at: datetime | None = None,
    improvement_id: UUID | None = None,
    kind: DeploymentKind | None = None,
) -> Deployment:
    """The same declaration again gives the same record, so a pipeline may retry.

    Without a time it is now. It completes a link that traces reported for that release.
    """
    Agent.get(session, agent.id, lock=True)
    moment = _in_the_past(deployed_at or clock.now())
    improvement = _selected(session, agent, improvement_id) if improvement_id else None
    is_prompt = kind is DeploymentKind.PROMPT
    revisions = RevisionResolver([]) if is_prompt else revisions_of(session, agent.project_id)
    known = deployments_of(session, agent.id, environment)
    track = [each for each in known if (each.kind is DeploymentKind.PROMPT) == is_prompt]
    alike = [
        each
        for each in track
        if each.release == release
        and (each.revision == revision or revisions.match(each.revision, revision))
    ]
    timed = [each for each in track if each.deployed_at]
    repeated = [each for each in timed if each.deployed_at == moment] if deployed_at else timed[-1:]
    deployment = next((each for each in alike if each in repeated or not each.deployed_at), None)
    if deployment is None:
        deployment = Deployment(
            agent_id=agent.id,
            kind=kind or _kind(revision, [each for each in timed if each.moment < moment]),
            origin=DeploymentOrigin.DECLARED,
            release=release,
            environment=environment,
            revision=revision,
        )
    if improvement:
        if deployment.improvement_id not in (None, improvement.id) and deployment.deployed_at:
            raise Conflict("That deployment is recorded with another improvement. Withdraw it.")
        link(deployment, improvement, revisions)
    if not deployment.deployed_at:
        enter_time(session, deployment, moment, actor)
    return deployment


def enter_time(session: Session, deployment: Deployment, moment: datetime, actor: str) -> None:
    if deployment.withdrawn_at or deployment.deployed_at not in (None, moment):
        raise Conflict(
            "That deployment has a time already, or was withdrawn. To correct one, withdraw it "
            "and record it again."
        )
    for other in deployments_of(session, deployment.agent_id, deployment.environment):
        if other is not deployment and other.deployed_at == moment:
            why = f"The release {other.release} is recorded for this very time and environment."
            raise ValidationError({"deployed_at": [why]})
    deployment.deployed_at, deployment.recorded_by = _in_the_past(moment), actor
    session.add(deployment)
    session.flush()
    wake_monitors(session, deployment)


def withdraw(session: Session, deployment: Deployment) -> None:
    """For one that was recorded by mistake. What was observed under it stays."""
    deployment.withdrawn_at = deployment.withdrawn_at or clock.now()
    wake_monitors(session, deployment)


def link(deployment: Deployment, improvement: Improvement, revisions: RevisionResolver) -> None:
    tested = improvement.attempt.revision or ""
    deployment.improvement_id, deployment.tested_revision = improvement.id, tested
    compare_with_tested(deployment, revisions)


def compare_with_tested(deployment: Deployment, revisions: RevisionResolver) -> None:
    """Git may get the deployed commit only later, so checks call this again."""
    if (tested := deployment.tested_revision) is None or deployment.same_tree is not None:
        return
    deployment.is_tested_revision = revisions.match(deployment.revision, tested)
    if deployment.is_tested_revision:
        deployment.same_tree = True
    elif (tree := revisions.tree_of(deployment.revision)) and (other := revisions.tree_of(tested)):
        deployment.same_tree = tree == other


def deployments_of(session: Session, agent_id: UUID, environment: str) -> list[Deployment]:
    """In the order in which they took place, whenever they were recorded."""
    query = select(Deployment).filter_by(agent_id=agent_id, environment=environment)
    found = session.scalars(query.where(Deployment.withdrawn_at.is_(None)))
    return sorted(found, key=lambda each: (each.moment, each.position))


def timeline(session: Session, monitor: Monitor, revisions: RevisionResolver) -> list[Deployment]:
    """A link without a time gives way to a declaration of the same revision."""
    known = deployments_of(session, monitor.agent_id, monitor.environment)
    declared = [each.revision for each in known if each.deployed_at]
    return [
        each
        for each in known
        if each.deployed_at or not any(revisions.match(each.revision, it) for it in declared)
    ]


def wake_monitors(session: Session, deployment: Deployment) -> None:
    wake(
        session,
        Monitor.agent_id == deployment.agent_id,
        Monitor.environment == deployment.environment,
    )


def _kind(revision: str, earlier: list[Deployment]) -> DeploymentKind:
    revisions = [each.revision for each in earlier]
    returns = revision in revisions and revisions[-1] != revision
    return DeploymentKind.ROLLBACK if returns else DeploymentKind.RELEASE


def _in_the_past(moment: datetime) -> datetime:
    if moment > clock.now() + _SKEW:
        why = "It lies in the future. Record a deployment once it has taken place."
        raise ValidationError({"deployed_at": [why]})
    return moment


def _selected(session: Session, agent: Agent, improvement_id: UUID) -> Improvement:
    improvement = session.get(Improvement, improvement_id)
    if improvement is None or improvement.agent_id != agent.id:
        why = f"{agent.name} has no improvement with that id."
    elif improvement.selected_at is None:
        why = (
            f"It was not selected. Select it first: `ratchet improvements select {improvement_id}`."
        )
    else:
        return improvement
    raise ValidationError({"improvement_id": [why]})
