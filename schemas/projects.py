"""Projects and their secrets."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from schemas.common import RecordSchema, Text, about, page_of
from schemas.tasks import StartSchema

SECRET_NAME = validate.Regexp(
    r"[A-Za-z_][A-Za-z0-9_]{0,199}\Z",
    error="A name has up to 200 letters, digits and underscores, and starts with no digit.",
)


def _ref(**options: Any) -> Text:
    described = about("A branch, a tag or a full commit id. Null follows the default branch.")
    return Text(validate=validate.Length(1, 250), metadata=described, **options)


class NewProjectSchema(Schema):
    """A request to add a folder, a git repository or a name as a project."""

    path = Text(
        load_default=None,
        validate=validate.Length(1, 2000),
        metadata=about("The absolute path of a folder on the service's machine."),
    )
    git_url = Text(
        load_default=None,
        validate=validate.Length(1, 2000),
        metadata=about("An https, ssh or file URL. Credentials in it are stored encrypted."),
    )
    git_ref = _ref(load_default=None)
    name = Text(load_default=None, validate=validate.Length(1, 200))

    @validates_schema
    def require_one(self, project: dict[str, Any], **_: Any) -> None:
        """Check that the request names its project in one way."""
        if not any(project.values()):
            raise ValidationError("Give a path, a git_url or a name.", "path")
        if project["path"] and project["git_url"]:
            raise ValidationError("Give a path or a git_url, not both.", "git_url")
        if project["git_ref"] and not project["git_url"]:
            raise ValidationError("Goes with a git_url only.", "git_ref")


class RefreshSchema(StartSchema):
    """A request to fetch a git project again."""

    git_ref = _ref(allow_none=True)


class ProjectSchema(RecordSchema):
    """A folder or a repository that holds agents, or a name under which traces arrive."""

    name = fields.String(required=True)
    path = fields.String(required=True, allow_none=True)
    git_url = fields.String(required=True, allow_none=True)
    git_ref = fields.String(required=True, allow_none=True)
    revision = fields.String(required=True, allow_none=True, metadata=about("Of the last scan."))


class EnvVariables(fields.Dict):
    """Secrets by name. The web admin takes them as the text of a .env file."""


class SecretValuesSchema(Schema):
    """Secrets to store, by name."""

    values = EnvVariables(
        Text(validate=SECRET_NAME),
        Text(validate=validate.Length(max=100_000)),
        required=True,
        metadata=about("Secrets by name. An agent gets those that it is granted."),
    )


class SecretNamesSchema(Schema):
    """The names of a project's secrets."""

    names = fields.List(fields.String(), required=True)


ProjectPageSchema = page_of(ProjectSchema)
