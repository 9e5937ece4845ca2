"""Rubrics, and a person's reviews of how they grade training cases."""

from marshmallow import Schema, fields, validate

from schemas.common import FlattenedSchema, RecordSchema, Text, about, or_null, page_of
from schemas.improvements import IntervalSchema


class JudgeCheckSchema(Schema):
    """How well a judge agrees with people, over all blind reviews of what it scored."""

    is_checked = fields.Boolean(required=True, metadata=about("Only then may it score production."))
    reviews = fields.Integer(required=True)
    agreement = fields.Nested(
        IntervalSchema, required=True, allow_none=True, metadata=about("Chance is 0.5.")
    )
    summary = fields.String(required=True)


class RubricSchema(FlattenedSchema, RecordSchema):
    """One frozen version of what an agent's judge grades by."""

    parts = ("rubric",)

    agent_id = fields.UUID(required=True)
    version = fields.Integer(required=True)
    text = fields.String(required=True, metadata=about("As the judge reads it."))
    criteria = fields.List(fields.String(), required=True, metadata=about("Empty for free text."))
    judge = or_null(fields.String, "Null until Go first uses it.")
    origin = fields.String(required=True, validate=validate.OneOf(("drafted", "edited", "given")))
    author = or_null(fields.String)
    check = fields.Nested(JudgeCheckSchema, required=True)


class RubricEditSchema(Schema):
    """The criteria of a new version."""

    criteria = fields.List(
        Text(validate=[validate.Length(max=1000), validate.Regexp(r"\s*\S", error="Is empty.")]),
        required=True,
        validate=validate.Length(1, 10),
        metadata=about("Each is a question that a good run answers with yes."),
    )


class RolloutReviewSchema(Schema):
    """A person's opinion of one run of a training case."""

    is_good = fields.Boolean(required=True)
    note = Text(load_default=None, validate=validate.Length(max=1000), metadata=about("Why."))


class GradedRunSchema(FlattenedSchema):
    """A run of a training case, with the judge's grade and perhaps a person's opinion."""

    parts = ("rollout", "case")

    id = fields.UUID(required=True, metadata=about("The run's."))
    input = or_null(fields.Raw)
    output = or_null(fields.Raw)
    score = or_null(fields.Float)
    feedback = or_null(fields.String)
    review = fields.Nested(RolloutReviewSchema, required=True, allow_none=True)
    agrees = or_null(fields.Boolean, "A score of 0.75 or more stands for good.")


RubricPageSchema = page_of(RubricSchema)
GradedRunPageSchema = page_of(GradedRunSchema)
