"""Production's observations, series and comparisons."""

from datetime import UTC, datetime
from typing import Any

from marshmallow import Schema, fields, validate

from schemas.common import FlattenedSchema, PageQuerySchema, RecordSchema, about, page_of
from schemas.traces import TraceQuerySchema

VERDICTS = (
    "not_comparable", "insufficient_evidence", "improved", "regressed", "no_material_change",
)  # fmt: skip
CAUSES = ("budget", "too_large", "disk", "deleted", "downtime", "not_collected", "partial")
BASES = ("hour_of_week", "older_weeks", "hour_of_day", "all_hours", "same_hours")


class _UtcTime(fields.AwareDateTime):
    """A time that is shown in UTC, whatever the database's time zone."""

    def _serialize(self, value: datetime | None, *arguments: Any, **options: Any) -> Any:
        return super()._serialize(value and value.astimezone(UTC), *arguments, **options)


class PeriodSchema(Schema):
    """A period of time."""

    since = _UtcTime(required=True)
    until = _UtcTime(required=True, metadata=about("Exclusive."))


class CoverageGapSchema(PeriodSchema):
    """A period in which traces are missing, and why."""

    cause = fields.String(required=True, validate=validate.OneOf(CAUSES))


class CoverageSchema(PeriodSchema):
    """How much of a period's traffic was received."""

    share = fields.Float(required=True, allow_none=True, metadata=about("Of the time, 0 to 1."))
    complete = fields.Boolean(required=True)
    missed_traces = fields.Integer(
        required=True, metadata=about("Listed by the provider, but not to be had.")
    )
    gaps = fields.List(
        fields.Nested(CoverageGapSchema), required=True, metadata=about("The latest 100.")
    )


class EstimateSchema(Schema):
    """Null is unknown, or unbounded."""

    estimate = fields.Float(required=True, allow_none=True)
    low = fields.Float(required=True, allow_none=True)
    high = fields.Float(required=True, allow_none=True)


class ComparedSideSchema(EstimateSchema):
    """With its own 95% interval. A side that does not exist has only an n of 0."""

    n = fields.Integer(required=True, metadata=about("Its traces whose value is known."))
    zero_events = fields.Boolean(metadata=about("A rate of 0. It may still be as high as `high`."))
    design_effect = fields.Float(metadata=about("How many of its traces are worth one."))
    since = _UtcTime(dump_default=None, allow_none=True)
    until = _UtcTime(dump_default=None, allow_none=True)
    traces = fields.Integer(dump_default=None, allow_none=True)
    unknown_traces = fields.Integer(dump_default=None, allow_none=True)
    rollout_traces = fields.Integer(
        dump_default=0, metadata=about("Left out: of the other revision, close to a deployment.")
    )
    revisions = fields.List(fields.String(), dump_default=list)
    digest = fields.String(
        dump_default=None, allow_none=True, metadata=about("Of its traces, as they were then.")
    )
    coverage = fields.Nested(CoverageSchema, dump_default=None, allow_none=True)


class JudgementSchema(Schema):
    """A verdict with its reasons and the next step."""

    verdict = fields.String(required=True, validate=validate.OneOf(VERDICTS))
    reasons = fields.List(fields.String(), required=True)
    next_step = fields.String(required=True)
    caveat = fields.String(required=True)
    reference = fields.Nested(ComparedSideSchema, required=True)
    current = fields.Nested(ComparedSideSchema, required=True)
    difference = fields.Nested(
        EstimateSchema,
        required=True,
        metadata=about("Current less expected, with the wider interval that the verdict uses."),
    )
    expected = fields.Float(
        dump_default=None, allow_none=True, metadata=about("The current level without any change.")
    )
    expected_from = fields.String(
        dump_default=None,
        allow_none=True,
        validate=validate.OneOf(BASES),
        metadata=about("Which hours of the history the expected level is taken from."),
    )
    traces_needed = fields.Integer(required=True, allow_none=True)


class ComparisonSchema(FlattenedSchema, RecordSchema, JudgementSchema):
    """One measurement, compared between a reference period and a current one."""

    parts = ("judgement", "series", "series.measurement", "series.measurement.definition")

    observation_id = fields.UUID(required=True)
    series_id = fields.UUID(required=True)
    measurement_id = fields.UUID(required=True)
    name = fields.String(required=True, metadata=about("The measurement's."))
    title = fields.String(required=True, metadata=about("What it measures, in words."))
    version = fields.Integer(required=True)
    metric = fields.String(required=True)
    aggregation = fields.String(required=True)
    threshold = fields.Float(required=True)
    deployment_id = fields.UUID(required=True, allow_none=True)
    window = fields.Integer(
        attribute="window_number", required=True, metadata=about("Its number within the series.")
    )
    closes_window = fields.Boolean(required=True)
    material_change = fields.Boolean(
        required=True, metadata=about("It wrote an alert and a lesson version.")
    )


class FigureSchema(Schema):
    """The mean, 95th percentile and count of a metric."""

    mean = fields.Float(required=True, allow_none=True)
    p95 = fields.Float(allow_none=True)
    n = fields.Integer(required=True)


class TrafficSummarySchema(Schema):
    """The traces of a period, with their figures."""

    traces = fields.Integer(required=True)
    metrics = fields.Dict(fields.String(), fields.Nested(FigureSchema), required=True)


class ObservationSchema(RecordSchema):
    """The result of one check of a monitor."""

    monitor_id = fields.UUID(required=True)
    task_id = fields.UUID(required=True)
    since = fields.AwareDateTime(
        required=True, metadata=about("A day back, or the start of the window that it closed.")
    )
    until = fields.AwareDateTime(required=True)
    summary = fields.Nested(TrafficSummarySchema, required=True)
    coverage = fields.Nested(CoverageSchema, required=True)
    acquisition_ids = fields.List(fields.String(), required=True)
    comparisons = fields.List(fields.Nested(ComparisonSchema), required=True)


class SeriesSchema(FlattenedSchema, RecordSchema):
    """The windows of one measurement after one deployment."""

    parts = ("series", "series.measurement")

    monitor_id = fields.UUID(required=True)
    measurement_id = fields.UUID(required=True)
    name = fields.String(required=True)
    title = fields.String(required=True, metadata=about("What it measures, in words."))
    version = fields.Integer(required=True)
    deployment_id = fields.UUID(required=True, allow_none=True)
    environment = fields.String(required=True)
    selector = fields.Dict(required=True, attribute="selector.given")
    closed_at = fields.AwareDateTime(required=True, allow_none=True)
    closed_reason = fields.String(attribute="closed_because", required=True, allow_none=True)
    window = fields.Nested(
        PeriodSchema, attribute="window.current", required=True, metadata=about("Its latest.")
    )
    latest = fields.Nested(ComparisonSchema, required=True, allow_none=True)
    last_change = fields.Nested(ComparisonSchema, required=True, allow_none=True)


class SeriesQuerySchema(PageQuerySchema):
    """Filters for the list of series."""

    ongoing = fields.Boolean(load_default=False, metadata=about("Only those that are not closed."))


class ComparisonQuerySchema(PageQuerySchema):
    """Filters for the list of comparisons."""

    closes_window = fields.Boolean(metadata=about("True gives the last look at each window."))


class SideQuerySchema(TraceQuerySchema):
    """Which side of a comparison to list."""

    side = fields.String(load_default="current", validate=validate.OneOf(("reference", "current")))


class ChartPointSchema(FlattenedSchema):
    """One period of a measurement's chart."""

    parts = ("comparison", "comparison.judgement", "comparison.judgement.current")

    comparison_id = fields.UUID(attribute="id", required=True)
    series_id = fields.UUID(required=True)
    since = fields.AwareDateTime(required=True)
    until = fields.AwareDateTime(required=True)
    verdict = fields.String(required=True, validate=validate.OneOf(VERDICTS))
    material_change = fields.Boolean(required=True)
    reference = fields.Nested(EstimateSchema, required=True)
    current = fields.Nested(EstimateSchema, required=True)
    difference = fields.Nested(EstimateSchema, required=True)
    expected = fields.Float(dump_default=None, allow_none=True)
    n = fields.Integer(required=True)


ObservationPageSchema = page_of(ObservationSchema)
ComparisonPageSchema = page_of(ComparisonSchema)
SeriesPageSchema = page_of(SeriesSchema)
