from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from schemas.common import RecordSchema, Text, about, page_of


class NewProjectSchema(Schema):
    path = Text(
        load_default=None,
        validate=validate.Length(1, 2000),
        metadata=about("The absolute path of a folder on the service's machine."),
    )
    name = Text(load_default=None, validate=validate.Length(1, 200))

    @validates_schema
    def require_one(self, project: dict[str, Any], **_: Any) -> None:
        if not project["path"] and not project["name"]:
            raise ValidationError("Give a path or a name.", "path")


class ProjectSchema(RecordSchema):
    name = fields.String(required=True)
    path = fields.String(required=True, allow_none=True)


class SecretValuesSchema(Schema):
    values = fields.Dict(
        Text(validate=validate.Regexp(r"[A-Za-z_][A-Za-z0-9_]{0,199}\Z")),
        Text(validate=validate.Length(max=100_000)),
        required=True,
        metadata=about("Variables by name. An agent gets those that its ratchet.toml grants."),
    )


class SecretNamesSchema(Schema):
    names = fields.List(fields.String(), required=True)


ProjectPageSchema = page_of(ProjectSchema)
