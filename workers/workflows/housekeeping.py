"""Removes bookkeeping that has expired. It deletes nothing of a user's."""

from app.domain.access import forget_old_requests
from app.domain.tasks import NoInput, TaskRun, forget_the_dead
from schemas.task_results import HousekeepingResult


def run(task: TaskRun[NoInput]) -> HousekeepingResult:
    """Remove old idempotency keys, and the heartbeats of workers that are gone."""
    return task.step(
        "remove expired",
        lambda session: HousekeepingResult(forget_old_requests(session), forget_the_dead(session)),
        HousekeepingResult,
    )
