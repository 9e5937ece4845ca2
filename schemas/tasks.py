"""Tasks, with their progress, spend, questions and events."""

from typing import Any

from marshmallow import Schema, fields, validate

from schemas.common import NextStepSchema, PageQuerySchema, RecordSchema, Text, about, page_of

_STATES = validate.OneOf(
    (
        "queued",
        "running",
        "needs_input",
        "paused",
        "interrupted",
        "succeeded",
        "failed",
        "cancelled",
    )
)


class ProgressSchema(Schema):
    """The stage that a task is in, and how far it has come."""

    stage = fields.String(required=True)
    done = fields.Integer(required=True, allow_none=True)
    total = fields.Integer(required=True, allow_none=True)
    waiting_for = fields.String(
        required=True,
        allow_none=True,
        metadata=about("The provider or model whose answer is overdue."),
    )


class KindSpentSchema(Schema):
    """The tokens and cost of one kind of call."""

    tokens = fields.Integer(required=True, allow_none=True)
    cost_usd = fields.Float(required=True, allow_none=True)
    unpriced_calls = fields.Integer(
        required=True, metadata=about("Calls whose cost is unknown, and so not in cost_usd.")
    )


class SpentSchema(Schema):
    """What a task has spent."""

    calls = fields.Integer(required=True, metadata=about("Calls to the agent."))
    brain_calls = fields.Integer(required=True)
    judge_calls = fields.Integer(required=True)
    seconds = fields.Float(required=True)
    cost_usd = fields.Float(
        required=True, allow_none=True, metadata=about("Null when no call reported one.")
    )
    tokens = fields.Integer(
        required=True, allow_none=True, metadata=about("Null when no call reported any.")
    )
    by_kind = fields.Dict(
        fields.String(),
        fields.Nested(KindSpentSchema),
        attribute="spend",
        required=True,
        allow_none=True,
        metadata=about("For the agent, Ratchet's model and the judge. Null before the first call."),
    )


class TaskLimitsSchema(Schema):
    """The limits that a task runs under."""

    max_calls = fields.Integer(required=True, allow_none=True)
    max_seconds = fields.Float(required=True, allow_none=True)
    max_cost_usd = fields.Float(required=True, allow_none=True)


class _OfSameRow(fields.Nested):
    """Groups some of the row's own columns."""

    def get_value(self, obj: Any, *_: Any, **__: Any) -> Any:
        return obj


class QuestionSchema(Schema):
    """What a task asks a person."""

    key = fields.String(required=True)
    text = fields.String(required=True)
    choices = fields.Dict(
        fields.String(),
        fields.String(),
        required=True,
        metadata=about("Allowed answers, and what each means."),
    )


class AnswerSchema(Schema):
    """A person's answer to a task's question."""

    answer = Text(required=True, validate=validate.Length(1, 10_000))


class StartSchema(Schema):
    """What every request that starts a task may say."""

    auto_resume = fields.Boolean(
        load_default=False, metadata=about("Go on by itself after its worker has died.")
    )


class EventSchema(RecordSchema):
    """One entry of a task's history."""

    state = fields.String(required=True, validate=_STATES)
    message = fields.String(required=True)
    is_announcement = fields.Boolean(
        required=True, metadata=about("The task told its owner this, and its state did not change.")
    )


class TaskSchema(RecordSchema):
    """One durable run of a workflow."""

    kind = fields.String(required=True)
    state = fields.String(required=True, validate=_STATES)
    progress = fields.Nested(ProgressSchema, required=True, allow_none=True)
    spent = _OfSameRow(SpentSchema, required=True)
    limits = _OfSameRow(TaskLimitsSchema, required=True)
    auto_resume = fields.Boolean(required=True)
    actions = fields.List(
        fields.String(), required=True, metadata=about("What can be done to it now.")
    )
    question = fields.Nested(QuestionSchema, required=True, allow_none=True)
    result = fields.Dict(
        required=True,
        allow_none=True,
        metadata=about(
            "Its fields depend on the task's kind. `x-task-results` in the OpenAPI spec names the "
            "schema of each."
        ),
    )
    error = fields.String(required=True, allow_none=True)
    partial_reason = fields.String(
        required=True,
        allow_none=True,
        metadata=about("Why a task that ran to its end did only a part of its work, if it did."),
    )
    next_steps = fields.List(
        fields.Nested(NextStepSchema),
        required=True,
        metadata=about("Those that its error or its question offers."),
    )
    finished_at = fields.AwareDateTime(required=True, allow_none=True)


class TaskQuerySchema(PageQuerySchema):
    """Filters for the list of tasks."""

    state = fields.String(load_default=None, validate=_STATES)
    kind = Text(load_default=None, metadata=about("Such as optimize, fix or assess."))
    routine = fields.Boolean(
        load_default=None,
        metadata=about(
            "False leaves out what recurs by itself: production checks, cycles, notifications "
            "and housekeeping. True gives only those."
        ),
    )


class SubjectSchema(Schema):
    """What a task is about. Whatever does not apply is null."""

    agent_name = fields.String(required=True, allow_none=True)
    project_name = fields.String(required=True, allow_none=True)
    goal = fields.String(required=True, allow_none=True)
    agent_id = fields.UUID(required=True, allow_none=True)
    project_id = fields.UUID(required=True, allow_none=True)
    issue_id = fields.UUID(required=True, allow_none=True)
    monitor_id = fields.UUID(required=True, allow_none=True)
    connection_id = fields.UUID(required=True, allow_none=True)
    proposal_id = fields.UUID(required=True, allow_none=True)
    channel_id = fields.UUID(required=True, allow_none=True)


class ListedTaskSchema(TaskSchema):
    """A task, with what it is about."""

    subject = fields.Nested(SubjectSchema, required=True)


TaskPageSchema = page_of(ListedTaskSchema)
EventPageSchema = page_of(EventSchema)
