"""Issues, their occurrences and their reviews."""

from marshmallow import Schema, fields, validate

from schemas.common import PageQuerySchema, RecordSchema, Text, about, or_null, page_of
from schemas.traces import STATUSES

ISSUE_STATES = ("open", "closed", "ignored")

_NAME = validate.Length(1, 200)


class CitedSpanSchema(Schema):
    """A span that shows an issue."""

    trace_id = fields.String(required=True)
    span_id = fields.String(required=True)


class CodeLineSchema(Schema):
    """One numbered line of code."""

    line = fields.Integer(required=True)
    text = fields.String(required=True)


class CitedLineSchema(Schema):
    """A line of code that an issue cites, with the lines around it."""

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
    cause = or_null(fields.String)
    suggestion = or_null(fields.String)
    spans = fields.List(fields.Nested(CitedSpanSchema), required=True)
    code = fields.List(fields.Nested(CitedLineSchema), required=True)
    pattern = fields.Function(
        lambda diagnosis: diagnosis.pattern and vars(diagnosis.pattern),
        allow_none=True,
        metadata={"type": "object", **about("How the model described the issue's traces.")},
    )


class IssueSizeSchema(Schema):
    """How many of an agent's traces showed an issue, at the latest assessment that sized it."""

    basis = fields.String(
        required=True,
        validate=validate.OneOf(("rule", "pattern", "reviewed", "estimated")),
        metadata=about("Counted by a rule, a model's pattern or its reviews, or from a sample."),
    )
    traces = fields.Integer(required=True, metadata=about("Those that the assessment read."))
    count = fields.Integer(required=True)
    share = fields.Float(required=True)
    low = or_null(fields.Integer, "With `high`, the 95% interval of an estimated count.")
    high = or_null(fields.Integer)
    reviewed = fields.Integer(required=True, metadata=about("Traces that the model reviewed."))
    assessed_at = fields.AwareDateTime(required=True)


class SpanPatternSchema(Schema):
    """What a span must have to match a rule."""

    name = Text(load_default=None, validate=_NAME, metadata=about("Of the span, or of its tool."))
    status = fields.String(load_default=None, validate=validate.OneOf(STATUSES))
    contains = Text(
        load_default=None, validate=_NAME, metadata=about("In its output or error, in any case.")
    )


class ReviewRuleSchema(Schema):
    """The rule by which traces are reviewed for an issue."""

    span = fields.Nested(SpanPatternSchema, required=True, allow_none=True)
    threshold = or_null(fields.Float)
    accepted_by = fields.String(required=True)
    accepted_at = fields.String(required=True, metadata={"format": "date-time"})


class IssueImprovementSchema(RecordSchema):
    """A repair or a finalist whose Fix or Go started from an issue."""

    summary = fields.String(required=True, attribute="attempt.summary")
    verified = fields.Boolean(required=True)
    is_repair = fields.Function(
        lambda improvement: improvement.repair is not None,
        required=True,
        metadata={"type": "boolean"},
    )
    failed_again_id = or_null(
        fields.UUID, "The record of a test on a fresh holdout that it failed."
    )


class IssueSchema(RecordSchema):
    """A recurring fault that an assessment found in traces."""

    project_id = fields.UUID(required=True)
    agent_id = or_null(fields.UUID)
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
    size = fields.Nested(IssueSizeSchema, required=True, allow_none=True)
    recurrence_count = fields.Integer(required=True, metadata=about("Runs since it was closed."))
    first_seen_at = or_null(fields.AwareDateTime)
    last_seen_at = or_null(fields.AwareDateTime)
    threshold = or_null(fields.Float, "Of an outlier or a low score.")
    advice = or_null(fields.String)
    diagnosis = fields.Nested(DiagnosisSchema, required=True, allow_none=True)
    review_rule = fields.Nested(ReviewRuleSchema, required=True, allow_none=True)
    triaged_by = or_null(fields.String)
    triaged_at = or_null(fields.AwareDateTime)
    triage_note = or_null(fields.String)
    improvements = fields.List(
        fields.Nested(IssueImprovementSchema), required=True, metadata=about("Newest first.")
    )


class IssueQuerySchema(PageQuerySchema):
    """Filters for the list of issues."""

    state = fields.String(load_default=None, validate=validate.OneOf(ISSUE_STATES))
    unresolved = fields.Boolean(
        load_default=False, metadata=about("Only open issues, and closed ones that are back.")
    )
    agent_id = fields.UUID(load_default=None)
    kind = Text(load_default=None)


class NoteSchema(Schema):
    """A person's note on a decision about an issue."""

    note = Text(load_default=None, validate=validate.Length(max=10_000))


class OccurrenceSchema(RecordSchema):
    """One trace in which an issue occurred."""

    trace_id = fields.String(required=True)
    span_ids = fields.List(fields.String(), required=True)
    detail = fields.String(required=True)
    occurred_at = fields.AwareDateTime(required=True)
    environment = or_null(fields.String)
    release = or_null(fields.String)
    withdrawn = fields.Boolean(required=True, metadata=about("The trace no longer shows it."))


class NewReviewSchema(NoteSchema):
    """A statement of whether an issue recurs in a trace."""

    trace_id = Text(required=True, validate=_NAME)
    recurs = fields.Boolean(required=True)
    digest = Text(load_default=None, metadata=about("Refuse if the trace has another by now."))


class ReviewSchema(RecordSchema):
    """A stored review of one trace for an issue."""

    trace_id = fields.String(required=True, attribute="trace.trace_id")
    recurs = fields.Boolean(required=True)
    reviewer = fields.String(required=True, validate=validate.OneOf(("person", "rule", "brain")))
    author = fields.String(required=True)
    note = or_null(fields.String)
    digest = fields.String(required=True)
    void = fields.Boolean(required=True, metadata=about("The trace has changed since."))


IssuePageSchema = page_of(IssueSchema)
OccurrencePageSchema = page_of(OccurrenceSchema)
ReviewPageSchema = page_of(ReviewSchema)
