"""What becomes of a task whose run ended through no decision of its own."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.domain.tasks.lifecycle import move
from app.domain.tasks.models import Call, Step, Task, TaskState

_MOST_DEATHS_IN_PLACE = 3


def interrupt(session: Session, task: Task, cause: str, resume: bool) -> None:
    """The caller holds the row's lock. A task that gets further each time may go on for ever."""
    recorded = sum(
        session.scalar(select(func.count()).where(table.task_id == task.id)) or 0
        for table in (Step, Call)
    )
    task.deaths_in_place = task.deaths_in_place + 1 if recorded == task.recorded_at_death else 1
    task.recorded_at_death = recorded
    if task.deaths_in_place >= _MOST_DEATHS_IN_PLACE:
        task.error = (
            f"{cause} That happened {task.deaths_in_place} times at the same point, so the task "
            "may be the cause, as by using up the memory. See the logs, then resume or discard it."
        )
    elif resume:
        move(session, task, TaskState.QUEUED, f"{cause} It was resumed automatically.")
        return
    else:
        task.error = f"{cause} Resume the task to go on from where it was, or discard it."
    move(session, task, TaskState.INTERRUPTED, task.error)
