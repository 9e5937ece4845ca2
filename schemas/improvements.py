from typing import Any

from marshmallow import Schema, fields

from schemas.common import RecordSchema, about, page_of


class _Patch(fields.String):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str | None:
        return None if value is None else str(value.decode(errors="replace"))


class IntervalSchema(Schema):
    estimate = fields.Float(required=True)
    low = fields.Float(required=True)
    high = fields.Float(required=True)


class GuardrailSchema(Schema):
    holds = fields.Boolean(required=True)
    change = fields.Float(required=True, allow_none=True, metadata=about("In mean quality."))
    lower_bound = fields.Float(required=True, allow_none=True, metadata=about("One-sided, 95%."))
    margin = fields.Float(required=True, metadata=about("The bound must be above minus this."))
    cases = fields.Integer(required=True)
    reason = fields.String(required=True)


class HoldoutSchema(Schema):
    cases = fields.Integer(required=True)
    scored = fields.Integer(required=True, metadata=about("Cases scored on both sides."))
    won = fields.Integer(required=True)
    lost = fields.Integer(required=True)
    baseline = fields.Float(required=True, allow_none=True)
    candidate = fields.Float(required=True, allow_none=True)
    baseline_interval = fields.Nested(IntervalSchema, required=True, allow_none=True)
    candidate_interval = fields.Nested(IntervalSchema, required=True, allow_none=True)
    gain = fields.Nested(IntervalSchema, required=True, allow_none=True)
    p_value = fields.Float(required=True, allow_none=True, metadata=about("Holm-corrected."))
    alpha = fields.Float(required=True)
    use = fields.Integer(required=True, metadata=about("Which look at this holdout it was."))


class AttemptSchema(RecordSchema):
    task_id = fields.UUID(required=True)
    evaluator_id = fields.UUID(required=True, allow_none=True)
    number = fields.Integer(required=True)
    proposer = fields.String(required=True)
    summary = fields.String(required=True)
    status = fields.String(required=True)
    reason = fields.String(required=True)
    base_revision = fields.String(required=True)
    revision = fields.String(required=True, allow_none=True)
    patch = _Patch(required=True, allow_none=True)
    validation_score = fields.Float(required=True, allow_none=True)
    validation_cases = fields.Integer(required=True)


class ImprovementSchema(RecordSchema):
    agent_id = fields.UUID(required=True)
    attempt_id = fields.UUID(required=True)
    task_id = fields.UUID(required=True, attribute="attempt.task_id")
    evaluator_id = fields.UUID(required=True, allow_none=True, attribute="attempt.evaluator_id")
    goal = fields.String(required=True)
    summary = fields.String(required=True, attribute="attempt.summary")
    verified = fields.Boolean(required=True)
    reason = fields.String(required=True)
    holdout = fields.Nested(
        HoldoutSchema, required=True, allow_none=True, metadata=about("Null for a repair.")
    )
    repair = fields.Dict(required=True, allow_none=True, metadata=about("A repair's evidence."))
    selected_at = fields.AwareDateTime(required=True, allow_none=True)
    selected_by = fields.String(required=True, allow_none=True)
    branch = fields.String(
        required=True, allow_none=True, metadata=about("In the project's repository, if asked for.")
    )
    base_revision = fields.String(required=True, attribute="attempt.base_revision")
    revision = fields.String(required=True, attribute="attempt.revision")
    patch = _Patch(required=True, attribute="attempt.patch")


AttemptPageSchema = page_of(AttemptSchema)
ImprovementPageSchema = page_of(ImprovementSchema)
