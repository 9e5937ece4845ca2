"""Keys, sign-in links and the audit log."""

from marshmallow import Schema, fields, validate

from schemas.common import RecordSchema, Text, about, page_of

SCOPES = ("admin", "read", "agent")


class KeyNameSchema(Schema):
    """The name of a key's holder."""

    name = Text(
        required=True,
        validate=validate.Length(1, 100),
        metadata=about("Whose it is, for the audit trail."),
    )


class NewKeySchema(KeyNameSchema):
    """A request for a new key."""

    scope = fields.String(required=True, validate=validate.OneOf(SCOPES))
    project_id = fields.UUID(load_default=None, metadata=about("The one project of an agent key."))


class KeySchema(RecordSchema):
    """A key, without its text."""

    name = fields.String(required=True)
    scope = fields.String(required=True, validate=validate.OneOf(SCOPES))
    project_id = fields.UUID(required=True, allow_none=True)
    revoked_at = fields.AwareDateTime(required=True, allow_none=True)
    is_install_key = fields.Boolean(required=True, metadata=about("It is or was LOOP_KEY."))


class CreatedKeySchema(KeySchema):
    """A new key, with the text that is shown only once."""

    key = fields.String(required=True)


class AuditEntrySchema(RecordSchema):
    """One write, and whose key made it."""

    actor = fields.String(required=True, metadata=about("The key's name at that time."))
    key_id = fields.UUID(required=True, allow_none=True)
    action = fields.String(required=True, metadata=about("The operation's id."))
    subjects = fields.Dict(
        fields.String(), fields.String(), required=True, metadata=about("Ids that it concerned.")
    )


KeyPageSchema = page_of(KeySchema)
AuditPageSchema = page_of(AuditEntrySchema)


class SignInLinkSchema(Schema):
    """A link that signs one browser in."""

    path = fields.String(required=True, metadata=about("Append it to the service's address."))
    valid_seconds = fields.Integer(required=True)
