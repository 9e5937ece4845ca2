"""Removes bookkeeping that has expired. It deletes nothing of a user's."""

from app.core.database import Json
from app.domain.access.idempotency import forget_old_requests
from app.domain.tasks.pulses import forget_the_dead
from app.domain.tasks.run import TaskRun


def run(task: TaskRun) -> Json:
    return {
        **task.step("requests", lambda session: {"requests": forget_old_requests(session)}),
        **task.step("pulses", lambda session: {"pulses": forget_the_dead(session)}),
    }
