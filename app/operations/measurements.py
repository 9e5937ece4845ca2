"""What a monitor measures, and how much of a change matters."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from marshmallow import ValidationError

from app.core import clock
from app.core.typed_json import from_json
from app.domain import production
from app.domain.production import (
    DraftDefinition,
    Measurement,
    MeasurementChart,
    MeasurementTrial,
    Monitor,
    Period,
    Suggestion,
    chart_of,
    suggestions_for,
    trial_of,
)
from app.operations.operation import Context, operation
from app.operations.paging import Page, page, page_at
from schemas.common import PageQuerySchema
from schemas.measurements import (
    ChartQuerySchema,
    ChartSchema,
    MeasurementPageSchema,
    MeasurementQuerySchema,
    MeasurementSchema,
    MeasurementTrialSchema,
    NewMeasurementSchema,
    SuggestionPageSchema,
    TriedMeasurementSchema,
)

_OF_MONITOR = "/api/monitors/{monitor_id}/measurements"
_ONE = "/api/measurements/{measurement_id}"
_CHARTED = timedelta(days=30)


@dataclass(frozen=True)
class TriedMeasurement:
    """A measurement with its trial on past traffic."""

    measurement: Measurement
    trial: MeasurementTrial


@operation(
    f"POST {_OF_MONITOR}", request=NewMeasurementSchema, reply=TriedMeasurementSchema, status=201
)
def define_measurement(
    context: Context, monitor_id: UUID, accepted: bool, name: str | None = None, **given: Any
) -> TriedMeasurement:
    """Define a measurement, or a new version of one. Only `metric` is needed.

    Once accepted it replaces its earlier version, starts a new series and leads to verdicts.
    """
    monitor = Monitor.get(context.session, monitor_id)
    measurement = production.define_measurement(
        context.session, monitor, name, from_json(given, DraftDefinition)
    )
    if accepted:
        production.accept_measurement(context.session, measurement, context.caller.name)
    return TriedMeasurement(measurement, trial_of(context.session, measurement))


@operation(f"GET {_OF_MONITOR}", request=MeasurementQuerySchema, reply=MeasurementPageSchema)
def list_measurements(
    context: Context, monitor_id: UUID, active: bool, **paging: Any
) -> Page[Measurement]:
    """List every version of a monitor's measurements, newest first."""
    conditions = [Measurement.monitor_id == Monitor.get(context.session, monitor_id).id]
    if active:
        conditions.append(Measurement.is_active())
    return page(context.session, Measurement, *conditions, newest_first=True, **paging)


@operation(
    "GET /api/monitors/{monitor_id}/suggestions",
    request=PageQuerySchema,
    reply=SuggestionPageSchema,
)
def suggest_measurements(
    context: Context, monitor_id: UUID, limit: int, cursor: str | None
) -> Page[Suggestion]:
    """Suggest a definition for each metric that the agent's traces of the past week carry."""
    found = suggestions_for(context.session, Monitor.get(context.session, monitor_id))
    return page_at(found, int(cursor or 0), limit)


@operation(f"GET {_ONE}", reply=MeasurementSchema)
def get_measurement(context: Context, measurement_id: UUID) -> Measurement:
    """Show one version of a measurement."""
    return Measurement.get(context.session, measurement_id)


@operation(f"POST {_ONE}/accept", reply=TriedMeasurementSchema)
def accept_measurement(context: Context, measurement_id: UUID) -> TriedMeasurement:
    """Accept a measurement, so that checks give verdicts on it."""
    measurement = Measurement.get(context.session, measurement_id)
    production.accept_measurement(context.session, measurement, context.caller.name)
    return TriedMeasurement(measurement, trial_of(context.session, measurement))


@operation(f"GET {_ONE}/trial", reply=MeasurementTrialSchema)
def get_measurement_trial(context: Context, measurement_id: UUID) -> MeasurementTrial:
    """Try a measurement on past traffic: how small a change it could find, and how soon."""
    return trial_of(context.session, Measurement.get(context.session, measurement_id))


@operation(f"POST {_ONE}/retire", reply=MeasurementSchema)
def retire_measurement(context: Context, measurement_id: UUID) -> Measurement:
    """Stop making a measurement. Its earlier checks stay."""
    measurement = Measurement.get(context.session, measurement_id)
    production.retire_measurement(context.session, measurement, "Its measurement was retired.")
    return measurement


@operation(f"GET {_ONE}/chart", request=ChartQuerySchema, reply=ChartSchema)
def get_measurement_chart(
    context: Context, measurement_id: UUID, since: datetime | None, until: datetime | None
) -> MeasurementChart:
    """Show a measurement's intervals window by window, with deployments and gaps."""
    until = until or clock.now()
    period = Period(since or until - _CHARTED, until)
    if not period.length:
        raise ValidationError({"since": ["Must be before until."]})
    return chart_of(context.session, Measurement.get(context.session, measurement_id), period)
