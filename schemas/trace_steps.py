"""A trace as a tree of steps."""

from marshmallow import Schema, fields

from schemas.common import PageQuerySchema, Text, about
from schemas.traces import ScoreSchema, SpanSchema, TraceSchema


class StepQuerySchema(PageQuerySchema):
    """Which steps of a trace to return."""

    failed = fields.Boolean(load_default=False, metadata=about("Only spans that failed."))
    around = Text(
        load_default=None, metadata=about("Without a cursor: the page that holds this span.")
    )


class StepSchema(Schema):
    """One span, with its place in the trace's tree."""

    span = fields.Nested(SpanSchema, required=True)
    depth = fields.Integer(required=True)
    is_orphan = fields.Boolean(required=True, metadata=about("Its parent is missing."))
    offset_ms = fields.Float(
        required=True, allow_none=True, metadata=about("From the start of the first span.")
    )


class CitingIssueSchema(Schema):
    """An issue that cites a trace."""

    id = fields.UUID(required=True)
    title = fields.String(required=True)
    state = fields.String(required=True)


class TraceStepsSchema(Schema):
    """A trace, with one page of its steps."""

    trace = fields.Nested(TraceSchema, required=True)
    agent_ids = fields.List(fields.UUID(), required=True, metadata=about("Whose trace it is."))
    issues = fields.List(fields.Nested(CitingIssueSchema), required=True)
    items = fields.List(fields.Nested(StepSchema), required=True)
    skipped = fields.Integer(required=True, metadata=about("Steps on earlier pages."))
    total = fields.Integer(required=True)
    next_cursor = fields.String(required=True, allow_none=True)


class OneScoreSchema(ScoreSchema):
    """A score for one trace."""

    value = fields.Float(required=True)  # type: ignore[assignment]
