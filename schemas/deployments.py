"""Deployments of an agent."""

from datetime import UTC, datetime

from marshmallow import Schema, fields, validate

from schemas.common import PageQuerySchema, RecordSchema, Text, about, page_of
from schemas.comparisons import SeriesSchema

PLAUSIBLE_TIME = validate.Range(
    datetime(1970, 1, 1, tzinfo=UTC),
    datetime(9000, 1, 1, tzinfo=UTC),
    error="Must lie between the years 1970 and 9000.",
)
# What a trace's label can hold.
LABEL = validate.Regexp(
    r"\S(.{0,198}\S)?\Z", error="Must be one line of 1 to 200 characters, without spaces around it."
)


class NewDeploymentSchema(Schema):
    """A statement that a revision went live."""

    release = Text(required=True, validate=LABEL)
    environment = Text(required=True, validate=LABEL)
    revision = Text(
        required=True, validate=LABEL, metadata=about("What really runs, best as a full hash.")
    )
    deployed_at = fields.AwareDateTime(
        load_default=None, validate=PLAUSIBLE_TIME, metadata=about("With a zone. By default, now.")
    )
    improvement_id = fields.UUID(load_default=None, metadata=about("One that was selected."))
    kind = fields.String(
        load_default=None,
        validate=validate.OneOf(("release", "rollback")),
        metadata=about("By default, a return to an earlier revision is a rollback."),
    )


class DeploymentTimeSchema(Schema):
    """A corrected time for a deployment."""

    deployed_at = fields.AwareDateTime(required=True, validate=PLAUSIBLE_TIME)


class DeploymentQuerySchema(PageQuerySchema):
    """Filters for the list of deployments."""

    environment = Text()


class DeploymentSchema(RecordSchema):
    """A revision that went live in an environment."""

    agent_id = fields.UUID(required=True)
    kind = fields.String(required=True, validate=validate.OneOf(("release", "rollback", "prompt")))
    origin = fields.String(required=True, validate=validate.OneOf(("declared", "trace_reported")))
    release = fields.String(required=True)
    environment = fields.String(required=True)
    revision = fields.String(required=True)
    deployed_at = fields.AwareDateTime(
        required=True, allow_none=True, metadata=about("Null while only traces report it.")
    )
    first_seen_at = fields.AwareDateTime(required=True, allow_none=True)
    recorded_by = fields.String(required=True, allow_none=True)
    withdrawn_at = fields.AwareDateTime(required=True, allow_none=True)
    improvement_id = fields.UUID(required=True, allow_none=True)
    tested_revision = fields.String(required=True, allow_none=True)
    is_tested_revision = fields.Boolean(required=True, allow_none=True)
    same_tree = fields.Boolean(
        required=True, allow_none=True, metadata=about("Null where git lacks one of the commits.")
    )
    holds_patch = fields.Boolean(
        required=True,
        allow_none=True,
        metadata=about("Whether it has the tested patch, as after a squash. Null if unknown."),
    )
    revision_note = fields.String(
        required=True, allow_none=True, metadata=about("Show it wherever the deployment is shown.")
    )


class EvaluatedSchema(Schema):
    """When an improvement was evaluated, and with what verdict."""

    at = fields.AwareDateTime(required=True)
    verified = fields.Boolean(required=True)
    reason = fields.String(required=True)
    revision = fields.String(required=True, allow_none=True)


class SelectedSchema(Schema):
    """When an improvement was selected, and by whom."""

    at = fields.AwareDateTime(required=True)
    by = fields.String(required=True, allow_none=True)


class FactsSchema(Schema):
    """None of these follows from another."""

    improvement_id = fields.UUID(required=True)
    evaluated = fields.Nested(EvaluatedSchema, required=True)
    selected = fields.Nested(SelectedSchema, required=True, allow_none=True)
    deployed = fields.List(fields.Nested(DeploymentSchema), required=True)
    observed = fields.List(fields.Nested(SeriesSchema), required=True)


DeploymentPageSchema = page_of(DeploymentSchema)
