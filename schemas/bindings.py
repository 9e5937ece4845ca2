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


class SystemSlotSchema(PromptSlotSchema):
    """A slot of a system, with what it holds."""

    name = fields.String(required=True, metadata=about("Such as cancel_flight.reason."))
    kind = fields.String(
        required=True,
        attribute="role.kind",
        validate=validate.OneOf(
            ("instruction", "tool description", "parameter description", "task")
        ),
    )
    agent = fields.String(required=True, allow_none=True, attribute="role.agent")
    tool = fields.String(required=True, allow_none=True, attribute="role.tool")
    parameter = fields.String(required=True, allow_none=True, attribute="role.parameter")


class SlotTextSchema(SystemSlotSchema):
    """A slot with its text."""

    text = fields.String(
        required=True,
        allow_none=True,
        metadata=about(
            "Its first 10,000 characters, without secrets. Null if no scan has read it."
        ),
    )


SlotTextPageSchema = page_of(SlotTextSchema)


class SystemNodeSchema(Schema):
    """One part of a system."""

    name = fields.String(required=True)
    kind = fields.String(
        required=True, validate=validate.OneOf(("agent", "team", "step", "guardrail"))
    )
    agent_id = fields.UUID(
        required=True, allow_none=True, attribute="agent", metadata=about("Null for a step.")
    )


class SystemLinkSchema(Schema):
    """A way from one node of a system to another, by their names."""

    source = fields.String(required=True)
    target = fields.String(required=True)
    kind = fields.String(
        required=True, validate=validate.OneOf(("handoff", "tool", "guardrail", "runs", "next"))
    )


class SystemSchema(Schema):
    """An agent with all that it can hand off to or call."""

    nodes = fields.List(
        fields.Nested(SystemNodeSchema), required=True, metadata=about("The agent itself first.")
    )
    links = fields.List(fields.Nested(SystemLinkSchema), required=True)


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
    is_entry = fields.Boolean(
        required=True, metadata=about("False for one that is reached through another agent.")
    )
    system = fields.Nested(
        SystemSchema, required=True, allow_none=True, metadata=about("Null if it works alone.")
    )
    slots = fields.List(
        fields.Nested(SystemSlotSchema),
        required=True,
        attribute="system_slots",
        metadata=about("All that Go may rewrite: its own, and those of its system's members."),
    )
    owned_paths = fields.List(fields.String(), required=True)
    system_paths = fields.List(
        fields.String(),
        required=True,
        metadata=about("Its owned paths, with those of its members."),
    )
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
        metadata=about("Their places, as under `prompts` in ratchet.toml."),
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
    """Changes to an agent's settings."""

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


class JoinSchema(Schema):
    """A request to join an agent without code to one that has code."""

    into = fields.UUID(required=True, metadata=about("The agent with code, which stays."))


class AgentNameSchema(Schema):
    """An agent's id and name."""

    id = fields.UUID(required=True)
    name = fields.String(required=True)


class PossibleTwinSchema(Schema):
    """An agent without code, and the agents with code that it may be."""

    twin = fields.Nested(AgentNameSchema, required=True)
    candidates = fields.List(
        fields.Nested(AgentNameSchema), required=True, metadata=about("The likeliest first.")
    )
    shared_tools = fields.List(
        fields.String(), required=True, metadata=about("With the first candidate.")
    )


PossibleTwinPageSchema = page_of(PossibleTwinSchema)
