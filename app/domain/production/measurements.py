"""The versions of a monitor's definitions. Only an accepted one leads to verdicts."""

from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json
from app.core.errors import Conflict
from app.domain.issues import Issue
from app.domain.production.models import Measurement, Monitor
from app.domain.production.monitors import require_present
from app.domain.production.repositories import revisions_of
from app.domain.production.series import close_series, lock_series, open_series_of
from app.domain.production.suggestions import suggest
from app.domain.production.waking import wake


def define(session: Session, monitor: Monitor, name: str | None, given: Json) -> Measurement:
    """What is left out is suggested. The same definition again is no new version."""
    lock_series(session, monitor.id)
    require_present(monitor)
    _check(session, monitor, given)
    suggestion = suggest(session, monitor, given)
    if not suggestion.has_threshold:
        raise ValidationError({"threshold": [f"None can be suggested. {suggestion.basis}"]})
    name, fields = name or suggestion.definition.default_name, suggestion.definition.as_json()
    versions = _versions(session, monitor.id, name)
    if versions and versions[-1].fields == fields and not versions[-1].retired_at:
        return versions[-1]
    measurement = Measurement(
        monitor_id=monitor.id, name=name, version=len(versions) + 1, fields=fields
    )
    session.add(measurement)
    session.flush()
    return measurement


def accept(session: Session, measurement: Measurement, actor: str) -> None:
    """It replaces the earlier versions. The check that is due at once fetches its reference."""
    lock_series(session, measurement.monitor_id)
    session.refresh(measurement)
    require_present(Monitor.get(session, measurement.monitor_id))
    if measurement.retired_at:
        raise Conflict("That version was retired. Define the measurement again.")
    if measurement.accepted_at:
        return
    for other in _versions(session, measurement.monitor_id, measurement.name):
        if other.version < measurement.version:
            retire(session, other, "Its definition changed.")
    measurement.accepted_at, measurement.accepted_by = clock.now(), actor
    wake(session, Monitor.id == measurement.monitor_id)


def retire(session: Session, measurement: Measurement, why: str) -> None:
    lock_series(session, measurement.monitor_id)
    measurement.retired_at = measurement.retired_at or clock.now()
    if series := open_series_of(session, measurement):
        close_series(session, series, why)


def active_measurements(session: Session, monitor_id: UUID) -> list[Measurement]:
    query = select(Measurement).filter_by(monitor_id=monitor_id).where(Measurement.is_active())
    return list(session.scalars(query.order_by(Measurement.position)))


def _versions(session: Session, monitor_id: UUID, name: str) -> list[Measurement]:
    query = select(Measurement).filter_by(monitor_id=monitor_id, name=name)
    return list(session.scalars(query.order_by(Measurement.version)))


def _check(session: Session, monitor: Monitor, given: Json) -> None:
    project_id = monitor.agent.project_id
    if issue_id := given.get("issue_id"):
        issue = session.get(Issue, UUID(issue_id))
        if not issue or issue.project_id != project_id:
            raise ValidationError({"issue_id": ["The project has no issue with that id."]})
    cohorts = given.get("cohorts")
    if cohorts and revisions_of(session, project_id).match(*cohorts.values()):
        raise ValidationError({"cohorts": ["These name the same revision. Name two."]})
