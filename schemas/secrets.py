"""A project's secrets, without their values."""

from marshmallow import Schema, fields, validate

from schemas.common import Text, about, page_of
from schemas.projects import SECRET_NAME


class GrantSchema(Schema):
    """One agent's grant of a secret."""

    agent_id = fields.UUID(required=True)
    agent = fields.String(required=True)
    origin = fields.String(
        required=True,
        validate=validate.OneOf(("config", "provider", "person", "with_key")),
        metadata=about(
            "`config` is `env` in ratchet.toml. `with_key` is a provider's URL, which goes "
            "wherever its key goes."
        ),
    )


class GrantRequestSchema(Schema):
    """The secret to grant or to revoke."""

    name = Text(required=True, validate=SECRET_NAME)


class GrantedNamesSchema(Schema):
    """The secrets that an agent is granted."""

    names = fields.List(fields.String(), required=True)


class SecretSchema(Schema):
    """A variable, whether it is stored, and the agents that get it."""

    name = fields.String(required=True)
    is_stored = fields.Boolean(
        required=True, metadata=about("If not, agents get the service's variable of this name.")
    )
    is_optional = fields.Boolean(
        required=True,
        metadata=about("It is not stored, and no agent needs it, such as another server's URL."),
    )
    agents = fields.List(fields.String(), required=True, metadata=about("Who is granted it."))
    grants = fields.List(fields.Nested(GrantSchema), required=True)


SecretPageSchema = page_of(SecretSchema)
