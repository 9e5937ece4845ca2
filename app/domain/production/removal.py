"""Removes a monitor. Its observations stay, since alerts and lessons rest on them."""

from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.domain.production.checks import unsettled
from app.domain.production.measurements import active_measurements, retire
from app.domain.production.models import Monitor, MonitorCheck
from app.domain.production.series import lock_series
from app.domain.tasks import Action, Task, lifecycle


def remove_monitor(session: Session, monitor_id: UUID, actor: str) -> Monitor:
    """Ends its checks, retires its measurements, and lets go of its connection and brain."""
    # A check locks its task before its series, so this must too.
    for check in unsettled(session, MonitorCheck.monitor_id == monitor_id):
        if Action.CANCEL in Task.get(session, check.task_id, lock=True).actions:
            lifecycle.cancel(session, check.task_id, actor)
    lock_series(session, monitor_id)
    monitor = Monitor.get(session, monitor_id, lock=True)
    for measurement in active_measurements(session, monitor.id):
        retire(session, measurement, "Its monitor was removed.")
    monitor.removed_at = monitor.removed_at or clock.now()
    monitor.enabled, monitor.next_check_at, monitor.silent_since = False, None, None
    monitor.attention, monitor.problem, monitor.needed_max_traces = None, None, None
    monitor.connection_id, monitor.brain = None, None
    return monitor
