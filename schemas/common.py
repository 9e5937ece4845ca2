"""Fields and schemas that all topics share."""

import re
from typing import Any

from marshmallow import Schema, ValidationError, fields, missing, pre_load, validate

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Text(fields.String):
    """Text that Postgres and the operating system can hold."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        text: str = super()._deserialize(value, *arguments, **options)
        if _UNSTORABLE.search(text):
            raise ValidationError("Must not hold a NUL character or half a surrogate pair.")
        return text


class TypedTexts(fields.Dict):
    """Texts by key, as a person typed them. A form sends the emptied ones too."""


def about(description: str) -> dict[str, str]:
    """Return a field's metadata with this description."""
    return {"description": description}


def or_null(kind: type[fields.Field[Any]], description: str = "", **options: Any) -> Any:
    """A value that is null where it is unknown."""
    metadata = about(description) if description else {}
    return kind(required=True, allow_none=True, metadata=metadata, **options)


class RecordSchema(Schema):
    """The id and creation time that every record has."""

    id = fields.UUID(required=True)
    created_at = fields.AwareDateTime(required=True)


class FlattenedSchema(Schema):
    """Dumps an object together with the attributes of its `parts`, as one flat object."""

    parts: tuple[str, ...] = ()

    def get_attribute(self, obj: Any, attr: str, default: Any) -> Any:
        """Return the object's own value, or else that of the first part that has one."""
        for path in (attr, *(f"{part}.{attr}" for part in self.parts)):
            if (value := super().get_attribute(obj, path, missing)) is not missing:
                return value
        return default


class NextStepSchema(Schema):
    """Something that a message offers to do about its cause."""

    code = fields.String(required=True, metadata={"example": "choose_model"})
    text = fields.String(required=True, metadata=about("The message's words for it."))
    page = fields.String(required=True, metadata=about("A path in the web admin."))
    route = or_null(fields.String, "Null for what is done on the service's machine.")
    tool = or_null(fields.String, "The MCP tool.")


class ErrorSchema(Schema):
    """The body of an error reply."""

    code = fields.String(required=True, metadata={"example": "not_found"})
    message = fields.String(required=True)
    errors = fields.Dict(metadata=about("What is wrong, by field."))
    next_steps = fields.List(fields.Nested(NextStepSchema))


class PageQuerySchema(Schema):
    """Which page of a list to return."""

    limit = fields.Integer(load_default=100, validate=validate.Range(1, 1000))
    cursor = Text(
        load_default=None,
        validate=validate.Regexp(r"[0-9]{1,18}\Z", error="Not a cursor that Ratchet gave."),
        metadata=about("The next_cursor of the page before."),
    )


class FilterQuerySchema(PageQuerySchema):
    """As in `?state=&agent=`, a blank value filters nothing."""

    @pre_load
    def _without_blanks(self, query: Any, **_: Any) -> Any:
        return {name: value for name, value in query.items() if value != ""}


def page_of(item: type[Schema]) -> type[Schema]:
    """Return the schema of a page of these items."""
    page: dict[str, fields.Field[Any]] = {
        "items": fields.List(fields.Nested(item), required=True),
        "next_cursor": fields.String(required=True, allow_none=True),
    }
    return Schema.from_dict(page, name=item.__name__.replace("Schema", "PageSchema"))
