"""The overview of an install: what needs a person, and summaries of agents and projects."""

from typing import Any

from marshmallow import Schema, fields, validate

from schemas.assessment import RecommendationSchema
from schemas.bindings import AgentSchema
from schemas.common import FlattenedSchema, about, page_of
from schemas.connections import ConnectionSchema
from schemas.deployments import DeploymentSchema
from schemas.model_choice import ModelChoiceSchema
from schemas.projects import ProjectSchema
from schemas.tasks import TaskSchema

_KINDS = (
    "question",
    "interrupted",
    "regression",
    "proposal",
    "monitor",
    "channel",
    "improvement",
    "alert",
)


def _maybe(kind: type[fields.Field[Any]], description: str | None = None) -> fields.Field[Any]:
    return kind(
        dump_default=None, allow_none=True, metadata=about(description) if description else {}
    )


class NeedsQuerySchema(Schema):
    """How many needs to return."""

    limit = fields.Integer(
        load_default=5, validate=validate.Range(1, 100), metadata=about("Of each kind.")
    )


class NeedSchema(Schema):
    """Something that waits for a person."""

    kind = fields.String(required=True, validate=validate.OneOf(_KINDS))
    subject_id = fields.UUID(required=True)
    title = fields.String(required=True)
    detail = fields.String(required=True, metadata=about("Plain text, which may quote traces."))
    since = fields.AwareDateTime(required=True)
    task_kind = _maybe(fields.String)
    agent_id = _maybe(fields.UUID)
    agent_name = _maybe(fields.String)
    project_id = _maybe(fields.UUID)
    deployment = fields.Nested(
        DeploymentSchema,
        required=True,
        allow_none=True,
        metadata=about("The one that a regression followed."),
    )
    recommendation = fields.Nested(
        RecommendationSchema,
        required=True,
        allow_none=True,
        metadata=about("For a regression, if it can be started."),
    )
    show = fields.String(required=True, metadata=about("The operation that shows all of it."))
    arguments = fields.Dict(required=True, metadata=about("For that operation."))
    actions = fields.List(
        fields.String(), required=True, metadata=about("The operations that come next.")
    )


class NeedsSchema(Schema):
    """The first of the things that wait for a person."""

    items = fields.List(fields.Nested(NeedSchema), required=True)
    more = fields.List(
        fields.String(), required=True, metadata=about("The kinds that have more than the limit.")
    )


class AgentSummarySchema(Schema):
    """An agent's recent traffic and work."""

    agent_id = _maybe(fields.UUID, "Null for one that only LEARN_URL knows.")
    name = fields.String(required=True)
    project_id = _maybe(fields.UUID)
    project_name = _maybe(fields.String)
    status = fields.String(required=True, metadata=about("Over the last 24 hours."))
    events = _maybe(fields.Integer)
    avg_reward = _maybe(fields.Float)
    error_rate = _maybe(fields.Float)
    open_issues = _maybe(fields.Integer)


class AgentSummaryPageSchema(Schema):
    """One page of agents' summaries."""

    items = fields.List(fields.Nested(AgentSummarySchema), required=True)
    next_cursor = fields.String(required=True, allow_none=True)
    as_of = _maybe(fields.AwareDateTime, "With over 10,000 traces a day, the last cycle's time.")
    problem = _maybe(fields.String, "Why no agent's health is known.")


class ProjectSummarySchema(FlattenedSchema, ProjectSchema):
    """A project's agents, open issues and stored evidence."""

    parts = ("project",)

    agents = fields.Integer(required=True)
    open_issues = fields.Integer(required=True)
    used_bytes = fields.Integer(required=True, metadata=about("Of its storage budget."))
    budget_bytes = fields.Integer(required=True)
    connections = fields.List(fields.Nested(ConnectionSchema), required=True)


class DetectionSchema(Schema):
    """The latest scan of a project for agents."""

    task = fields.Nested(TaskSchema, required=True, allow_none=True)


class SetupSchema(Schema):
    """How far the first setup has come."""

    is_done = fields.Boolean(
        required=True, metadata=about("A Go or a Fix was started, or a person dismissed it.")
    )
    project = fields.Nested(ProjectSchema, required=True, allow_none=True)
    detection = fields.Nested(TaskSchema, required=True, allow_none=True)
    agents = fields.List(
        fields.Nested(AgentSchema), required=True, metadata=about("The first few.")
    )
    model = fields.Nested(ModelChoiceSchema, required=True)


class AddressesSchema(Schema):
    """The addresses of the service and of Flower."""

    public_url = _maybe(fields.String, "RATCHET_PUBLIC_URL.")
    flower_url = _maybe(fields.String, "Null where the service has no Flower.")


ProjectSummaryPageSchema = page_of(ProjectSummarySchema)
