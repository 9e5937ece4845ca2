"""Traces, their spans and their scores."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from schemas.common import PageQuerySchema, Text, about, or_null, page_of

STATUSES = ("ok", "error", "unset")


def _scores() -> fields.Dict:
    return fields.Dict(keys=fields.String(), values=fields.Float(), required=True)


class TraceSchema(Schema):
    """One run of an agent in production, without its spans."""

    trace_id = fields.String(required=True)
    name = or_null(fields.String)
    started_at = or_null(fields.AwareDateTime)
    span_count = fields.Integer(required=True)
    complete = fields.Boolean(
        required=True, metadata=about("It has a root, no parent is missing, and nothing runs.")
    )
    running = fields.Boolean(required=True)
    root_span_id = or_null(fields.String)
    status = or_null(fields.String, "The root's.", validate=validate.OneOf(STATUSES))
    failed = fields.Boolean(
        required=True, metadata=about("It ended on an error, whether or not its root shows that.")
    )
    latency_ms = or_null(fields.Float, "The root's.")
    cost_usd = or_null(fields.Float)
    cost_basis = or_null(fields.String, validate=validate.OneOf(("root", "provider_total")))
    model_cost_usd = or_null(fields.Float, "The sum over the innermost priced spans.")
    tokens = or_null(fields.Integer)
    error_spans = fields.Integer(required=True)
    tool_calls = fields.Integer(required=True)
    tool_errors = fields.Integer(required=True)
    service = or_null(fields.String)
    agents = fields.List(fields.String(), required=True)
    session_id = or_null(fields.String)
    environment = or_null(fields.String)
    release = or_null(fields.String)
    revision = or_null(fields.String)
    scores = _scores()
    digest = fields.String(required=True, metadata=about("Changes when its spans or scores do."))


class SpanSchema(Schema):
    """One step of a trace."""

    span_id = fields.String(required=True)
    parent_id = or_null(fields.String)
    name = or_null(fields.String)
    kind = or_null(fields.String)
    is_scorer = fields.Boolean(required=True)
    started_at = or_null(fields.AwareDateTime)
    latency_ms = or_null(fields.Float)
    running = fields.Boolean(required=True)
    status = fields.String(required=True, validate=validate.OneOf(STATUSES))
    error = or_null(fields.String)
    agent = or_null(fields.String)
    model = or_null(fields.String)
    tool = or_null(fields.String)
    input = or_null(fields.String)
    output = or_null(fields.String)
    finish_reason = or_null(fields.String)
    input_tokens = or_null(fields.Integer)
    output_tokens = or_null(fields.Integer)
    tokens = or_null(fields.Integer)
    cost_usd = or_null(fields.Float, "As reported, so it may include its children's.")
    scores = _scores()
    metadata = fields.Dict(required=True)
    attributes = fields.Dict(required=True)
    resource = fields.Dict(required=True)
    events = fields.List(fields.Dict(), required=True, attribute="events_json")
    truncated = fields.Boolean(required=True, metadata=about("A value was cut to 1 MiB."))


class WholeTraceSchema(TraceSchema):
    """A trace, with one page of its spans."""

    spans = fields.List(fields.Nested(SpanSchema), required=True)
    next_cursor = fields.String(required=True, allow_none=True)


class SpanQuerySchema(PageQuerySchema):
    """Which page of a trace's spans to return."""

    limit = fields.Integer(load_default=10_000, validate=validate.Range(1, 10_000))


class TraceQuerySchema(PageQuerySchema):
    """Filters for the list of traces."""

    cursor = Text(
        load_default=None,
        validate=validate.Regexp(r"[0-9]{1,16}-[0-9]{1,18}\Z", error="Not a cursor of this list."),
        metadata=about("The next_cursor of the page before."),
    )
    q = Text(
        validate=validate.Length(max=500),
        metadata=about("Text in a span's name, input, output or error, or a trace or session id."),
    )
    reach = fields.Integer(
        validate=validate.Range(1, 10**9),
        metadata=about(
            "Examine at most this many traces. A page may then be short or empty, and still have "
            "a next_cursor."
        ),
    )
    agent_id = fields.UUID(metadata=about("Applies this agent's selector."))
    since = fields.AwareDateTime(metadata=about("Inclusive."))
    until = fields.AwareDateTime(metadata=about("Exclusive."))
    status = fields.String(validate=validate.OneOf(STATUSES))
    failed = fields.Boolean(
        metadata=about("Whether the run ended on an error, even under an ok root.")
    )
    complete = fields.Boolean()
    has_errors = fields.Boolean(metadata=about("Whether any span failed."))
    service = Text()
    name = Text()
    session_id = Text()
    environment = Text()
    release = Text()
    revision = Text()
    attribute = fields.List(
        Text(validate=validate.Regexp("[^=]+=", error="Write it as name=value.")),
        metadata=about("name=value, as in a selector."),
    )
    min_latency_ms = fields.Float()
    score_key = Text(metadata=about("Only traces with this score."))
    min_score = fields.Float()
    max_score = fields.Float()

    @validates_schema
    def _names_the_score(self, query: dict[str, Any], **_: Any) -> None:
        if query.keys() & {"min_score", "max_score"} and "score_key" not in query:
            raise ValidationError("Needed with min_score and max_score.", "score_key")


class ScoreSchema(Schema):
    """A score for a trace or one of its spans."""

    trace_id = Text(required=True)
    key = Text(required=True)
    value = fields.Raw(required=True, allow_none=True, metadata=about("A finite number."))
    span_id = Text(load_default=None, metadata=about("Leave it out to score the whole trace."))
    source_id = Text(
        load_default=None, metadata=about("Scores of one key from several sources are averaged.")
    )


class ScoresSchema(Schema):
    """Several scores that are sent together."""

    scores = fields.List(
        fields.Nested(ScoreSchema), required=True, validate=validate.Length(max=10_000)
    )


class ReasonSchema(Schema):
    """One reason for which records were rejected."""

    reason = fields.String(required=True)
    count = fields.Integer(required=True)


class Reasons(fields.List[Any]):
    """From a Counter."""

    def _serialize(self, value: Any, *_: Any, **__: Any) -> list[Any]:
        return [{"reason": reason, "count": count} for reason, count in value.most_common()]


class OutcomeSchema(Schema):
    """How many records were stored, already known and rejected."""

    stored = fields.Integer(required=True)
    known = fields.Integer(required=True, metadata=about("Stored before, and unchanged."))
    rejected = fields.Integer(required=True)
    reasons = Reasons(fields.Nested(ReasonSchema), required=True)


class ValueCountSchema(Schema):
    """How many traces have one value."""

    value = or_null(fields.String)
    traces = fields.Integer(required=True)


class SelectorPreviewSchema(Schema):
    """The traces that a selector would match."""

    matched = fields.Integer(required=True)
    total = fields.Integer(required=True, metadata=about("All of the project's traces."))
    environments = fields.List(fields.Nested(ValueCountSchema), required=True)
    releases = fields.List(fields.Nested(ValueCountSchema), required=True)
    revisions = fields.List(fields.Nested(ValueCountSchema), required=True)
    newest = fields.List(fields.Nested(TraceSchema), required=True)


TracePageSchema = page_of(TraceSchema)
