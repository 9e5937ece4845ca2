"""Links an improvement to a release, when a trace reports that release with the tested revision."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Label, exists, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.agents import Agent
from app.domain.improvements import Improvement
from app.domain.production.deployments import link, wake_monitors
from app.domain.production.models import Deployment, DeploymentKind, DeploymentOrigin, TraceCursor
from app.domain.production.repositories import revisions_of
from app.domain.search import Attempt
from app.domain.traces import IDENTITIES, Trace

_CURSOR = "tested revisions"
_TRACES_A_TICK = 10_000
_SHORTEST_HASH = 4
# A release that differs with every trace is none.
_MOST_RELEASES = 20


def link_new_traces() -> None:
    """Needs no monitor. A trace that names its release only later is left to a monitor's check."""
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
    tested = session.execute(
        select(Attempt.revision, Improvement.id)
        .join(Improvement)
        .where(Improvement.agent_id == agent.id, Attempt.revision.is_not(None))
        # Two searches can find the same commit.
        .order_by(Improvement.selected_at.is_(None), ~Improvement.verified, -Improvement.position)
    ).all()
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
        link(deployment, Improvement.get(session, improvement_id), revisions)
        session.add(deployment)
        wake_monitors(session, deployment)


def _releases(
    session: Session, agent: Agent, starts: set[str], among: tuple[ColumnElement[bool], ...]
) -> Sequence[Sequence[Any]]:
    """Each with its environment, release and revision, and when it was first seen."""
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
