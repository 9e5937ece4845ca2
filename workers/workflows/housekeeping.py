"""Removes bookkeeping that has expired. It deletes nothing of a user's."""

from app.domain.access import forget_old_requests
from app.domain.tasks import NoInput, TaskRun, delete_old_pulses
from schemas.task_results import HousekeepingResult


def run(task: TaskRun[NoInput]) -> HousekeepingResult:
    """Remove old idempotency keys, and the heartbeats of workers that are gone."""
    return task.step(
        "remove expired",
        lambda session: HousekeepingResult(
            forget_old_requests(session), delete_old_pulses(session)
        ),
        HousekeepingResult,
    )
