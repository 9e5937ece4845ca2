"""The approval loop: agents' health, proposals and cycles."""

from marshmallow import Schema, fields, validate

from schemas.agents import brain_field
from schemas.common import FilterQuerySchema, RecordSchema, Text, about, page_of
from schemas.comparisons import JudgementSchema
from schemas.improvements import GuardrailSchema

PROPOSAL_STATES = ("testing", "pending", "approved", "rejected", "stale")
_STATES = validate.OneOf(PROPOSAL_STATES)
_STATUSES = validate.OneOf(("healthy", "underperforming", "critical", "unknown"))
_OUTCOMES = validate.OneOf(("successful", "inconclusive"))


def _counts(what: str) -> fields.Dict:
    return fields.Dict(fields.String(), fields.Integer(), allow_none=True, metadata=about(what))


class AgentHealthSchema(Schema):
    """A registered agent's recent rewards and errors."""

    agent = fields.String(required=True)
    agent_id = fields.UUID(dump_default=None, allow_none=True)
    status = fields.String(required=True, validate=_STATUSES)
    avg_reward = fields.Float(allow_none=True)
    error_rate = fields.Float(allow_none=True)
    events = fields.Integer(allow_none=True)
    rewards = fields.Integer(allow_none=True, metadata=about("How many events had one."))


class HealthQuerySchema(FilterQuerySchema):
    """Filters for the list of agents' health."""

    cursor = Text(load_default=None, metadata=about("The next_cursor of the page before."))
    agent = Text(load_default=None)
    status = fields.String(load_default=None, validate=_STATUSES)


class OfflineTestSchema(Schema):
    """How a proposal did on the agent's cases."""

    state = fields.String(required=True, validate=validate.OneOf(("running", "tested", "untested")))
    summary = fields.String(dump_default="Its test is running.")
    cases = fields.Integer(dump_default=None, allow_none=True)
    baseline = fields.Float(dump_default=None, allow_none=True)
    candidate = fields.Float(dump_default=None, allow_none=True)
    guardrail = fields.Nested(GuardrailSchema, dump_default=None, allow_none=True)
    evaluator_id = fields.String(dump_default=None, allow_none=True)
    notes = fields.List(fields.String(), dump_default=list)


class RewardsSchema(Schema):
    """The mean reward of some events."""

    avg_reward = fields.Float(allow_none=True)
    n = fields.Integer(allow_none=True)


class FollowUpSchema(Schema):
    """The rewards before and after a proposal was approved."""

    before = fields.Nested(RewardsSchema)
    after = fields.Nested(RewardsSchema)
    summary = fields.String()
    verdict = fields.String(metadata=about("The statistical one. Trust it over `outcome`."))
    comparison = fields.Nested(JudgementSchema)


class ProposalSchema(RecordSchema):
    """A drafted prompt, with its test and the decision on it."""

    agent = fields.String(required=True, attribute="registered.slug")
    agent_id = fields.UUID(required=True)
    cycle_id = fields.UUID(required=True)
    state = fields.String(required=True, validate=_STATES)
    reason = fields.String(required=True)
    base_version = fields.Integer(required=True)
    base_text = fields.String(required=True)
    version = fields.Integer(required=True, metadata=about("Of its draft."))
    revision = fields.String(required=True)
    text = fields.String(required=True)
    diff = fields.String(required=True)
    is_external = fields.Boolean(metadata=about("Its draft is in the registry at PROMPTS_URL."))
    brain = fields.String()
    trace_ids = fields.List(
        fields.String(), metadata=about("The failures that Ratchet's model read.")
    )
    warnings = fields.List(fields.String())
    test = fields.Nested(OfflineTestSchema)
    test_task_id = fields.UUID(allow_none=True)
    decided_by = fields.String(allow_none=True)
    decided_at = fields.AwareDateTime(allow_none=True)
    decision_reason = fields.String(allow_none=True)
    deployment_id = fields.UUID(allow_none=True)
    outcome = fields.String(
        allow_none=True, validate=_OUTCOMES, metadata=about("Whether reward rose by over 0.05.")
    )
    follow_up = fields.Nested(FollowUpSchema, allow_none=True)


class ProposalQuerySchema(FilterQuerySchema):
    """Filters for the list of proposals."""

    state = fields.String(load_default=None, validate=_STATES)
    agent = Text(load_default=None)
    outcome = fields.String(load_default=None, validate=_OUTCOMES)
    cycle_id = fields.UUID(load_default=None)


class RejectionSchema(Schema):
    """Why a person rejects a proposal."""

    reason = Text(
        load_default=None,
        validate=validate.Length(max=2000),
        metadata=about("It becomes a lesson, which the next proposal sees."),
    )


class StartCycleSchema(Schema):
    """A request to start a cycle."""

    brain = brain_field()


class RemarkSchema(Schema):
    """A note or a problem that a cycle recorded."""

    part = fields.String(metadata=about("health, registry, follow_up, proposal or notification."))
    agent = fields.String(allow_none=True)
    message = fields.String()


class CycleSchema(RecordSchema):
    """One pass of the approval loop."""

    task_id = fields.UUID(required=True)
    state = fields.String(attribute="task.state", metadata=about("Its task's."))
    is_scheduled = fields.Boolean()
    checked_at = fields.AwareDateTime(allow_none=True)
    finished_at = fields.AwareDateTime(attribute="task.finished_at", allow_none=True)
    agents = _counts("How many had each status. Null if health was not read.")
    escalated = fields.List(fields.String())
    proposals = fields.Pluck(ProposalSchema, "id", many=True)
    followed_up = fields.List(fields.String(), metadata=about("Ids of earlier proposals."))
    problems = fields.List(fields.Nested(RemarkSchema), metadata=about("What failed."))
    notes = fields.List(fields.Nested(RemarkSchema), metadata=about("What it left, and why."))
    outcome = fields.String(allow_none=True, validate=_OUTCOMES)


class LoopSettingsSchema(Schema):
    """The approval loop's settings."""

    cycle_enabled = fields.Boolean()
    cycle_minutes = fields.Float()
    cycle_min_events = fields.Integer()
    reward_threshold = fields.Float()
    error_escalate = fields.Float()


class LoopStatsQuerySchema(Schema):
    """What to include in the approval loop's figures."""

    with_health = fields.Boolean(
        load_default=True, metadata=about("False skips reading a day's events: `agents` is null.")
    )


class LoopStatsSchema(Schema):
    """Counts of the approval loop's agents, proposals and outcomes."""

    agents = _counts("By status, now. Null while LEARN_URL does not answer.")
    proposals = _counts("By state.")
    outcomes = _counts("Of approved proposals, 24 hours later.")
    verdicts = _counts("The statistical verdicts beside those outcomes.")
    cycles = fields.Integer()
    last_cycle = fields.Nested(CycleSchema, allow_none=True)
    next_cycle_at = fields.AwareDateTime(allow_none=True)
    settings = fields.Nested(LoopSettingsSchema)
    external = fields.List(fields.String(), metadata=about("Which of the five URLs are set."))


AgentHealthPageSchema = page_of(AgentHealthSchema)
ProposalPageSchema = page_of(ProposalSchema)
CyclePageSchema = page_of(CycleSchema)
