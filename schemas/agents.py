from marshmallow import Schema, fields, validate

from schemas.common import RecordSchema, Text, about, page_of
from schemas.selectors import SelectorSchema
from schemas.tasks import StartSchema

GOALS = ("quality",)
DEFAULT_MAX_CALLS = 1000


class AgentSchema(RecordSchema):
    project_id = fields.UUID(required=True)
    name = fields.String(required=True)
    active = fields.Boolean(required=True, metadata=about("False once a scan no longer finds it."))
    origin = fields.String(required=True, validate=validate.OneOf(("code", "traces", "hand")))
    framework = fields.String(required=True, allow_none=True)
    path = fields.String(required=True, allow_none=True)
    line = fields.Integer(required=True, allow_none=True)
    tools = fields.List(fields.String(), required=True)
    selector = fields.Nested(SelectorSchema, required=True, allow_none=True)
    selector_confirmed = fields.Boolean(required=True)
    model = fields.String(required=True, allow_none=True)
    prompt_paths = fields.List(fields.String(), required=True)
    owned_paths = fields.List(fields.String(), required=True)
    config = fields.Dict(required=True, allow_none=True, metadata=about("From ratchet.toml."))


class NewAgentSchema(Schema):
    name = Text(required=True, validate=validate.Length(1, 200))
    selector = fields.Nested(SelectorSchema, load_default=None)


class LimitsSchema(Schema):
    max_calls = fields.Integer(
        strict=True,
        load_default=DEFAULT_MAX_CALLS,
        validate=validate.Range(1, 10**9),
        metadata=about("Calls to the agent, verification included."),
    )
    max_seconds = fields.Float(
        load_default=None,
        validate=validate.Range(0, min_inclusive=False),
        metadata=about("Active time."),
    )
    max_cost_usd = fields.Float(
        load_default=None,
        validate=validate.Range(0, min_inclusive=False),
        metadata=about("Counts the cost_usd that the agent reports."),
    )


class BrainSchema(Schema):
    model = Text(load_default=None, metadata=about("As RATCHET_MODEL."))
    url = Text(load_default=None, metadata=about("As RATCHET_MODEL_URL."))
    key = Text(load_default=None, metadata=about("As RATCHET_MODEL_KEY. Stored encrypted."))


class GoSchema(StartSchema):
    goal = fields.String(required=True, validate=validate.OneOf(GOALS))
    details = Text(
        load_default=None,
        validate=validate.Length(max=10_000),
        metadata=about("Advice for the brain."),
    )
    min_effect = fields.Float(
        load_default=0.05,
        validate=validate.Range(0, 1),
        metadata=about("The least gain that counts."),
    )
    limits = fields.Nested(LimitsSchema, load_default=lambda: LimitsSchema().load({}))
    dataset_id = fields.UUID(
        load_default=None, metadata=about("In place of `cases` in ratchet.toml.")
    )
    brain = fields.Nested(
        BrainSchema, load_default=None, metadata=about("In place of the service's.")
    )
    shell_path = Text(
        load_default=None, metadata=about("The PATH for the agent, in place of the service's.")
    )


AgentPageSchema = page_of(AgentSchema)
