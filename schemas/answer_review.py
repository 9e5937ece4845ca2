"""A person's review of an agent's answers."""

from marshmallow import Schema, fields, validate

from schemas.common import Text, about

_ID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z"


class AnswerReviewSchema(Schema):
    """A person's decisions on an agent's answers."""

    answers = fields.Dict(
        Text(validate=validate.Regexp(_ID, error="Not the id of a case.")),
        Text(),
        load_default=dict,
        metadata=about("By case id. Where the case shows a JSON answer, this is JSON text too."),
    )
    add_to = fields.UUID(
        load_default=None, metadata=about("A dataset whose cases the new one holds too.")
    )
