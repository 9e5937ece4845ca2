"""What waits for a person, the most pressing first, each with the operation that settles it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from itertools import chain, islice
from uuid import UUID

from sqlalchemy import ColumnElement, Text, and_, cast, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from app.core.offers import without_marks
from app.core.text import first_of, shorten
from app.domain.agents import Agent
from app.domain.approvals import Escalation, Proposal, ProposalState
from app.domain.improvements import Improvement
from app.domain.issues import Recommendation
from app.domain.notifications import Alert, failing_channels
from app.domain.production import (
    Deployment,
    DeploymentKind,
    Monitor,
    ProductionVerdict,
    WindowComparison,
    current_changes,
    format_time,
    recommendation_for,
    silent_monitors,
)
from app.domain.tasks import Task, TaskState
from app.domain.traces import EvidenceBudget

_LONGEST_DETAIL = 300
# Their cause is listed as a need of its own for as long as it lasts.
_SHOWN_BY_CAUSE = (
    *("proposal", "attention", "backlog", "interrupted", "silence"),
    *("channel_stopped", "channel_failing"),
)


class NeedKind(StrEnum):
    """The kinds of need, the most pressing first."""

    QUESTION = "question"
    INTERRUPTED = "interrupted"
    REGRESSION = "regression"
    PROPOSAL = "proposal"
    MONITOR = "monitor"
    CHANNEL = "channel"
    IMPROVEMENT = "improvement"
    ALERT = "alert"


# By kind: the operation that shows it, its argument, and those that settle it.
_OPERATIONS = {
    NeedKind.QUESTION: ("get_task", "task_id", ["answer_task", "discard_task"]),
    NeedKind.INTERRUPTED: ("get_task", "task_id", ["resume_task", "discard_task"]),
    NeedKind.REGRESSION: (
        "get_observation",
        "observation_id",
        ["list_recommendations", "record_deployment"],
    ),
    NeedKind.PROPOSAL: ("get_proposal", "proposal_id", ["approve_proposal", "reject_proposal"]),
    NeedKind.MONITOR: ("get_monitor", "monitor_id", ["change_monitor", "enable_monitor"]),
    NeedKind.CHANNEL: ("get_channel", "channel_id", ["test_channel", "resend_alerts"]),
    NeedKind.IMPROVEMENT: ("get_improvement", "improvement_id", ["select_improvement"]),
    NeedKind.ALERT: ("get_alert", "alert_id", ["acknowledge_alert"]),
}


@dataclass(frozen=True)
class Need:
    """Something that waits for a person."""

    kind: NeedKind
    subject_id: UUID
    title: str
    detail: str
    since: datetime
    agent_id: UUID | None
    task_kind: str | None = None
    agent_name: str | None = None
    project_id: UUID | None = None
    # Of a regression: the deployment that it followed, and the Go or Fix that could undo it.
    deployment: Deployment | None = None
    recommendation: Recommendation | None = None

    @property
    def show(self) -> str:
        """The operation that shows the subject."""
        return _OPERATIONS[self.kind][0]

    @property
    def arguments(self) -> dict[str, str]:
        """The arguments of that operation."""
        return {_OPERATIONS[self.kind][1]: str(self.subject_id)}

    @property
    def actions(self) -> list[str]:
        """The operations that settle it."""
        return _OPERATIONS[self.kind][2]


@dataclass(frozen=True)
class Needs:
    """The needs of all kinds, and the kinds that have more than are listed."""

    items: list[Need]
    more: list[NeedKind]


def find_needs(session: Session, limit: int) -> Needs:
    """Return what waits for a person now, with at most `limit` of each kind."""
    found: list[Need] = []
    more = []
    for kind in NeedKind:
        of_kind = list(_FINDERS[kind](session, limit + 1))
        found += of_kind[:limit]
        more += [kind] if of_kind[limit:] else []
    concerned = select(Agent).where(Agent.id.in_({need.agent_id for need in found}))
    agents = {agent.id: agent for agent in session.scalars(concerned)}
    items = [
        _described(need, agents.get(need.agent_id) if need.agent_id else None) for need in found
    ]
    return Needs(items, more)


def _described(need: Need, agent: Agent | None) -> Need:
    need = replace(need, detail=shorten(without_marks(need.detail), _LONGEST_DETAIL))
    return replace(need, agent_name=agent.name, project_id=agent.project_id) if agent else need


def _questions(session: Session, limit: int) -> Iterator[Need]:
    for task in _tasks(session, TaskState.NEEDS_INPUT, limit):
        # Of a question that is a table, such as the plan, one line has room for the heading only.
        asked = (task.question.text if task.question else "").partition(":\n- ")[0]
        yield _of_task(NeedKind.QUESTION, task, "A task has a question", asked)


def _interrupted(session: Session, limit: int) -> Iterator[Need]:
    for task in _tasks(session, TaskState.INTERRUPTED, limit):
        why = task.error or "Its worker stopped. What it had finished is kept."
        yield _of_task(NeedKind.INTERRUPTED, task, "A task was interrupted", why)


def _tasks(session: Session, state: TaskState, limit: int) -> list[Task]:
    newest = select(Task).where(Task.state == state).order_by(Task.position.desc())
    return list(session.scalars(newest.limit(limit)))


def _of_task(kind: NeedKind, task: Task, title: str, detail: str) -> Need:
    agent_id = UUID(task.agent_id) if task.agent_id else None
    return Need(kind, task.id, title, detail, task.created_at, agent_id, task.kind)


def _regressions(session: Session, limit: int) -> Iterator[Need]:
    for change, *_ in current_changes(session, ProductionVerdict.REGRESSED)[:limit]:
        series, deployment = change.series, change.series.deployment
        monitor, definition = Monitor.get(session, series.monitor_id), series.measurement.definition
        title = f"The {definition.title} regressed in {monitor.environment}"
        detail = " ".join(change.judgement.reasons)
        if definition.cohorts:
            title, deployment = f"{title} on a canary", None
            detail = f"The canary is the revision {definition.cohorts.current}. {detail}"
        elif deployment:
            what = "rollback to" if deployment.kind is DeploymentKind.ROLLBACK else "release"
            title += f" after the {what} {deployment.release}"
        else:
            ran = first_of(change.judgement.current.revisions, 1)
            detail = f"It ran the revision {ran}, for which no deployment is recorded. {detail}"
        advice = recommendation_for(session, change)
        yield Need(
            NeedKind.REGRESSION,
            change.observation_id,
            title,
            detail,
            change.created_at,
            monitor.agent_id,
            deployment=deployment,
            recommendation=advice if advice.available else None,
        )


def _proposals(session: Session, limit: int) -> Iterator[Need]:
    pending = select(Proposal).filter_by(state=ProposalState.PENDING).order_by(Proposal.position)
    for each in session.scalars(pending.limit(limit)):
        title = "A new prompt waits for your decision"
        yield Need(NeedKind.PROPOSAL, each.id, title, each.reason, each.created_at, each.agent_id)


def _monitors(session: Session, limit: int) -> Iterator[Need]:
    """Return the silent and failing monitors. Two with one environment and problem count once."""
    found: dict[object, Need] = {}
    for need in chain(_silent_monitors(session), _failing_monitors(session)):
        found.setdefault((need.agent_id, need.title), need)
    return islice(found.values(), limit)


def _silent_monitors(session: Session) -> Iterator[Need]:
    for each in silent_monitors(session):
        since = each.silent_since or each.created_at
        title = f"The agent has gone silent in {each.environment}"
        detail = f"No trace has come since {format_time(since)}."
        yield Need(NeedKind.MONITOR, each.id, title, detail, since, each.agent_id)


def _failing_monitors(session: Session) -> Iterator[Need]:
    is_failing = or_(Monitor.problem.is_not(None), Monitor.needed_max_traces.is_not(None))
    failing = select(Monitor).join(Agent).where(Monitor.enabled, ~Agent.excluded, is_failing)
    for each in session.scalars(failing.order_by(Monitor.position)):
        state = "needs attention" if each.attention else "is failing"
        if each.problem is None:
            state = "is falling behind"
        title = f"The monitor of {each.environment} {state}"
        detail = each.problem or f"It needs a limit of {each.needed_max_traces:,} traces a check."
        since = each.last_check_at or each.created_at
        yield Need(NeedKind.MONITOR, each.id, title, detail, since, each.agent_id)


def _channels(session: Session, limit: int) -> Iterator[Need]:
    for each in failing_channels(session)[:limit]:
        title = f"The channel {each.name} is {each.state}"
        since = each.last_delivered_at or each.created_at
        yield Need(NeedKind.CHANNEL, each.id, title, each.error or "", since, None)


def _improvements(session: Session, limit: int) -> Iterator[Need]:
    """Yield the verified improvements that are neither selected nor deployed.

    A later verified Go with the same goal replaces an earlier one. Each repair stands alone.
    """
    later = aliased(Improvement)
    is_replaced = exists().where(
        later.agent_id == Improvement.agent_id,
        later.goal == Improvement.goal,
        later.position > Improvement.position,
        later.verified,
        later.repair.is_(None),
        Improvement.repair.is_(None),
    )
    is_deployed = exists().where(
        Deployment.improvement_id == Improvement.id, Deployment.withdrawn_at.is_(None)
    )
    waiting = (
        select(Improvement)
        .join(Agent, Agent.id == Improvement.agent_id)
        .where(Improvement.verified, Improvement.selected_at.is_(None), Agent.active)
        .where(~is_replaced, ~is_deployed)
        .order_by(Improvement.position.desc())
    )
    for each in session.scalars(waiting.limit(limit)):
        what = "repair" if each.repair else f"improvement in {each.goal}"
        title = f"A verified {what} is ready"
        yield Need(
            NeedKind.IMPROVEMENT, each.id, title, each.reason, each.created_at, each.agent_id
        )


def _alerts(session: Session, limit: int) -> Iterator[Need]:
    unread = select(Alert).where(_needs_reading(session))
    for each in session.scalars(unread.order_by(Alert.position.desc()).limit(limit)):
        yield Need(NeedKind.ALERT, each.id, each.title, each.text, each.created_at, each.agent_id)


_FINDERS: dict[NeedKind, Callable[[Session, int], Iterator[Need]]] = {
    NeedKind.QUESTION: _questions,
    NeedKind.INTERRUPTED: _interrupted,
    NeedKind.REGRESSION: _regressions,
    NeedKind.PROPOSAL: _proposals,
    NeedKind.MONITOR: _monitors,
    NeedKind.CHANNEL: _channels,
    NeedKind.IMPROVEMENT: _improvements,
    NeedKind.ALERT: _alerts,
}


def _needs_reading(session: Session) -> ColumnElement[bool]:
    """Return the condition for unread alerts whose cause lasts and is not listed by itself."""
    gains = [
        it.change_key
        for group in current_changes(session, ProductionVerdict.IMPROVED)
        for it in group
    ]
    is_change = exists().where(WindowComparison.change_key == Alert.key)
    is_cleared = exists().where(
        Alert.key == func.concat("escalation:", cast(Escalation.id, Text)),
        Escalation.cleared_at.is_not(None),
    )
    is_full = exists().where(
        EvidenceBudget.project_id == Alert.project_id,
        EvidenceBudget.used_bytes >= EvidenceBudget.budget_bytes,
    )
    refusals = select(func.max(Alert.position)).filter_by(kind="evidence_budget")
    is_latest = Alert.position.in_(refusals.group_by(Alert.project_id).correlate(None))
    return and_(
        Alert.acknowledged_at.is_(None),
        Alert.kind.not_in(_SHOWN_BY_CAUSE),
        or_(~is_change, Alert.key.in_(gains)),
        or_(Alert.kind != "escalation", ~is_cleared),
        or_(Alert.kind != "evidence_budget", and_(is_full, is_latest)),
    )
