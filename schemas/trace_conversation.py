"""A trace as a conversation."""

from marshmallow import Schema, fields

from schemas.common import about, or_null


class TracedCallSchema(Schema):
    """A tool call or a handoff."""

    name = fields.String(required=True)
    arguments = fields.Raw(required=True, allow_none=True)
    result = or_null(fields.String, "Null if the trace holds none.")
    is_error = fields.Boolean(required=True)
    is_handoff = fields.Boolean(required=True)
    handed_to = or_null(fields.String)
    agent = or_null(fields.String, "The one that called it.")
    span_id = fields.String(required=True)


class TracedMessageSchema(Schema):
    """What the system prompt, the user or the assistant said."""

    role = fields.String(required=True)
    text = fields.String(required=True)
    agent = or_null(fields.String)
    span_id = fields.String(required=True)
    is_inner = fields.Boolean(required=True, metadata=about("Within a tool or a guardrail."))
    calls = fields.List(fields.Nested(TracedCallSchema), required=True)


class TraceConversationSchema(Schema):
    """One page of a trace's messages. Each stands once, although requests repeat them."""

    items = fields.List(fields.Nested(TracedMessageSchema), required=True)
    next_cursor = fields.String(required=True, allow_none=True)
    note = or_null(fields.String, "Why there are no messages, and what would record them.")
