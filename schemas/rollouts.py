"""Rollouts: the records of single runs of a case."""

from marshmallow import Schema, fields, validate

from schemas.common import PageQuerySchema, RecordSchema, Text, about, page_of

_SPLITS = validate.OneOf(("train", "validation", "holdout"))
_ENDINGS = ("answered", "retryable", "error", "exited", "killed", "timed_out", "flooded", "endless")


class ToolUseSchema(Schema):
    """One call of a tool, with its result."""

    name = fields.String(required=True)
    arguments = fields.Raw(
        required=True, allow_none=True, metadata=about("Text, where the model gave no JSON.")
    )
    result = fields.String(
        required=True, allow_none=True, metadata=about("Null if no model was shown one.")
    )
    is_error = fields.Boolean(required=True)
    held = fields.String(
        required=True,
        allow_none=True,
        validate=validate.OneOf(("case", "recording", "simulated", "unrecorded")),
        metadata=about(
            "Null for a call that ran. Otherwise the call was held back, so that no state "
            "changed, and this says where its result came from."
        ),
    )


class TurnSchema(Schema):
    """One message of the user in a conversation, and what the agent did and said."""

    user = fields.Raw(required=True)
    reply = fields.Raw(required=True, allow_none=True)
    tool_calls = fields.List(fields.Nested(ToolUseSchema), required=True)
    first_step = fields.Integer(required=True, metadata=about("How many steps came before it."))
    latency_ms = fields.Float(required=True, allow_none=True)


class RolloutSchema(RecordSchema):
    """One run of one case, without its steps."""

    task_id = fields.UUID(required=True)
    case_id = fields.UUID(required=True)
    split = fields.String(required=True, validate=_SPLITS)
    revision = fields.String(required=True, metadata=about("The commit that ran."))
    attempt = fields.Integer(
        required=True,
        allow_none=True,
        metadata=about("The number of the attempt that made this revision, if one did."),
    )
    is_baseline = fields.Boolean(required=True)
    input = fields.Raw(required=True, allow_none=True)
    expected = fields.Raw(required=True, allow_none=True)
    ending = fields.String(required=True, validate=validate.OneOf(_ENDINGS))
    output = fields.Raw(required=True, allow_none=True)
    error = fields.String(required=True, allow_none=True)
    score = fields.Float(required=True, allow_none=True)
    feedback = fields.String(required=True, allow_none=True)
    tool_calls = fields.List(fields.Nested(ToolUseSchema), required=True)
    expected_tools = fields.List(fields.Dict(), required=True, allow_none=True)
    tags = fields.List(fields.String(), required=True, allow_none=True)
    turns = fields.List(
        fields.Nested(TurnSchema),
        required=True,
        metadata=about("Empty unless it is a conversation."),
    )
    failed_step = fields.Integer(
        required=True, allow_none=True, metadata=about("The step that the scorer blames, from 0.")
    )
    failed_tool = fields.String(required=True, allow_none=True)
    requests = fields.Integer(required=True, metadata=about("How many steps it has."))
    latency_ms = fields.Float(required=True, allow_none=True)
    cost_usd = fields.Float(required=True, allow_none=True)
    tokens = fields.Integer(required=True, allow_none=True)


class RolloutMessageSchema(Schema):
    """One message of a model request."""

    role = fields.String(
        required=True, validate=validate.OneOf(("system", "user", "assistant", "tool"))
    )
    text = fields.String(required=True)


class RolloutStepSchema(Schema):
    """One request to a model."""

    model = fields.String(required=True, allow_none=True)
    url = fields.String(required=True)
    messages = fields.List(
        fields.Nested(RolloutMessageSchema),
        required=True,
        metadata=about("Those of the request that no earlier step shows."),
    )
    tools = fields.List(fields.String(), required=True, metadata=about("Those on offer."))
    reply = fields.String(required=True)
    reasoning = fields.String(required=True)
    tool_calls = fields.List(fields.Nested(ToolUseSchema), required=True)
    is_cut_off = fields.Boolean(required=True)
    error = fields.String(required=True, allow_none=True)
    seconds = fields.Float(required=True)
    tokens = fields.Integer(required=True, allow_none=True)
    cost_usd = fields.Float(required=True, allow_none=True)


class WholeRolloutSchema(RolloutSchema):
    """One run of one case, with its steps and its log."""

    steps = fields.List(fields.Nested(RolloutStepSchema), required=True)
    log = fields.String(required=True, metadata=about("The end of what the agent printed."))
    baseline_rollout_id = fields.UUID(
        required=True,
        allow_none=True,
        metadata=about("For a candidate's run: the baseline's on the same case."),
    )


class RolloutQuerySchema(PageQuerySchema):
    """Filters for the list of rollouts."""

    split = fields.String(load_default=None, validate=_SPLITS)
    case_id = fields.UUID(load_default=None)
    revision = Text(load_default=None)


RolloutPageSchema = page_of(RolloutSchema)
