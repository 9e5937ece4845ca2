"""Agents and their bindings."""

from dataclasses import asdict
from typing import Any

from marshmallow import Schema, fields, validate

from schemas.common import PageQuerySchema, RecordSchema, Text, about, page_of
from schemas.paths import project_path
from schemas.selectors import SelectorSchema


class _Label(Text):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        label = super()._deserialize(value, *arguments, **options).strip()
        return validate.Length(1, 200)(label)


class _ProjectPath(Text):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        given = validate.Length(1, 1000)(super()._deserialize(value, *arguments, **options))
        path, mark, selector = given.partition("#")
        return project_path(path, may_be_whole=True) + mark + selector


class _Attributes(fields.Dict):
    def _serialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        return value and asdict(value)


class PromptSlotSchema(Schema):
    """The place of one prompt."""

    path = fields.String(required=True)
    line = fields.Integer(
        required=True, allow_none=True, metadata=about("Null until a scan finds it.")
    )
    slot = fields.String(required=True, metadata=about("Its address, such as agent.py#SYSTEM."))


class AgentSchema(RecordSchema):
    """An agent, with its binding."""

    project_id = fields.UUID(required=True)
    name = fields.String(required=True)
    active = fields.Boolean(
        required=True, metadata=about("False when it is excluded, or no longer in the code.")
    )
    excluded = fields.Boolean(required=True)
    may_quote_customers = fields.Boolean(
        required=True, metadata=about("Whether a change may hold words from production.")
    )
    origin = fields.String(required=True, validate=validate.OneOf(("code", "traces", "hand")))
    framework = fields.String(required=True, allow_none=True)
    path = fields.String(required=True, allow_none=True)
    line = fields.Integer(required=True, allow_none=True)
    prompts = fields.List(fields.Nested(PromptSlotSchema), required=True)
    owned_paths = fields.List(fields.String(), required=True)
    model = fields.String(required=True, allow_none=True)
    tools = fields.List(fields.String(), required=True)
    memory_store = fields.String(required=True, allow_none=True)
    selector = fields.Nested(SelectorSchema, required=True, allow_none=True)
    selector_confirmed = fields.Boolean(required=True)
    edited = fields.List(
        fields.String(), required=True, metadata=about("The fields that a person set.")
    )
    variables = fields.List(
        fields.String(),
        required=True,
        metadata=about("The names that Go grants to it. Store their values as project secrets."),
    )
    config = _Attributes(required=True, allow_none=True, metadata=about("From ratchet.toml."))


class _BindingSchema(Schema):
    name = _Label()
    prompts = fields.List(
        _ProjectPath(),
        validate=validate.Length(max=100),
        metadata=about("Slots, as under `prompts` in ratchet.toml."),
    )
    owned_paths = fields.List(
        _ProjectPath(),
        validate=validate.Length(max=1000),
        metadata=about("The files and folders that Ratchet may change."),
    )
    model = _Label(allow_none=True)
    tools = fields.List(_Label(), validate=validate.Length(max=1000))
    memory_store = _Label(allow_none=True)
    selector = fields.Nested(
        SelectorSchema, allow_none=True, metadata=about("One given here is confirmed.")
    )


class NewAgentSchema(_BindingSchema):
    """A request to add an agent by hand."""

    name = _Label(required=True)


class EditSchema(_BindingSchema):
    """Changes to an agent's binding."""

    reset = fields.List(
        fields.String(validate=validate.OneOf(list(_BindingSchema().fields))),
        load_default=list,
        metadata=about("Fields that go back to what was detected."),
    )


class AgentQuerySchema(PageQuerySchema):
    """Filters for the list of agents."""

    inactive = fields.Boolean(
        load_default=False,
        metadata=about("Also those that are excluded, or no longer in the code."),
    )


AgentPageSchema = page_of(AgentSchema)


class QuotingSchema(Schema):
    """Whether changes to an agent may quote its customers."""

    allowed = fields.Boolean(required=True)
