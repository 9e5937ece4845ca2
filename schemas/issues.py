from datetime import UTC, datetime
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from schemas.agents import BrainSchema
from schemas.common import PageQuerySchema, RecordSchema, Text, about, page_of
from schemas.tasks import StartSchema
from schemas.traces import STATUSES

ISSUE_STATES = ("open", "closed", "ignored")
DEFAULT_DAYS = 7
DEFAULT_LIMIT = 100
LARGEST_LIMIT = 10_000

_NAME = validate.Length(1, 200)
_PLAUSIBLE = validate.Range(
    datetime(1970, 1, 1, tzinfo=UTC),
    datetime(2200, 1, 1, tzinfo=UTC),
    error="Not a plausible time.",
)


def _maybe(kind: type[fields.Field[Any]], description: str | None = None) -> fields.Field[Any]:
    return kind(required=True, allow_none=True, metadata=about(description) if description else {})


class AssessSchema(StartSchema):
    since = fields.AwareDateTime(
        load_default=None,
        validate=_PLAUSIBLE,
        metadata=about(f"By default {DEFAULT_DAYS} days before `until`, or before now."),
    )
    until = fields.AwareDateTime(load_default=None, validate=_PLAUSIBLE)
    limit = fields.Integer(
        strict=True,
        load_default=DEFAULT_LIMIT,
        validate=validate.Range(1, LARGEST_LIMIT),
        metadata=about("The most traces to read, newest first."),
    )
    agent_id = fields.UUID(load_default=None)
    environment = Text(load_default=None, validate=_NAME)
    trace_ids = fields.List(
        Text(validate=_NAME),
        load_default=None,
        validate=validate.Length(1, LARGEST_LIMIT),
        metadata=about("Exactly these stored traces, in place of a window."),
    )
    connection_id = fields.UUID(
        load_default=None, metadata=about("Pull from this one only, not from all of the project's.")
    )
    pull = fields.Boolean(load_default=True, metadata=about("False reads only stored traces."))
    low_scores = fields.Dict(
        Text(validate=_NAME),
        fields.Float(allow_none=True),
        load_default=dict,
        metadata=about("By score key, the value below which it is low. Null for never."),
    )
    diagnose = fields.Boolean(load_default=True, metadata=about("False asks no brain."))
    brain = fields.Nested(
        BrainSchema, load_default=None, metadata=about("In place of the service's.")
    )

    @validates_schema
    def _is_one_choice(self, asked: dict[str, Any], **_: Any) -> None:
        for name in ("since", "until", "agent_id", "environment", "connection_id"):
            if asked["trace_ids"] and asked[name]:
                raise ValidationError("Leave it out: trace_ids already says what to read.", name)
        if asked["since"] and asked["until"] and asked["since"] >= asked["until"]:
            raise ValidationError("Must be before `until`.", "since")
        if asked["connection_id"] and not asked["pull"]:
            raise ValidationError("Leave it out, or let `pull` be true.", "connection_id")


class CitedSpanSchema(Schema):
    trace_id = fields.String(required=True)
    span_id = fields.String(required=True)


class CodeLineSchema(Schema):
    line = fields.Integer(required=True)
    text = fields.String(required=True)


class CitedLineSchema(Schema):
    path = fields.String(required=True)
    line = fields.Integer(required=True)
    revision = fields.String(required=True)
    excerpt = fields.List(
        fields.Nested(CodeLineSchema),
        dump_default=list,
        metadata=about("The line and those around it, as the model saw them."),
    )


class DiagnosisSchema(Schema):
    """A model's opinion. Ratchet checked only that its citations exist."""

    model = fields.String(required=True)
    cause = _maybe(fields.String)
    suggestion = _maybe(fields.String)
    spans = fields.List(fields.Nested(CitedSpanSchema), required=True)
    code = fields.List(fields.Nested(CitedLineSchema), required=True)


class SpanPatternSchema(Schema):
    name = Text(load_default=None, validate=_NAME, metadata=about("Of the span, or of its tool."))
    status = fields.String(load_default=None, validate=validate.OneOf(STATUSES))
    contains = Text(
        load_default=None, validate=_NAME, metadata=about("In its output or error, in any case.")
    )


class ReviewRuleSchema(Schema):
    span = fields.Nested(SpanPatternSchema, required=True, allow_none=True)
    threshold = _maybe(fields.Float)
    accepted_by = fields.String(required=True)
    accepted_at = fields.String(required=True, metadata={"format": "date-time"})


class IssueSchema(RecordSchema):
    project_id = fields.UUID(required=True)
    agent_id = _maybe(fields.UUID)
    agent_name = fields.Function(
        lambda issue: issue.agent and issue.agent.name,
        required=True,
        allow_none=True,
        metadata={"type": "string"},
    )
    kind = fields.String(required=True, metadata=about("The rule that found it, or diagnosis."))
    title = fields.String(required=True)
    severity = fields.String(required=True, validate=validate.OneOf(("high", "medium", "low")))
    state = fields.String(required=True, validate=validate.OneOf(ISSUE_STATES))
    occurrence_count = fields.Integer(required=True, metadata=about("Traces that show it."))
    recurrence_count = fields.Integer(required=True, metadata=about("Runs since it was closed."))
    first_seen_at = _maybe(fields.AwareDateTime)
    last_seen_at = _maybe(fields.AwareDateTime)
    threshold = _maybe(fields.Float, "Of an outlier or a low score.")
    advice = _maybe(fields.String)
    diagnosis = fields.Nested(DiagnosisSchema, required=True, allow_none=True)
    review_rule = fields.Nested(ReviewRuleSchema, required=True, allow_none=True)
    triaged_by = _maybe(fields.String)
    triaged_at = _maybe(fields.AwareDateTime)
    triage_note = _maybe(fields.String)


class IssueQuerySchema(PageQuerySchema):
    state = fields.String(load_default=None, validate=validate.OneOf(ISSUE_STATES))
    agent_id = fields.UUID(load_default=None)
    kind = Text(load_default=None)


class NoteSchema(Schema):
    note = Text(load_default=None, validate=validate.Length(max=10_000))


class OccurrenceSchema(RecordSchema):
    trace_id = fields.String(required=True)
    span_ids = fields.List(fields.String(), required=True)
    detail = fields.String(required=True)
    occurred_at = fields.AwareDateTime(required=True)
    environment = _maybe(fields.String)
    release = _maybe(fields.String)
    withdrawn = fields.Boolean(required=True, metadata=about("The trace no longer shows it."))


class NewReviewSchema(NoteSchema):
    trace_id = Text(required=True, validate=_NAME)
    recurs = fields.Boolean(required=True)
    digest = Text(load_default=None, metadata=about("Refuse if the trace has another by now."))


class ReviewSchema(RecordSchema):
    trace_id = fields.String(required=True, attribute="trace.trace_id")
    recurs = fields.Boolean(required=True)
    reviewer = fields.String(required=True, validate=validate.OneOf(("person", "rule", "brain")))
    author = fields.String(required=True)
    note = _maybe(fields.String)
    digest = fields.String(required=True)
    void = fields.Boolean(required=True, metadata=about("The trace has changed since."))


class RequestSchema(Schema):
    method = fields.String(required=True)
    path = fields.String(required=True)
    body = fields.Dict(required=True)


class RecommendationSchema(Schema):
    action = fields.String(required=True, validate=validate.OneOf(("fix", "go")))
    agent_id = fields.UUID(required=True, allow_none=True, attribute="agent.id", dump_default=None)
    title = fields.String(required=True)
    reason = fields.String(required=True)
    issue_ids = fields.List(fields.UUID(), required=True)
    observation_id = fields.UUID(
        allow_none=True, dump_default=None, metadata=about("The one that found a regression.")
    )
    request = fields.Nested(RequestSchema, required=True, allow_none=True)
    available = fields.Boolean(required=True)
    obstacle = _maybe(fields.String, "Why the request would not work today.")


IssuePageSchema = page_of(IssueSchema)
OccurrencePageSchema = page_of(OccurrenceSchema)
ReviewPageSchema = page_of(ReviewSchema)
RecommendationPageSchema = page_of(RecommendationSchema)
