"""Assessments of production traces."""

from datetime import UTC, datetime
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from schemas.agents import brain_field
from schemas.common import Text, about, or_null, page_of
from schemas.tasks import StartSchema

DEFAULT_DAYS = 7
DEFAULT_PULL_LIMIT = 100
LARGEST_LIMIT = 10_000


_NAME = validate.Length(1, 200)
_PLAUSIBLE = validate.Range(
    datetime(1970, 1, 1, tzinfo=UTC),
    datetime(2200, 1, 1, tzinfo=UTC),
    error="Not a plausible time.",
)


class AssessSchema(StartSchema):
    """A request to start an assessment."""

    since = fields.AwareDateTime(
        load_default=None,
        validate=_PLAUSIBLE,
        metadata=about(f"By default {DEFAULT_DAYS} days before `until`, or before now."),
    )
    until = fields.AwareDateTime(load_default=None, validate=_PLAUSIBLE)
    limit = fields.Integer(
        strict=True,
        load_default=None,
        validate=validate.Range(1, LARGEST_LIMIT),
        metadata=about(
            f"The most traces to read, newest first. By default {LARGEST_LIMIT:,} stored ones, "
            f"and {DEFAULT_PULL_LIMIT} are pulled from each connection."
        ),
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
    diagnose = fields.Boolean(load_default=True, metadata=about("False asks no model."))
    brain = brain_field()

    @validates_schema
    def _is_one_choice(self, asked: dict[str, Any], **_: Any) -> None:
        for name in ("since", "until", "agent_id", "environment", "connection_id"):
            if asked["trace_ids"] and asked[name]:
                raise ValidationError("Leave it out: trace_ids already says what to read.", name)
        if asked["since"] and asked["until"] and asked["since"] >= asked["until"]:
            raise ValidationError("Must be before `until`.", "since")
        if asked["connection_id"] and not asked["pull"]:
            raise ValidationError("Leave it out, or let `pull` be true.", "connection_id")


class RequestSchema(Schema):
    """An API request that carries out a recommendation."""

    method = fields.String(required=True)
    path = fields.String(required=True)
    body = fields.Dict(required=True)


class RecommendationSchema(Schema):
    """What an assessment advises doing next."""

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
    obstacle = or_null(fields.String, "Why the request would not work today.")


RecommendationPageSchema = page_of(RecommendationSchema)
