from marshmallow import Schema, validate

from schemas.common import Text


class SelectorSchema(Schema):
    service = Text(validate=validate.Length(1, 200))
