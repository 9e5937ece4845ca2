"""The state of the service itself."""

from marshmallow import Schema, fields

from schemas.common import RecordSchema, page_of


class CheckSchema(Schema):
    """The result of checking one part of the service."""

    name = fields.String(required=True)
    ok = fields.Boolean(required=True)
    problem = fields.String(required=True, allow_none=True)


class ChecksSchema(Schema):
    """The results of all checks."""

    ok = fields.Boolean(required=True)
    checks = fields.List(fields.Nested(CheckSchema), required=True)


class ScheduleSchema(RecordSchema):
    """A kind of task that runs at a fixed interval."""

    name = fields.String(required=True)
    kind = fields.String(required=True)
    every_seconds = fields.Float(required=True)
    next_run_at = fields.AwareDateTime(required=True)
    last_task_id = fields.UUID(required=True, allow_none=True)


SchedulePageSchema = page_of(ScheduleSchema)
