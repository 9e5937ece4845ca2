"""Fix, and its regression checks."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from schemas.agents import LimitsSchema, brain_field
from schemas.common import PageQuerySchema, RecordSchema, Text, about, page_of
from schemas.editors import editor_field
from schemas.tasks import StartSchema

_STARTS = ("issue_id", "trace_id", "description")


class FixSchema(StartSchema):
    """A request to start Fix."""

    issue_id = fields.UUID(load_default=None, metadata=about("An issue of this agent."))
    trace_id = Text(
        load_default=None,
        validate=validate.Length(min=1),
        metadata=about("A stored trace that shows the bug."),
    )
    description = Text(
        load_default=None,
        validate=[
            validate.Length(max=10_000),
            validate.Regexp(r"\s*\S", error="Must not be blank."),
        ],
        metadata=about("The bug in words: the input, what happens, and what should."),
    )
    quality_margin = fields.Float(
        load_default=0.10,
        validate=validate.Range(0, 1, min_inclusive=False),
        metadata=about("The loss of quality to rule out, where the agent has an evaluator."),
    )
    limits = fields.Nested(LimitsSchema, load_default=lambda: LimitsSchema().load({}))
    brain = brain_field()
    editor = editor_field()
    shell_path = Text(
        load_default=None,
        metadata=about("The PATH for the project and the editor, in place of the service's."),
    )

    @validates_schema
    def _has_one_start(self, values: dict[str, Any], **_: Any) -> None:
        given = [name for name in _STARTS if values[name] is not None]
        if len(given) != 1:
            message = "Give exactly one of an issue, a trace and a description."
            raise ValidationError({name: [message] for name in given or _STARTS})


class CheckSummarySchema(RecordSchema):
    """A regression check, without its files."""

    agent_id = fields.UUID(required=True)
    task_id = fields.UUID(required=True)
    issue_id = fields.UUID(required=True, allow_none=True)
    trace_ids = fields.List(fields.String(), required=True)
    title = fields.String(required=True)
    base_revision = fields.String(required=True, metadata=about("The commit on which it failed."))
    failure = fields.String(required=True, metadata=about("How it failed there."))
    runs = fields.Integer(required=True, metadata=about("Passes in a row that a change needs."))
    improvement_id = fields.UUID(
        required=True, allow_none=True, metadata=about("Its verified repair.")
    )
    retired_at = fields.AwareDateTime(required=True, allow_none=True)
    retired_by = fields.String(required=True, allow_none=True)
    retired_reason = fields.String(attribute="retirement_note", required=True, allow_none=True)


class RegressionCheckSchema(CheckSummarySchema):
    """A regression check, with its command and files."""

    command = fields.String(required=True, metadata=about("Runs it, in the project's folder."))
    files = fields.Dict(fields.String(), fields.String(), required=True)


class CheckQuerySchema(PageQuerySchema):
    """Filters for the list of regression checks."""

    retired = fields.Boolean(
        load_default=None, metadata=about("Only retired checks, or only those in force.")
    )


class RetireSchema(Schema):
    """Why a regression check is retired."""

    reason = Text(load_default=None, validate=validate.Length(max=2000), metadata=about("Why."))


CheckPageSchema = page_of(CheckSummarySchema)
