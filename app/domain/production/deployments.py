"""Records deployments, as people declare them or as traces report them. Ratchet deploys nothing."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import ColumnElement, Label, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.errors import Conflict, RatchetError
from app.core.next_steps import NextStep
from app.core.processes import Processes
from app.core.short_ids import FULL_HASH, is_short_hash, only_match
from app.domain.agents import Agent
from app.domain.changes import Attempt
from app.domain.improvements import Improvement
from app.domain.production.models import (
    Deployment,
    DeploymentKind,
    DeploymentOrigin,
    Monitor,
    TraceCursor,
)
from app.domain.projects import Project, base_at, mirror_folder
from app.domain.traces import IDENTITIES, Trace, reported_revisions
from app.integrations.git import Remote, RevisionResolver

# A pipeline's clock may run a little ahead of the service's.
_SKEW = timedelta(seconds=30)
_CURSOR = "tested revisions"
_TRACES_A_TICK = 10_000
_SHORTEST_HASH = 4
# A release that differs with every trace is none.
_MOST_RELEASES = 20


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
    """Record that a release was deployed, by default now.

    The same declaration again gives the same record, so a pipeline may retry. It completes a
    deployment that traces reported for that release.
    """
    Agent.get(session, agent.id, lock=True)
    moment = _in_the_past(deployed_at or clock.now())
    improvement = _selected(session, agent, improvement_id) if improvement_id else None
    is_prompt = kind is DeploymentKind.PROMPT
    revisions = RevisionResolver([]) if is_prompt else revisions_of(session, agent.project_id)
    given, revision = revision, revision if is_prompt else whole_revision(session, agent, revision)
    known = deployments_of(session, agent.id, environment)
    track = [each for each in known if (each.kind is DeploymentKind.PROMPT) == is_prompt]
    alike = [
        each
        for each in track
        if each.release == release
        and (each.revision in (given, revision) or revisions.match(each.revision, revision))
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
        _link_improvement(session, deployment, improvement, revisions)
    if not deployment.deployed_at:
        enter_deployment_time(session, deployment, moment, actor)
    return deployment


def whole_revision(session: Session, agent: Agent, given: str) -> str:
    """Return the hash that a short one stands for, where only traces or deployments know it.

    A name stays as it is if git resolves it, or if traces report just that. Raises InvalidInput
    if several revisions match.
    """
    if not is_short_hash(given):
        return given
    reported = reported_revisions(session, agent.project_id, agent.effective_selector, given)
    if given in reported:
        return given
    deployed = session.scalars(select(Deployment.revision).filter_by(agent_id=agent.id))
    reported.update(
        it for it in deployed if FULL_HASH.fullmatch(it) and it.startswith(given.lower())
    )
    commits = revisions_of(session, agent.project_id).commits_starting(given)
    whole = only_match(given, reported | commits, "revision")
    return whole if whole and not commits else given


def enter_deployment_time(
    session: Session, deployment: Deployment, moment: datetime, actor: str
) -> None:
    """Give a deployment its time. Raises Conflict if it has another, or was withdrawn."""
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
    _make_its_checks_due(session, deployment)


def withdraw_deployment(session: Session, deployment: Deployment) -> None:
    """Withdraw a deployment that was recorded by mistake. What was observed under it stays."""
    deployment.withdrawn_at = deployment.withdrawn_at or clock.now()
    _make_its_checks_due(session, deployment)


def _link_improvement(
    session: Session, deployment: Deployment, improvement: Improvement, revisions: RevisionResolver
) -> None:
    deployment.improvement_id, deployment.tested_revision = improvement.id, improvement.revision
    compare_with_tested(session, deployment, revisions)


def compare_with_tested(
    session: Session, deployment: Deployment, revisions: RevisionResolver
) -> None:
    """Record whether the deployed revision is the tested one, has its files, or holds its patch.

    Git may get the deployed commit only later, so checks call this again.
    """
    if (tested := deployment.tested_revision) is None or deployment.same_tree is not None:
        return
    deployment.is_tested_revision = revisions.match(deployment.revision, tested)
    if deployment.is_tested_revision:
        deployment.same_tree = deployment.holds_patch = True
    elif tree := revisions.tree_of(deployment.revision):
        patch = Improvement.get(session, str(deployment.improvement_id)).attempt.patch or b""
        other = revisions.tree_of(tested)
        deployment.same_tree = tree == other if other else None
        deployment.holds_patch = tree == other or revisions.holds(deployment.revision, patch)


def fetch_deployed_revision(session: Session, monitor: Monitor, processes: Processes) -> None:
    """Fetch the commit of the latest deployment for a project from a URL, to compare it."""
    project = Project.get(session, monitor.agent.project_id)
    for deployment in deployments_of(session, monitor.agent_id, monitor.environment)[-1:]:
        if project.git_url and deployment.tested_revision and deployment.same_tree is None:
            # The comparison then stays unknown, and the next check tries again.
            with suppress(RatchetError):
                base_at(project, deployment.revision, processes)


def deployments_of(session: Session, agent_id: UUID, environment: str) -> list[Deployment]:
    """Return the deployments that were not withdrawn, in the order in which they took place."""
    query = select(Deployment).filter_by(agent_id=agent_id, environment=environment)
    found = session.scalars(query.where(Deployment.withdrawn_at.is_(None)))
    return sorted(found, key=lambda each: (each.moment, each.position))


def timeline(session: Session, monitor: Monitor, revisions: RevisionResolver) -> list[Deployment]:
    """Return a monitor's deployments in order.

    One that only traces report is left out if a person has declared the same revision.
    """
    known = deployments_of(session, monitor.agent_id, monitor.environment)
    declared = [each.revision for each in known if each.deployed_at]
    return [
        each
        for each in known
        if each.deployed_at or not any(revisions.match(each.revision, it) for it in declared)
    ]


def _make_its_checks_due(session: Session, deployment: Deployment) -> None:
    make_checks_due(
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
        first = NextStep.SELECT_IMPROVEMENT.link("Select it first", improvement_id=improvement_id)
        why = f"It was not selected. {first}."
    else:
        return improvement
    raise ValidationError({"improvement_id": [why]})


def link_new_traces() -> None:
    """Run `link_traces` on the traces that arrived since the last tick.

    It needs no monitor. A trace that names its release only later is left to a monitor's check.
    """
    with transaction() as session:
        reached = select(TraceCursor.trace_key).filter_by(name=_CURSOR).scalar_subquery()
        last, done = session.execute(select(func.max(Trace.key), func.coalesce(reached, 0))).one()
        if last is None or last <= done:
            return
        last = min(last, done + _TRACES_A_TICK)
        is_new = Trace.key.between(done + 1, last)
        agents = select(Agent).where(
            Agent.project_id.in_(select(Trace.project_id).where(is_new)),
            exists().where(Improvement.agent_id == Agent.id),
        )
        for agent in session.scalars(agents.order_by(Agent.position)).all():
            link_traces(session, agent, is_new)
        row = insert(TraceCursor).values(name=_CURSOR, trace_key=last)
        session.execute(row.on_conflict_do_update(index_elements=["name"], set_=row.excluded))


def link_traces(session: Session, agent: Agent, *among: ColumnElement[bool]) -> None:
    """Record a deployment for each release whose traces report an improvement's tested revision."""
    records = session.execute(
        select(Improvement.commit, Attempt.revision, Improvement.id)
        .select_from(Attempt)
        .join(Improvement)
        .where(Improvement.agent_id == agent.id, Attempt.revision.is_not(None))
        # Two searches can find the same commit.
        .order_by(Improvement.selected_at.is_(None), ~Improvement.verified, -Improvement.position)
    )
    tested = [(commit.revision if commit else own, record) for commit, own, record in records]
    if not tested or not agent.selector:
        return
    revisions = revisions_of(session, agent.project_id)
    starts = {str(revision)[:_SHORTEST_HASH] for revision, _ in tested}
    for environment, release, revision, first_seen in _releases(session, agent, starts, among):
        # Also a withdrawn one counts, or the next trace would bring it back.
        there = select(Deployment.revision).filter_by(agent_id=agent.id, environment=environment)
        known = set(session.scalars(there))
        meant = {full for full, _ in tested if str(full).startswith(revision.lower())}
        # Each tick with new traces comes here, and a short hash would have it run git.
        if revision in known or meant <= known:
            continue
        matching = (it for full, it in tested if revisions.match(revision, str(full)))
        improvement_id = next(matching, None)
        if improvement_id is None:
            continue
        Agent.get(session, agent.id, lock=True)
        if any(revisions.match(each, revision) for each in session.scalars(there)):
            continue
        deployment = Deployment(
            agent_id=agent.id,
            kind=DeploymentKind.RELEASE,
            origin=DeploymentOrigin.TRACE_REPORTED,
            release=release,
            environment=environment,
            revision=revision,
            first_seen_at=first_seen,
        )
        _link_improvement(session, deployment, Improvement.get(session, improvement_id), revisions)
        session.add(deployment)
        _make_its_checks_due(session, deployment)


def _releases(
    session: Session, agent: Agent, starts: set[str], among: tuple[ColumnElement[bool], ...]
) -> Sequence[Sequence[Any]]:
    """Return the environment, release, revision and first time of each reported release."""
    selector = agent.effective_selector
    named: list[Label[str]] = [selector.column(what).label(what) for what in IDENTITIES]
    start = func.lower(func.left(selector.column("revision"), _SHORTEST_HASH))
    first = func.least(func.min(Trace.dated_at), func.min(Trace.changed_at))
    query = (
        select(*named, first)
        .where(Trace.project_id == agent.project_id, selector.condition(), *among)
        .where(start.in_(starts), *(column.is_not(None) for column in named))
        .group_by(*named)
        .order_by(first)
    )
    return session.execute(query.limit(_MOST_RELEASES)).all()


def revisions_of(session: Session, project_id: UUID) -> RevisionResolver:
    """Return a resolver for a project's revisions.

    It reads the user's repository, which has what was merged, and the mirror, which has what was
    tested.
    """
    project = Project.get(session, project_id)
    folders = [
        Path(project.path) if project.path else None,
        Remote.parse(project.git_url).local_folder if project.git_url else None,
        mirror_folder(project),
    ]
    return RevisionResolver([folder for folder in folders if folder and folder.is_dir()])


def make_checks_due(session: Session, *which: ColumnElement[bool]) -> None:
    """Make these monitors' next check due now. One that is paused or stopped stays so."""
    now = clock.now()
    session.execute(
        update(Monitor).where(*which, Monitor.next_check_at > now).values(next_check_at=now)
    )
