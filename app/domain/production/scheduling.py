"""The monitors' part of a tick."""

from itertools import count

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.production.checks import admit, unsettled
from app.domain.production.health import alert, back_off
from app.domain.production.models import Monitor, MonitorCheck
from app.domain.production.reported import link_new_traces
from app.domain.tasks import Task, TaskState
from app.domain.traces import note_running

_ticks = count()


def start_due_checks() -> None:
    with transaction() as session:
        note_running(session, has_just_started=next(_ticks) == 0)
    schedule()
    link_new_traces()


def schedule() -> None:
    with transaction() as session:
        has_ended = MonitorCheck.task.has(Task.finished_at.is_not(None))
        is_interrupted = ~MonitorCheck.alerted & MonitorCheck.task.has(
            Task.state == TaskState.INTERRUPTED
        )
        for check in unsettled(session, has_ended | is_interrupted):
            _settle(session, check)
        admit(session)


def _settle(session: Session, check: MonitorCheck) -> None:
    """A check that reaches its end settles itself. One that is interrupted stays, and blocks."""
    free = select(Monitor).filter_by(id=check.monitor_id)
    monitor = session.scalar(free.with_for_update(skip_locked=True, key_share=True))
    if monitor is None:
        return
    task = check.task
    if task.state is TaskState.INTERRUPTED:
        check.alerted = True
        text = (
            f"No check runs until you resume it with `ratchet tasks resume {task.id}`, or discard "
            f"it. With auto_resume, this monitor would go on by itself. {task.error or ''}"
        )
        title = f"A check of {monitor.title} was interrupted"
        alert(session, monitor, "interrupted", task.id, title, text.strip())
        return
    check.settled = True
    if task.state is TaskState.FAILED:
        back_off(monitor, task.error or "Its last check failed.")
