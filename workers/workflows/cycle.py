"""Cycle: one pass of the approval loop. What is urgent comes first, and the brain last."""

import time
from collections.abc import Callable
from functools import partial

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.settings import settings
from app.core.typed_json import from_json
from app.domain.approvals import (
    OPEN,
    WINDOW,
    Proposal,
    copy_events,
    current_health,
    due_for_follow_up,
    hidden_low_rewards,
    record_follow_up,
    record_health,
    sync_external_proposal,
    uncopied_since,
    under_test,
)
from app.domain.notifications import Alert, Channel, ChannelState, Delivery, DeliveryState
from app.domain.tasks import CycleInput, TaskRun
from schemas.approvals import CycleSchema
from schemas.task_results import CycleResult
from workers.workflows.cycle_journal import Journal
from workers.workflows.cycle_proposals import propose_for

# A test may be queued behind searches that take hours.
TRIAL_SECONDS = 600
DELIVERY_SECONDS = 15
_POLL_SECONDS = 0.5

_IS_WORKING = ~Channel.is_stopped & Channel.error.is_(None)
_IS_UNTRIED = exists().where(
    Delivery.channel_id == Channel.id,
    Delivery.state == DeliveryState.PENDING,
    Delivery.attempts == 0,
)
_ABOUT_TO_SEND = select(Channel.id).where(
    _IS_WORKING, _IS_UNTRIED | exists().where(~Alert.is_routed)
)


def run(task: TaskRun[CycleInput]) -> CycleResult:
    """Read health, follow up approvals, write proposals, and wait for their tests and alerts."""
    journal = Journal(task)
    task.report("Reading health")
    low_rewards: dict[str, float] = {}
    with journal.part("health"):
        low_rewards = task.step("health", partial(_check_health, task, journal), dict[str, float])
    task.report("Following up")
    _sync_external_proposals(task, journal)
    _follow_up(task, journal)
    propose_for(task, journal, low_rewards)
    _await_trials(task, journal)
    _check_notifiers(task, journal)
    with transaction() as session:
        cycle = CycleSchema(exclude=["state", "finished_at"]).dump(journal.cycle(session))
    return from_json({"cycle_id": cycle.pop("id"), **cycle}, CycleResult)


def _check_health(task: TaskRun, journal: Journal, session: Session) -> dict[str, float]:
    """Record health, and return by slug the mean rewards that are low."""
    if settings().trace_url and not settings().learn_url:
        with transaction() as reading:
            since = uncopied_since(reading)
        copy_events(task.fenced, None, since)
    # Apart, since it may name agents, and holds a lock from then on.
    with task.fenced() as reading:
        healths = current_health(reading)
    record_health(session, journal.cycle(session), healths)
    low = {it.agent: float(it.avg_reward or 0) for it in healths if it.has_low_reward}
    return low | hidden_low_rewards(session, healths)


def _sync_external_proposals(task: TaskRun, journal: Journal) -> None:
    """Update the open proposals whose prompt has changed at PROMPTS_URL."""
    external = select(Proposal).where(Proposal.state.in_(OPEN), Proposal.is_external)
    with transaction() as session:
        waiting = session.scalars(external).all()
    for proposal in waiting:
        with journal.part("registry", proposal.registered.slug), task.fenced() as session:
            sync_external_proposal(session, proposal.id)


def _follow_up(task: TaskRun, journal: Journal) -> None:
    with transaction() as session:
        due = due_for_follow_up(session)
    for proposal in due:
        slug = proposal.registered.slug
        with journal.part("follow_up", slug):
            copy_events(task.fenced, slug, (proposal.decided_at or clock.now()) - WINDOW)
            with task.fenced() as session:
                if record_follow_up(session, Proposal.get(session, proposal.id)):
                    cycle = journal.cycle(session)
                    cycle.followed_up = [*cycle.followed_up, str(proposal.id)]


def _await_trials(task: TaskRun, journal: Journal) -> None:
    """Wait for the offline tests of a cycle that a person started, who wants its proposals next."""
    with transaction() as session:
        cycle = journal.cycle(session)
        if cycle.is_scheduled or not under_test(session, cycle):
            return
    task.report("Testing proposals")
    _wait_while(task, lambda session: under_test(session, cycle), TRIAL_SECONDS)
    with transaction() as session:
        unfinished = under_test(session, cycle)
    for proposal in unfinished:
        later = (
            f"The proposal will be pending when its test, the task {proposal.test_task_id}, ends."
        )
        journal.note("proposal", proposal.registered.slug, later)


def _check_notifiers(task: TaskRun, journal: Journal) -> None:
    """Wait for a first attempt at each alert, and record the channels that fail.

    The outbox keeps the alerts, and does the retrying.
    """
    _wait_while(task, lambda session: session.scalar(_ABOUT_TO_SEND.limit(1)), DELIVERY_SECONDS)
    with transaction() as session:
        channels = session.scalars(select(Channel).order_by(Channel.position)).all()
        failed = select(Delivery).where(
            Delivery.state == DeliveryState.FAILED,
            Delivery.created_at >= journal.cycle(session).created_at,
        )
        refusals = {it.channel_id: it.error for it in session.scalars(failed)}
        silent = set(session.scalars(_ABOUT_TO_SEND))
    for channel in channels:
        it = f"The channel {channel.name}"
        if channel.id in refusals and channel.state in (ChannelState.READY, ChannelState.FAILING):
            journal.problem("notification", None, f"{it} refused an alert: {refusals[channel.id]}")
        elif channel.error:
            journal.problem("notification", None, f"{it} is {channel.state}: {channel.error}")
        elif channel.id in silent:
            journal.note("notification", None, f"{it} has not taken every alert yet.")


def _wait_while(task: TaskRun, is_busy: Callable[[Session], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with task.fenced() as session:
            if not is_busy(session):
                return
        task.pause(_POLL_SECONDS)
