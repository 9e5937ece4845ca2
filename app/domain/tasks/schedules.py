"""Schedules are rows, and beat only ticks, so a second beat starts nothing twice."""

from datetime import timedelta

from sqlalchemy import select

from app.core import clock
from app.core.database import transaction
from app.core.typed_json import from_json
from app.domain.tasks.lifecycle import submit
from app.domain.tasks.models import Schedule, Task
from app.domain.tasks.workflows import WORKFLOWS


def start_due() -> None:
    """Runs that were missed become one. A run that has not finished holds back the next."""
    now = clock.now()
    due = select(Schedule).where(Schedule.next_run_at <= now, Schedule.kind.in_(WORKFLOWS))
    with transaction() as session:
        for schedule in session.scalars(due.with_for_update(skip_locked=True)):
            if schedule.last_task_id and not Task.get(session, schedule.last_task_id).finished_at:
                continue
            workflow = WORKFLOWS[schedule.kind]
            task_input = from_json(schedule.input, workflow.input)
            task = submit(session, workflow, task_input, auto_resume=schedule.auto_resume)
            period = timedelta(seconds=schedule.every_seconds)
            schedule.next_run_at += period * ((now - schedule.next_run_at) // period + 1)
            schedule.last_task_id = task.id
