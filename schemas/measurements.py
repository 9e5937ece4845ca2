"""Measurements of production, and their charts."""

from typing import Any

from marshmallow import (
    Schema,
    ValidationError,
    fields,
    post_dump,
    post_load,
    validate,
    validates_schema,
)

from schemas.common import FlattenedSchema, PageQuerySchema, RecordSchema, Text, about, page_of
from schemas.comparisons import ChartPointSchema, CoverageGapSchema
from schemas.deployments import LABEL, PLAUSIBLE_TIME, DeploymentSchema
from schemas.traces import STATUSES

RATES = ("failure_rate", "issue_recurrence", "tool_error_rate")
METRICS = ("latency_ms", "cost_usd", "model_cost_usd", "tokens", "quality", *RATES)
_HOURS = validate.Range(0.001, 24 * 366)
# The metric that each of these fields is for, and whether it needs it.
_BELONGS_TO = {
    "score_key": ("quality", False),
    "rubric_id": ("quality", False),
    "issue_id": ("issue_recurrence", True),
    "allow_brain_reviews": ("issue_recurrence", False),
    "unset_is_ok": ("failure_rate", False),
}


class PopulationSchema(Schema):
    """Narrows the agent's traces. A trace must meet every condition that is given."""

    name = Text(validate=validate.Length(1, 500), metadata=about("Of its root span."))
    attributes = fields.Dict(
        Text(validate=validate.Length(1, 200)),
        Text(validate=validate.Length(1, 200)),
        validate=validate.Length(max=20),
        metadata=about("As in a selector."),
    )
    statuses = fields.List(
        fields.String(validate=validate.OneOf(STATUSES)), validate=validate.Length(1, 3)
    )

    @post_dump
    def _without_nulls(self, shown: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {name: value for name, value in shown.items() if value is not None}


class CohortsSchema(Schema):
    """Two exact revisions, compared over the same window. A list of the two will also do."""

    reference = Text(required=True, validate=LABEL)
    current = Text(required=True, validate=LABEL)


class _Cohorts(fields.Nested):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(value, list) and len(value) == len(CohortsSchema().fields):
            value = dict(zip(("reference", "current"), value, strict=True))
        return super()._deserialize(value, *arguments, **options)


class DefinitionSchema(Schema):
    """How a metric is aggregated and judged."""

    metric = fields.String(required=True, validate=validate.OneOf(METRICS))
    aggregation = fields.String(validate=validate.OneOf(("mean", "p95")))
    direction = fields.String(
        validate=validate.OneOf(("lower", "higher")), metadata=about("Which way is better.")
    )
    threshold = fields.Float(
        validate=validate.Range(min=0),
        metadata=about("The smallest difference that matters, in the metric's unit."),
    )
    current_hours = fields.Float(validate=_HOURS, metadata=about("The length of each window."))
    reference_hours = fields.Float(validate=_HOURS)
    min_samples = fields.Integer(
        strict=True, validate=validate.Range(1, 10**9), metadata=about("On each side.")
    )
    min_coverage = fields.Float(
        validate=validate.Range(0, 1),
        metadata=about("The least share of known values, and of time without downtime."),
    )
    population = fields.Nested(PopulationSchema, allow_none=True)
    score_key = Text(allow_none=True, validate=validate.Length(1, 200))
    rubric_id = fields.UUID(
        allow_none=True,
        metadata=about("In place of score_key: a checked judge's scores of a sample of traces."),
    )
    issue_id = fields.UUID(allow_none=True)
    allow_brain_reviews = fields.Boolean()
    unset_is_ok = fields.Boolean(metadata=about("Count a root without a status as a success."))
    settle_minutes = fields.Float(
        validate=validate.Range(0, 7 * 24 * 60), metadata=about("Left out after each deployment.")
    )
    cohorts = _Cohorts(CohortsSchema, allow_none=True)


class NewMeasurementSchema(DefinitionSchema):
    """What is left out is suggested from the agent's traffic."""

    name = Text(
        load_default=None,
        validate=LABEL,
        metadata=about("A name's definitions are its versions. By default, of what it measures."),
    )
    accepted = fields.Boolean(load_default=False, metadata=about("Only then are there verdicts."))

    @validates_schema
    def _is_possible(self, given: dict[str, Any], **_: Any) -> None:
        metric, problems = given["metric"], {}
        for name, (owner, is_needed) in _BELONGS_TO.items():
            if given.get(name) and metric != owner:
                problems[name] = f"Only {owner} takes this."
            elif is_needed and metric == owner and not given.get(name):
                problems[name] = f"{metric} needs this."
        if metric == "quality" and bool(given.get("score_key")) == bool(given.get("rubric_id")):
            problems["score_key"] = "quality needs this or a rubric, and not both."
        if metric in RATES and given.get("aggregation") == "p95":
            problems["aggregation"] = f"{metric} is a rate, which has no p95. Use mean."
        if metric in RATES and given.get("threshold", 0) >= 1:
            problems["threshold"] = "A rate lies between 0 and 1. Two points are 0.02."
        if metric == "failure_rate" and "statuses" in (given.get("population") or {}):
            problems["population"] = "Choosing by status would decide the failure rate."
        revisions = list((given.get("cohorts") or {}).values())
        if any(revision.endswith("-dirty") for revision in revisions):
            problems["cohorts"] = "A dirty revision matches no trace."
        if problems:
            raise ValidationError({name: [why] for name, why in problems.items()})

    @post_load
    def _without_nulls(self, given: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value is not None}


class MeasurementSchema(FlattenedSchema, RecordSchema, DefinitionSchema):
    """A metric with the definition by which a monitor judges it."""

    parts: tuple[str, ...] = ("definition",)

    monitor_id = fields.UUID(required=True)
    name = fields.String(required=True, metadata=about("The same for all of its versions."))
    title = fields.String(required=True, metadata=about("What it measures, in words."))
    version = fields.Integer(required=True)
    accepted = fields.Boolean(required=True)
    active = fields.Boolean(required=True, metadata=about("Accepted, and not retired."))
    accepted_at = fields.AwareDateTime(required=True, allow_none=True)
    accepted_by = fields.String(required=True, allow_none=True)
    retired_at = fields.AwareDateTime(required=True, allow_none=True)


class SensitivitySchema(Schema):
    """What a measurement can find within some hours."""

    hours = fields.Integer(required=True, metadata=about("After a deployment."))
    change = fields.Float(
        required=True,
        allow_none=True,
        metadata=about("The smallest worsening that is found about half of the time, if any is."),
    )


class MeasurementTrialSchema(FlattenedSchema):
    """A measurement's trial on past traffic."""

    parts = ("result",)

    summary = fields.String(required=True)
    hours = fields.Integer(required=True, metadata=about("Of the traffic that it was tried on."))
    traces = fields.Integer(required=True)
    sensitivities = fields.List(fields.Nested(SensitivitySchema), required=True)
    replayed_hours = fields.Integer(required=True)
    false_verdict = fields.String(
        required=True,
        allow_none=True,
        metadata=about("What those hours read as without any deployment, if not as unchanged."),
    )


class TriedMeasurementSchema(MeasurementSchema):
    """A measurement with its trial."""

    parts = ("measurement", "measurement.definition")

    trial = fields.Nested(MeasurementTrialSchema, required=True)


class MeasurementQuerySchema(PageQuerySchema):
    """Filters for the list of measurements."""

    active = fields.Boolean(load_default=False, metadata=about("Only those that give verdicts."))


class SuggestionSchema(Schema):
    """A suggested measurement, with its basis."""

    definition = fields.Nested(DefinitionSchema, required=True)
    basis = fields.String(required=True)


class ChartQuerySchema(Schema):
    """The period of a chart."""

    since = fields.AwareDateTime(
        load_default=None, validate=PLAUSIBLE_TIME, metadata=about("By default, 30 days back.")
    )
    until = fields.AwareDateTime(load_default=None, validate=PLAUSIBLE_TIME)


class ChartSchema(Schema):
    """A measurement over time."""

    since = fields.AwareDateTime(required=True)
    until = fields.AwareDateTime(required=True)
    title = fields.String(required=True)
    unit = fields.String(required=True, metadata=about("With %, values are shares of 1."))
    points = fields.List(
        fields.Nested(ChartPointSchema),
        required=True,
        metadata=about("The latest look at each window, oldest first. At most 1,000."),
    )
    deployments = fields.List(fields.Nested(DeploymentSchema), required=True)
    gaps = fields.List(fields.Nested(CoverageGapSchema), required=True)


MeasurementPageSchema = page_of(MeasurementSchema)
SuggestionPageSchema = page_of(SuggestionSchema)
