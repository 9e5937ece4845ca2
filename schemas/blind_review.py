"""The blind review of an improvement's holdout pairs."""

from marshmallow import Schema, fields, validate

from schemas.common import about, or_null
from schemas.improvements import ReviewResultSchema


class ShownMessageSchema(Schema):
    """One thing that was said or done in a run."""

    role = fields.String(required=True, validate=validate.OneOf(("user", "assistant", "tool")))
    text = or_null(fields.String, "A tool's result. Null where there was none, or no answer.")
    tool = or_null(fields.String)
    arguments = or_null(fields.Raw)
    is_error = fields.Boolean(required=True)


class BlindPairSchema(Schema):
    """Two runs of one holdout case. Either side may be the candidate's."""

    number = fields.Integer(required=True)
    input = or_null(fields.Raw)
    expected = or_null(fields.Raw, "A person's label, if the case has one.")
    left = fields.List(fields.Nested(ShownMessageSchema), required=True)
    right = fields.List(fields.Nested(ShownMessageSchema), required=True)


class ReviewStateSchema(Schema):
    """An improvement's verdict, and where its review stands."""

    id = fields.UUID(required=True, metadata=about("The improvement's."))
    verified = fields.Boolean(required=True)
    review = fields.Nested(ReviewResultSchema, required=True)


class NextPairSchema(Schema):
    """The pair to review now."""

    pair = fields.Nested(
        BlindPairSchema, required=True, allow_none=True, metadata=about("Null once all are done.")
    )


class PairNumberSchema(Schema):
    """Names a pair, so that a request which is sent twice cannot touch another one."""

    number = fields.Integer(required=True, strict=True, validate=validate.Range(1, 10**6))


class PairChoiceSchema(PairNumberSchema):
    """A person's choice for a pair."""

    better = fields.String(required=True, validate=validate.OneOf(("left", "right", "tie")))
