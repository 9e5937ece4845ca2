"""Monitors of production."""

from typing import Any

from marshmallow import Schema, fields, validate

from schemas.agents import BrainSchema
from schemas.common import FlattenedSchema, PageQuerySchema, RecordSchema, Text, about, page_of
from schemas.comparisons import ComparisonSchema, CoverageSchema
from schemas.connections import DEFAULT_MAX_TRACES
from schemas.deployments import LABEL
from schemas.tasks import StartSchema

DEFAULTS: dict[str, Any] = {
    "interval_minutes": 60,
    "max_traces": DEFAULT_MAX_TRACES,
    "catch_up_days": 7,
    "auto_resume": False,
    "diagnose": True,
    "scoring_usd": 0,
    "scoring_traces": 200,
}
STATES = ("active", "paused", "needs_attention", "blocked", "backing_off", "removed")


class _LimitsSchema(Schema):
    max_traces = fields.Integer(
        strict=True,
        validate=validate.Range(1, 10_000_000),
        metadata=about("The most that a check pulls, of all agents in the provider's project."),
    )
    catch_up_days = fields.Float(
        validate=validate.Range(0.01, 7), metadata=about("How far back a check pulls.")
    )


class AnalyzeSchema(_LimitsSchema, StartSchema):
    """The limits hold for this check only."""


class MonitorChangeSchema(_LimitsSchema):
    """Changes to a monitor."""

    environment = Text(validate=LABEL)
    connection_id = fields.UUID(
        allow_none=True, metadata=about("Without one, it reads pushed and imported traces.")
    )
    interval_minutes = fields.Float(validate=validate.Range(1, 7 * 24 * 60))
    auto_resume = fields.Boolean(metadata=about("An interrupted check goes on by itself."))
    diagnose = fields.Boolean(metadata=about("Let Ratchet's model read new traces once a day."))
    scoring_usd = fields.Float(
        validate=validate.Range(0, 10_000),
        metadata=about("The most that a judge may spend on traces in any 24 hours. 0 is off."),
    )
    scoring_traces = fields.Integer(
        strict=True,
        validate=validate.Range(1, 10_000),
        metadata=about("The most traces that it scores in that time."),
    )
    brain = fields.Nested(
        BrainSchema,
        allow_none=True,
        metadata=about("For the diagnosis, and a judge's URL and key. By default, the service's."),
    )


class NewMonitorSchema(MonitorChangeSchema):
    """A request for a new monitor."""

    environment = Text(required=True, validate=LABEL)
    enabled = fields.Boolean(load_default=True)


class MonitorQuerySchema(PageQuerySchema):
    """Filters for the list of monitors."""

    project_id = fields.UUID()


class MonitorSchema(FlattenedSchema, RecordSchema):
    """The scheduled checks of one agent in one environment."""

    parts = ("monitor",)

    agent_id = fields.UUID(required=True)
    agent_name = fields.String(attribute="agent.name", required=True)
    project_id = fields.UUID(attribute="agent.project_id", required=True)
    environment = fields.String(required=True)
    connection_id = fields.UUID(required=True, allow_none=True)
    enabled = fields.Boolean(required=True)
    interval_minutes = fields.Float(required=True)
    max_traces = fields.Integer(required=True)
    catch_up_days = fields.Float(required=True)
    auto_resume = fields.Boolean(required=True)
    diagnose = fields.Boolean(required=True)
    scoring_usd = fields.Float(required=True)
    scoring_traces = fields.Integer(required=True)

    state = fields.String(required=True, validate=validate.OneOf(STATES))
    attention = fields.String(
        required=True,
        allow_none=True,
        validate=validate.OneOf(("credentials", "evidence_budget", "selector")),
    )
    problem = fields.String(required=True, allow_none=True)
    blocking_task_id = fields.UUID(
        required=True, allow_none=True, metadata=about("Resume or discard it.")
    )
    last_check_at = fields.AwareDateTime(required=True, allow_none=True)
    next_check_at = fields.AwareDateTime(required=True, allow_none=True)
    covered_until = fields.AwareDateTime(
        required=True, allow_none=True, metadata=about("Up to here, all is collected and checked.")
    )
    silent_since = fields.AwareDateTime(
        required=True, allow_none=True, metadata=about("While the agent's traffic has stopped.")
    )
    stale = fields.Boolean(required=True, metadata=about("That is over two intervals ago."))
    coverage = fields.Nested(
        CoverageSchema, required=True, metadata=about("Of the past 7 days, since it was added.")
    )
    needed_max_traces = fields.Integer(
        required=True, allow_none=True, metadata=about("While its backlog grows.")
    )
    diagnosed_at = fields.AwareDateTime(required=True, allow_none=True)
    diagnosis_task_id = fields.UUID(required=True, allow_none=True)
    changes = fields.List(
        fields.Nested(ComparisonSchema),
        required=True,
        metadata=about("Each measurement's latest material change. It stays until the next."),
    )


class JudgedTraceSchema(RecordSchema):
    """A judge's score of a sampled trace."""

    trace_id = fields.String(required=True, attribute="trace.trace_id")
    rubric_id = fields.UUID(required=True)
    rubric_version = fields.Integer(required=True, attribute="rubric.version")
    judge = fields.String(required=True, attribute="rubric.judge")
    score = fields.Float(required=True, allow_none=True)
    reason = fields.String(required=True)


JudgedTracePageSchema = page_of(JudgedTraceSchema)
MonitorPageSchema = page_of(MonitorSchema)
