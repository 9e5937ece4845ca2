"""Requests that evaluate a revision."""

from marshmallow import fields, validate

from schemas.agents import BrainSchema, LimitsSchema, accept_plan_field, repeats_field
from schemas.common import Text, about
from schemas.tasks import StartSchema

_REVISION = validate.Regexp(r"[^\s-][^\n]{0,199}\Z", error="Not a branch, a tag or a commit.")


class EvaluationLimitsSchema(LimitsSchema):
    """The most that an evaluation may spend."""

    max_calls = fields.Integer(
        strict=True,
        load_default=None,
        validate=validate.Range(1, 10**9),
        metadata=about("Calls to the agent."),
    )


class EvaluateSchema(StartSchema):
    """A request to evaluate a revision, alone or against another."""

    revision = Text(
        load_default="HEAD", validate=_REVISION, metadata=about("A branch, tag or commit.")
    )
    against = Text(
        load_default=None,
        validate=_REVISION,
        metadata=about("Another revision. A clearly lower score than its own fails."),
    )
    min_score = fields.Float(
        load_default=None, validate=validate.Range(0, 1), metadata=about("A lower score fails.")
    )
    freeze_from = Text(
        load_default=None,
        validate=_REVISION,
        metadata=about("Freeze the evaluator from this revision, in place of the agent's latest."),
    )
    evaluator_id = fields.UUID(load_default=None, metadata=about("In place of the agent's latest."))
    repeats = repeats_field()
    accept_plan = accept_plan_field()
    with_train = fields.Boolean(
        load_default=False, metadata=about("Score the training cases too. Never the holdout.")
    )
    limits = fields.Nested(
        EvaluationLimitsSchema, load_default=lambda: EvaluationLimitsSchema().load({})
    )
    brain = fields.Nested(
        BrainSchema,
        load_default=None,
        metadata=about("The URL and key for the evaluator's models, in place of the service's."),
    )
    shell_path = Text(
        load_default=None, metadata=about("The PATH for the agent, in place of the service's.")
    )
