"""Requests that start Go, and the fields that other tasks share with it."""

import re

from marshmallow import Schema, ValidationError, fields, validate

from schemas.common import Text, about
from schemas.editors import editor_field
from schemas.model_choice import HOSTED_PROVIDERS
from schemas.tasks import StartSchema

GOALS = ("quality", "reliability", "latency", "cost", "custom")
DEFAULT_MAX_CALLS = 1000


def _grantable_variable(name: str) -> None:
    # This is no `pattern` of the schema, because OpenAI's API refuses a tool with a lookahead.
    if not re.fullmatch(r"(?!RATCHET_|LOOP_KEY\Z)[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValidationError("Must be the name of a variable, and not one of Ratchet's own.")


class LimitsSchema(Schema):
    """The most that a task may spend."""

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
        metadata=about("For the agent, Ratchet's model and a judge together. Null means $10."),
    )


class ProviderAccessSchema(Schema):
    """The URL and key of one provider."""

    url = Text(load_default=None, metadata=about("By default the provider's own."))
    key = Text(load_default=None, metadata=about("Sent to that URL only. Stored encrypted."))


class BrainSchema(Schema):
    """The model that a request chooses."""

    model = Text(load_default=None, metadata=about("As RATCHET_MODEL."))
    url = Text(load_default=None, metadata=about("As RATCHET_MODEL_URL."))
    key = Text(load_default=None, metadata=about("As RATCHET_MODEL_KEY. Stored encrypted."))
    prices = Text(load_default=None, metadata=about("As RATCHET_MODEL_PRICES."))
    providers = fields.Dict(
        keys=fields.String(validate=validate.OneOf(HOSTED_PROVIDERS)),
        values=fields.Nested(ProviderAccessSchema),
        metadata=about("By provider, for a judge or an agent's model of another provider."),
    )


def brain_field() -> fields.Nested:
    """Return the field by which a request chooses its brain."""
    return fields.Nested(
        BrainSchema, load_default=None, metadata=about("In place of the service's.")
    )


def repeats_field() -> fields.Integer:
    """Return the field for how often each case is run."""
    return fields.Integer(
        strict=True,
        load_default=None,
        validate=validate.Range(1, 20),
        metadata=about("Runs of each case, in place of `repeats` in ratchet.toml. Gives pass^k."),
    )


def accept_plan_field() -> fields.Boolean:
    """Return the field by which a request accepts Go's plan in advance."""
    return fields.Boolean(
        load_default=False,
        metadata=about(
            "Do not ask before a drafted runner uses a .env file or runs tools that may change "
            "something. It answers no other question."
        ),
    )


class VerifyAgainSchema(StartSchema):
    """A request to verify an improvement on a fresh holdout."""

    limits = fields.Nested(LimitsSchema, load_default=lambda: LimitsSchema().load({}))
    brain = brain_field()


class GoSchema(StartSchema):
    """A request to start Go."""

    goal = fields.String(required=True, validate=validate.OneOf(GOALS))
    details = Text(
        load_default=None,
        validate=validate.Length(max=10_000),
        metadata=about("Advice for Ratchet's model."),
    )
    min_effect = fields.Float(
        load_default=0.05,
        validate=validate.Range(0, 1),
        metadata=about(
            "The least gain that counts: a difference of scores, or for latency and cost a share "
            "of the baseline."
        ),
    )
    quality_margin = fields.Float(
        load_default=0.10,
        validate=validate.Range(0, 1, min_inclusive=False),
        metadata=about(
            "For goals other than quality: the 95% lower bound on the change in quality must be "
            "above minus this. At 1, quality is not guarded."
        ),
    )
    scorer = Text(
        load_default=None,
        validate=validate.Length(1, 10_000),
        metadata=about("In place of `scorer` in ratchet.toml. The custom goal is measured by it."),
    )
    env = fields.List(
        Text(validate=_grantable_variable),
        load_default=list,
        metadata=about(
            "Granted to the agent, beside `env` in ratchet.toml. Values come from the project's "
            "secrets."
        ),
    )
    agent_model = Text(load_default=None, metadata=about("In place of `model` in ratchet.toml."))
    repeats = repeats_field()
    accept_plan = accept_plan_field()
    editor = editor_field()
    limits = fields.Nested(LimitsSchema, load_default=lambda: LimitsSchema().load({}))
    dataset_id = fields.UUID(
        load_default=None, metadata=about("In place of `cases` in ratchet.toml.")
    )
    issue_id = fields.UUID(
        load_default=None,
        metadata=about("The issue to improve on. Without `dataset_id`, its traces give the cases."),
    )
    brain = brain_field()
    shell_path = Text(
        load_default=None, metadata=about("The PATH for the agent, in place of the service's.")
    )
