"""What a Go would do."""

from marshmallow import Schema, fields, validate

from schemas.agents import GOALS
from schemas.common import about

_TOPICS = ("code", "prompts", "model", "cases", "scorer", "runner", "secrets", "consent")


class GoPreviewQuerySchema(Schema):
    """The Go to preview."""

    goal = fields.String(load_default="quality", validate=validate.OneOf(GOALS))


class PlanPartSchema(Schema):
    """One part of the plan, such as the cases, in words."""

    title = fields.String(required=True)
    text = fields.String(required=True)


class PlannedToolSchema(Schema):
    """A tool that a run can reach."""

    name = fields.String(required=True)
    may_write = fields.Boolean(required=True)
    is_held = fields.Boolean(required=True, metadata=about("If so, its code does not run."))


class PlanRemarkSchema(Schema):
    """A question that Go would ask, or something that it lacks."""

    topic = fields.String(required=True, validate=validate.OneOf(_TOPICS))
    message = fields.String(required=True)
    stops_go = fields.Boolean(required=True, metadata=about("Whether Go would fail on it."))


class GoPreviewSchema(Schema):
    """What a Go with default options would do."""

    revision = fields.String(required=True, allow_none=True, metadata=about("Of the last Detect."))
    parts = fields.List(fields.Nested(PlanPartSchema), required=True)
    dataset_id = fields.UUID(
        required=True, allow_none=True, metadata=about("Null unless the cases are stored already.")
    )
    slots = fields.List(fields.String(), required=True, metadata=about("What Go may rewrite."))
    owned_paths = fields.List(fields.String(), required=True, metadata=about("What Go may edit."))
    tools = fields.List(fields.Nested(PlannedToolSchema), required=True)
    questions = fields.List(fields.Nested(PlanRemarkSchema), required=True)
    missing = fields.List(fields.Nested(PlanRemarkSchema), required=True)
