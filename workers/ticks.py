"""What happens once a second. Each duty is quick, and leaves slow work to a task."""

import logging
from collections.abc import Callable

from sqlalchemy.exc import DBAPIError

from app.core.outages import is_refused_write
from app.domain.approvals import settle_trials, start_due_cycle
from app.domain.memory import retry_pending_lessons
from app.domain.notifications import start_deliveries
from app.domain.production import start_due_checks
from app.domain.tasks import BEAT, BROKER_ERRORS, pulse, start_due_schedules, sweep
from app.domain.traces import reread_some_traces
from app.operations.refused_writes import refused_writes

log = logging.getLogger(__name__)

_DUTIES: tuple[Callable[[], None], ...] = (
    lambda: pulse(BEAT),
    start_due_schedules,
    sweep,
    start_due_checks,
    start_due_cycle,
    settle_trials,
    start_deliveries,
    retry_pending_lessons,
    reread_some_traces,
)


def tick() -> None:
    """Do each duty once. One that fails does not stop the others."""
    for duty in _DUTIES:
        try:
            duty()
        except (DBAPIError, *BROKER_ERRORS) as error:
            cause = str(error).partition("\n")[0]
            log.warning("A tick's duty failed, and the next will try again: %s", cause)
            if is_refused_write(error):
                refused_writes.note_refused()
        except Exception:
            log.exception("A tick's duty failed, and the others go on")
