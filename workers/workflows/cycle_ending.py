"""A cycle waits for what it set going in other tasks, so that its result tells the whole story."""

import time
from collections.abc import Callable

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.approvals import under_test
from app.domain.notifications import Alert, Channel, ChannelState, Delivery, DeliveryState
from app.domain.tasks import TaskRun
from workers.workflows.cycle_journal import Journal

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


def await_trials(task: TaskRun, journal: Journal) -> None:
    """Whoever asked for a cycle looks for pending proposals next. Nobody waits for the others."""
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
        journal.note("proposal", proposal.member.slug, later)


def check_notifiers(task: TaskRun, journal: Journal) -> None:
    """After the first attempt at each alert. The outbox keeps them, and does the retrying."""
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
