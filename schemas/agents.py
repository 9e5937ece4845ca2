from marshmallow import Schema, fields, validate

from schemas.common import Text, about
from schemas.tasks import StartSchema

GOALS = ("quality",)
DEFAULT_MAX_CALLS = 1000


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
