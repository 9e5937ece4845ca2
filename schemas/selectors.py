"""Selectors, which say which traces belong to an agent."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, post_dump, validate, validates_schema

from schemas.common import Text, about


def _name(description: str) -> Text:
    return Text(validate=validate.Length(1, 500), metadata=about(description))


class SelectorConditionsSchema(Schema):
    """A trace must meet every condition that is given."""

    service = _name("The trace's service.name.")
    name = _name("The name of its root span.")
    agent = _name("An agent that any of its spans names.")
    attributes = fields.Dict(
        keys=Text(validate=validate.Length(1, 200)),
        values=Text(validate=validate.Length(1, 200)),
        validate=validate.Length(max=20),
        metadata=about("Values, as text, of the root's attributes, resource or metadata."),
    )

    @post_dump
    def _only_given(self, selector: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {name: value for name, value in selector.items() if value}

    @validates_schema
    def _selects_something(self, selector: dict[str, Any], **_: Any) -> None:
        if not any(selector.get(name) for name in ("service", "name", "agent", "attributes")):
            raise ValidationError("Give at least one of service, name, agent and attributes.")


class SelectorSchema(SelectorConditionsSchema):
    """A trace must meet every condition that is given, or those of one entry of `also`."""

    environment_attribute = _name("Holds the environment, in place of the usual ones.")
    release_attribute = _name("Holds the release, in place of the usual ones.")
    revision_attribute = _name("Holds the revision, in place of the usual ones.")
    also = fields.List(
        fields.Nested(SelectorConditionsSchema),
        validate=validate.Length(max=50),
        metadata=about("Other sets of conditions, as JSON. A trace that meets any one counts too."),
    )
