from marshmallow import Schema, fields

from schemas.common import about


class SignInLinkSchema(Schema):
    path = fields.String(required=True, metadata=about("Append it to the service's address."))
    valid_seconds = fields.Integer(required=True)
