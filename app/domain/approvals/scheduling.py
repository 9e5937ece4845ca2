"""Starts cycles, on the tick and on demand."""

from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.locks import Lock, hold
from app.core.settings import settings
from app.core.typed_json import from_json
from app.domain.approvals.models import Cycle
from app.domain.preferences import stored_brain
from app.domain.prompts import RegisteredAgent
from app.domain.tasks import CYCLE, CycleInput, Task, TaskState, submit
from app.integrations.brains import BrainChoice

_FIRST_USE_AND_LAST_CYCLE = select(
    select(func.min(RegisteredAgent.joined_at)).scalar_subquery(),
    select(func.max(Cycle.created_at)).where(Cycle.is_scheduled).scalar_subquery(),
)


def start_due_cycle() -> None:
    """Start the scheduled cycle if it is due.

    Missed cycles become one. An interrupted or paused cycle does not hold it back.
    """
    with transaction() as session:
        if _is_due(session):
            hold(session, Lock.CYCLE)
            if _is_due(session) and not _waiting(session):
                _start(session, CycleInput(None), is_scheduled=True)


def start_cycle(session: Session, brain: BrainChoice | None) -> Task:
    """Start a cycle now, or return a queued one with the same brain, which will do the same."""
    hold(session, Lock.CYCLE)
    task_input = CycleInput(brain or stored_brain(session))
    same = (task for task in _waiting(session) if from_json(task.input, CycleInput) == task_input)
    return next(same, None) or _start(session, task_input, is_scheduled=False)


def next_cycle_at(session: Session) -> datetime | None:
    """Return when the next cycle is due. None if cycles are off, or no agent uses the loop."""
    if not settings().cycle_enabled:
        return None
    first_use, last_cycle = session.execute(_FIRST_USE_AND_LAST_CYCLE).one()
    if last_cycle is None and (settings().learn_url or settings().trace_url):
        return clock.now()
    start: datetime | None = last_cycle or first_use
    return start and start + timedelta(minutes=settings().cycle_minutes)


def claim_proposing(session: Session, cycle: Cycle) -> bool:
    """Return whether this cycle may write proposals, which only one running cycle does.

    Asking the brain is slow, and overlapping cycles must not fill their worker.
    """
    hold(session, Lock.CYCLE)
    running = select(Cycle.id).join(Cycle.task).where(Task.state == TaskState.RUNNING)
    is_free = session.scalar(running.where(Cycle.has_the_brain, Cycle.id != cycle.id)) is None
    cycle.has_the_brain = is_free
    return is_free


def _is_due(session: Session) -> bool:
    due_at = next_cycle_at(session)
    return due_at is not None and due_at <= clock.now()


def _waiting(session: Session) -> list[Task]:
    return list(
        session.scalars(select(Task).filter_by(state=TaskState.QUEUED, kind=CYCLE.kind, token=0))
    )


def _start(session: Session, task_input: CycleInput, is_scheduled: bool) -> Task:
    task = submit(session, CYCLE, task_input, auto_resume=True)
    session.add(Cycle(task_id=task.id, is_scheduled=is_scheduled))
    return task
