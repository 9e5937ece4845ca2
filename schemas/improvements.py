"""Attempts and improvements, with their evidence."""

from typing import Any

from marshmallow import Schema, fields, validate
from pydantic import TypeAdapter

from schemas.common import PageQuerySchema, RecordSchema, about, page_of
from schemas.datasets import PARTS
from schemas.verdicts import RepairEvidence, ReviewOutcome, VerdictBasis

_OUTCOMES = validate.OneOf(("won", "lost", "tied", "unscored"))


class _Patch(fields.String):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str | None:
        return None if value is None else str(value.decode(errors="replace"))


class IntervalSchema(Schema):
    """An estimate with its confidence interval."""

    estimate = fields.Float(required=True)
    low = fields.Float(required=True)
    high = fields.Float(required=True)


class GuardrailSchema(Schema):
    """Whether quality stayed within its margin."""

    holds = fields.Boolean(required=True)
    change = fields.Float(required=True, allow_none=True, metadata=about("In mean quality."))
    lower_bound = fields.Float(required=True, allow_none=True, metadata=about("One-sided, 95%."))
    margin = fields.Float(required=True, metadata=about("The bound must be above minus this."))
    cases = fields.Integer(required=True)
    reason = fields.String(required=True)


class PartSchema(Schema):
    """How a finalist did on one part of a holdout from traces."""

    part = fields.String(required=True, validate=validate.OneOf(PARTS))
    cases = fields.Integer(required=True)
    baseline = fields.Float(required=True)
    candidate = fields.Float(required=True)
    gain = fields.Nested(IntervalSchema, required=True)


class HoldoutSchema(Schema):
    """How a finalist did on the holdout."""

    goal = fields.String(
        required=True, metadata=about("Latency is in ms, cost in USD, and the rest from 0 to 1.")
    )
    cases = fields.Integer(required=True, metadata=about("The cases that were run."))
    cases_not_run = fields.Integer(dump_default=0, metadata=about("Left over at an early stop."))
    stopped = fields.String(
        dump_default=None,
        allow_none=True,
        metadata=about("Why the test stopped early: settled, futile or overtaken. Else null."),
    )
    scored = fields.Integer(required=True, metadata=about("Cases scored on both sides."))
    won = fields.Integer(required=True)
    lost = fields.Integer(required=True)
    baseline = fields.Float(required=True, allow_none=True)
    candidate = fields.Float(required=True, allow_none=True)
    baseline_interval = fields.Nested(IntervalSchema, required=True, allow_none=True)
    candidate_interval = fields.Nested(IntervalSchema, required=True, allow_none=True)
    gain = fields.Nested(
        IntervalSchema,
        required=True,
        allow_none=True,
        metadata=about("Above 0 is better. It allows for an early stop."),
    )
    effect = fields.Float(
        required=True,
        allow_none=True,
        metadata=about("The gain; for latency and cost, as a share of the baseline."),
    )
    min_effect = fields.Float(required=True)
    p_value = fields.Float(
        required=True, allow_none=True, metadata=about("Corrected for the finalists and the looks.")
    )
    alpha = fields.Float(required=True)
    use = fields.Integer(required=True, metadata=about("Which use of this holdout it was."))
    guardrail = fields.Nested(
        GuardrailSchema,
        required=True,
        allow_none=True,
        metadata=about("Null for the quality goal."),
    )
    quality_basis = fields.String(
        required=True,
        allow_none=True,
        metadata=about("What the guardrail goes by: scores, same_answers or crashes."),
    )
    parts = fields.List(
        fields.Nested(PartSchema),
        required=True,
        metadata=about("Empty unless the cases mix a focus with ordinary runs."),
    )
    probes = fields.String(
        dump_default=None,
        allow_none=True,
        metadata=about(
            "Of the finalist's outputs: passed, failed, unfinished, or null if not run."
        ),
    )


class ReviewResultSchema(Schema):
    """Where the blind review of a finalist stands."""

    outcome = fields.Enum(
        ReviewOutcome,
        by_value=True,
        required=True,
        metadata=about("With too_few, the verdict is still that of the scores."),
    )
    summary = fields.String(required=True)
    pairs = fields.Integer(required=True, metadata=about("Those whose sides differ."))
    alike = fields.Integer(required=True, metadata=about("Further pairs, which count as ties."))
    reviewed = fields.Integer(required=True)
    counted = fields.Integer(required=True, metadata=about("Reviews count in rounds of 10."))
    gain = fields.Nested(
        IntervalSchema,
        required=True,
        allow_none=True,
        metadata=about("The share of cases that a person gives the candidate, less those lost."),
    )
    agreement = fields.Nested(
        IntervalSchema, required=True, allow_none=True, metadata=about("Of scores and reviews.")
    )
    rubric_id = fields.UUID(required=True, allow_none=True, metadata=about("The judge's, if any."))
    more_needed = fields.Integer(
        required=True,
        allow_none=True,
        metadata=about("About how many would settle it. Null if it is settled, or none would."),
    )


class MeansSchema(Schema):
    """The mean of each metric over some cases."""

    score = fields.Float(required=True, allow_none=True, metadata=about("By the evaluator."))
    quality = fields.Float(
        required=True, allow_none=True, metadata=about("The score, but for the custom goal.")
    )
    reliability = fields.Float(required=True, allow_none=True)
    latency_ms = fields.Float(required=True, allow_none=True, metadata=about("Of answered cases."))
    cost_usd = fields.Float(required=True, allow_none=True, metadata=about("Of an answered case."))


class SideSchema(MeansSchema):
    """How one version did in a comparison."""

    name = fields.String(required=True)
    improvement_id = fields.UUID(required=True, allow_none=True)
    verified = fields.Boolean(required=True, allow_none=True)
    won = fields.Integer(required=True, allow_none=True)
    lost = fields.Integer(required=True, allow_none=True)
    dominated_by = fields.List(
        fields.String(),
        required=True,
        metadata=about("The sides that are no worse in any mean, and better in one."),
    )


class CaseResultSchema(Schema):
    """How one version did on one case."""

    score = fields.Float(required=True, allow_none=True)
    reliability = fields.Float(required=True, allow_none=True)
    latency_ms = fields.Float(required=True, allow_none=True)
    cost_usd = fields.Float(required=True, allow_none=True)
    output = fields.String(required=True, allow_none=True)
    error = fields.String(required=True, allow_none=True)
    rollout_id = fields.UUID(
        required=True, allow_none=True, metadata=about("Of several repeats, the worst.")
    )


class StepTakenSchema(Schema):
    """What one side did where two rollouts part."""

    step = fields.Integer(
        required=True,
        allow_none=True,
        metadata=about("From 1. Null if it is no request to a model."),
    )
    text = fields.String(required=True)


class FirstDifferenceSchema(Schema):
    """The first step at which two rollouts part. A different call counts before other words."""

    baseline = fields.Nested(StepTakenSchema, required=True)
    candidate = fields.Nested(StepTakenSchema, required=True)


class ComparedCaseSchema(Schema):
    """One case, with the results of the baseline and the candidate."""

    case_id = fields.UUID(required=True)
    input = fields.Raw(required=True, allow_none=True)
    expected = fields.Raw(required=True, allow_none=True)
    expected_tools = fields.List(fields.Dict(), required=True, allow_none=True)
    outcome = fields.String(required=True, validate=_OUTCOMES)
    baseline = fields.Nested(CaseResultSchema, required=True)
    candidate = fields.Nested(CaseResultSchema, required=True)
    first_difference = fields.Nested(
        FirstDifferenceSchema,
        required=True,
        allow_none=True,
        metadata=about("For a case that was won or lost, unless both sides did the same."),
    )


class ComparedCaseQuerySchema(PageQuerySchema):
    """Filters for the list of compared cases."""

    outcome = fields.String(load_default=None, validate=_OUTCOMES)


class AttemptSchema(RecordSchema):
    """The record of one candidate, and of what became of it."""

    task_id = fields.UUID(required=True)
    evaluator_id = fields.UUID(required=True, allow_none=True)
    number = fields.Integer(required=True)
    proposer = fields.String(required=True)
    summary = fields.String(required=True)
    status = fields.String(required=True)
    is_pending = fields.Boolean(
        dump_default=False,
        metadata=about("Whether it is undecided. `reason` then holds only if its task ends now."),
    )
    reason = fields.String(required=True)
    base_revision = fields.String(required=True)
    revision = fields.String(required=True, allow_none=True)
    patch = _Patch(required=True, allow_none=True)
    validation_score = fields.Float(required=True, allow_none=True)
    validation_cases = fields.Integer(required=True)
    validation = fields.Nested(MeansSchema, required=True, allow_none=True)
    baseline = fields.Nested(
        MeansSchema,
        attribute="validation.baseline",
        dump_default=None,
        allow_none=True,
        metadata=about("The unchanged agent's means, on all validation cases."),
    )
    earlier_attempt_id = fields.UUID(
        required=True, allow_none=True, metadata=about("The same candidate in an earlier search.")
    )


_REPAIR: TypeAdapter[RepairEvidence | None] = TypeAdapter(RepairEvidence | None)


class _RepairField(fields.Dict):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> Any:
        return _REPAIR.dump_python(value, mode="json")


class ImprovementSchema(RecordSchema):
    """The record of a finalist or a repair, verified or not."""

    agent_id = fields.UUID(required=True)
    attempt_id = fields.UUID(required=True)
    task_id = fields.UUID(required=True, attribute="attempt.task_id")
    evaluator_id = fields.UUID(required=True, allow_none=True, attribute="attempt.evaluator_id")
    goal = fields.String(required=True)
    issue_id = fields.UUID(
        required=True, allow_none=True, metadata=about("The issue that it started from.")
    )
    summary = fields.String(required=True, attribute="attempt.summary")
    verified = fields.Boolean(required=True)
    reason = fields.String(required=True)
    basis = fields.Enum(
        VerdictBasis,
        by_value=True,
        required=True,
        allow_none=True,
        metadata=about("What decided whether an answer is good. Null for a repair."),
    )
    failed_again_id = fields.UUID(
        required=True,
        allow_none=True,
        metadata=about("The record of a test on a fresh holdout that did not verify it again."),
    )
    can_be_reviewed = fields.Boolean(required=True)
    review = fields.Nested(
        ReviewResultSchema, required=True, allow_none=True, metadata=about("Once it is started.")
    )
    holdout = fields.Nested(
        HoldoutSchema, required=True, allow_none=True, metadata=about("Null for a repair.")
    )
    trade_off = fields.List(
        fields.Nested(SideSchema),
        required=True,
        allow_none=True,
        metadata=about("The baseline and every finalist of its search, on the holdout."),
    )
    repair = _RepairField(required=True, allow_none=True, metadata=about("A repair's evidence."))
    selected_at = fields.AwareDateTime(required=True, allow_none=True)
    selected_by = fields.String(required=True, allow_none=True)
    branch = fields.String(
        required=True,
        allow_none=True,
        metadata=about("In the project's repository, if asked for and not deleted since."),
    )
    branch_state = fields.String(
        required=True,
        allow_none=True,
        validate=validate.OneOf(("present", "deleted", "rewritten", "unknown")),
        metadata=about("Null if none was made. A rewritten one no longer has the tested commit."),
    )
    pull_request_url = fields.String(required=True, allow_none=True)
    base_revision = fields.String(required=True, attribute="attempt.base_revision")
    revision = fields.String(
        required=True, metadata=about("The commit of the tested files, as its branch has it.")
    )
    patch = _Patch(required=True, attribute="attempt.patch")


AttemptPageSchema = page_of(AttemptSchema)
ImprovementPageSchema = page_of(ImprovementSchema)
ComparedCasePageSchema = page_of(ComparedCaseSchema)
