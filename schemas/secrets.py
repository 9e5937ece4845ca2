"""A project's secrets, without their values."""

from marshmallow import Schema, fields

from schemas.common import about, page_of


class SecretSchema(Schema):
    """A variable, whether it is stored, and the agents that get it."""

    name = fields.String(required=True)
    is_stored = fields.Boolean(
        required=True, metadata=about("If not, agents get the service's variable of this name.")
    )
    agents = fields.List(fields.String(), required=True, metadata=about("Who is granted it."))


SecretPageSchema = page_of(SecretSchema)
