"""A person's review of an agent's answers."""

from marshmallow import Schema, fields, validate

from schemas.common import Text, TypedTexts, about

_ID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z"


class AnswerReviewSchema(Schema):
    """A person's decisions on an agent's answers."""

    answers = TypedTexts(
        Text(validate=validate.Regexp(_ID, error="Not the id of a case.")),
        Text(),
        load_default=dict,
        metadata=about(
            "By case id. Where the case shows a JSON answer, this is JSON text too. An emptied "
            "answer removes its case."
        ),
    )
    only_changed = fields.Boolean(
        load_default=False, metadata=about("Leave an answer that is as shown unaccepted.")
    )
    accept_all = fields.Boolean(
        load_default=False, metadata=about("Then accept the answers of all other cases too.")
    )
    add_to = fields.UUID(
        load_default=None, metadata=about("Another dataset, which gets the accepted cases too.")
    )
