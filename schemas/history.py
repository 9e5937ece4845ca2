"""An agent's past tasks and attempts."""

from marshmallow import fields, validate

from schemas.common import PageQuerySchema, Text, about, page_of
from schemas.improvements import AttemptSchema
from schemas.tasks import TaskSchema


class ActivityQuerySchema(PageQuerySchema):
    """Filters for an agent's activity."""

    limit = fields.Integer(load_default=20, validate=validate.Range(1, 1000))
    kind = Text(load_default=None, metadata=about("Such as optimize, fix or evaluate."))


class ActivityAttemptSchema(AttemptSchema):
    """An attempt without its patch, and with its verdict."""

    class Meta:
        """The fields that are left out."""

        exclude = ("patch",)

    improvement_id = fields.UUID(
        required=True, allow_none=True, metadata=about("Of a finalist or a repair.")
    )
    verified = fields.Boolean(required=True, allow_none=True)
    verdict = fields.String(required=True, allow_none=True, metadata=about("Why, or why not."))


class ActivitySchema(TaskSchema):
    """One task of an agent, with its attempts."""

    goal = fields.String(required=True, allow_none=True)
    ending = fields.String(
        required=True, allow_none=True, metadata=about("Why it ended or waits. Null while it runs.")
    )
    attempts = fields.List(fields.Nested(ActivityAttemptSchema), required=True)


ActivityPageSchema = page_of(ActivitySchema)
