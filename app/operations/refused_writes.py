"""Writes that the database refused, as on a full disk.

Such a database may not take the gap and the alert either. This process then holds them, and
records them as soon as it can.
"""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import exists, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.locks import hold
from app.core.outages import REFUSED_WRITE_ADVICE
from app.domain.notifications import Alert, raise_alert
from app.domain.projects import Project
from app.domain.traces import GapReason, record_gap

_ALERT_KIND = "write_refused"
_RETRY_SECONDS = 1
# A proxy sends nothing to a service that is not ready, so that state must also end by itself.
_NOT_READY_SECONDS = 60
_NEW_INCIDENT_AFTER = timedelta(hours=1)


@dataclass(frozen=True)
class _Loss:
    since: datetime
    until: datetime


class RefusedWrites:
    """The refusals that this process has met."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._losses: dict[UUID, _Loss] = {}
        self._unreported_since: datetime | None = None
        self._last_at: datetime | None = None
        self._refusing_until = 0.0
        self._is_retrying = False

    @property
    def is_refusing(self) -> bool:
        """Whether a refusal is still unrecorded, or is recent with no evidence stored since."""
        return self._is_retrying or time.monotonic() < self._refusing_until

    def note_stored(self) -> None:
        """Note that the database has taken evidence."""
        self._refusing_until = 0

    def note_refused(
        self, project_ids: Collection[UUID] = (), times: Collection[datetime] = ()
    ) -> None:
        """Raise the incident's one alert, and give these projects a gap over those times."""
        now = clock.now()
        with self._lock:
            if self._last_at is None or now - self._last_at > _NEW_INCIDENT_AFTER:
                self._unreported_since = self._unreported_since or now
            self._last_at, self._refusing_until = now, time.monotonic() + _NOT_READY_SECONDS
            for project_id in project_ids:
                held = self._losses.get(project_id)
                moments = [*times, *([held.since, held.until] if held else [])]
                self._losses[project_id] = _Loss(min(moments), max(moments))
            if not self._is_retrying and not self._record():
                self._is_retrying = True
                threading.Thread(target=self._retry, daemon=True).start()

    def _retry(self) -> None:
        while True:
            time.sleep(_RETRY_SECONDS)
            with self._lock:
                if self._record():
                    self._is_retrying = False
                    return

    def _record(self) -> bool:
        """Each in a transaction of its own, so that the alert gets out even if a gap cannot."""
        try:
            if self._unreported_since:
                with transaction() as session:
                    _raise_alert(session, self._unreported_since)
                self._unreported_since = None
            for project_id, loss in list(self._losses.items()):
                with transaction() as session:
                    # The refused request may have been the one to create the project.
                    if session.get(Project, project_id):
                        record_gap(session, project_id, GapReason.DISK, loss.since, loss.until)
                del self._losses[project_id]
        except SQLAlchemyError:
            return False
        return True


def _raise_alert(session: Session, since: datetime) -> None:
    hold(session, _ALERT_KIND)
    by_another_process = exists().where(
        Alert.kind == _ALERT_KIND, Alert.created_at > since - _NEW_INCIDENT_AFTER
    )
    if not session.scalar(select(by_another_process)):
        raise_alert(
            session,
            key=f"{_ALERT_KIND}:{uuid4()}",
            kind=_ALERT_KIND,
            title="The database refused a write",
            text=f"It began at {since:%Y-%m-%d %H:%M %Z}. {REFUSED_WRITE_ADVICE} Traces and events "
            "that were refused show as a gap in their project's coverage.",
            path="/settings/service",
        )


refused_writes = RefusedWrites()
