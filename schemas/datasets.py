"""Datasets and their cases."""

import json
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from schemas.agents import brain_field
from schemas.common import PageQuerySchema, RecordSchema, Text, TypedTexts, about, page_of
from schemas.tasks import StartSchema

SPLITS = ("train", "validation", "holdout")
PARTS = ("issue", "low_score", "error", "rare_kind", "ordinary")
FORMATS = ("csv", "tsv", "json", "jsonl", "xlsx")
_SPLITS = validate.OneOf(SPLITS)


class CaseFileSchema(Schema):
    """A file of cases, with the columns to read."""

    file = fields.Raw(
        required=True,
        metadata={
            "type": "string",
            "format": "binary",
            **about("CSV, TSV, JSON, JSONL, YAML or xlsx."),
        },
    )
    input_column = Text(
        load_default=None, metadata=about("Several, joined by commas, become one object.")
    )
    expected_column = Text(load_default=None, metadata=about("Or `none`."))
    group_column = Text(
        load_default=None, metadata=about("Cases of one group share a split, and count once.")
    )
    path = Text(
        load_default=None,
        metadata=about("Where the file lies, so that the sandbox can hide it there."),
        validate=validate.Regexp("^/", error="Must be an absolute path."),
    )
    version_of = fields.UUID(
        load_default=None,
        metadata=about("The dataset that it replaces. By default that of an earlier such file."),
    )


class FromTracesSchema(Schema):
    """A request to draft cases from traces."""

    limit = fields.Integer(
        strict=True,
        load_default=500,
        validate=validate.Range(1, 5000),
        metadata=about("The most cases."),
    )
    since = fields.AwareDateTime(load_default=None)
    until = fields.AwareDateTime(load_default=None)
    issue_id = fields.UUID(load_default=None, metadata=about("Focus on the runs that show it."))
    score_key = Text(load_default=None, metadata=about("Focus on the runs that score low on it."))
    below = fields.Float(
        load_default=None, metadata=about("What is low. By default, as in an assessment.")
    )
    errors = fields.Boolean(load_default=False, metadata=about("Focus on the runs with an error."))

    @validates_schema
    def _one_focus(self, body: dict[str, Any], **_: Any) -> None:
        if len(given := [it for it in ("issue_id", "score_key", "errors") if body[it]]) > 1:
            raise ValidationError("Give only one focus: an issue, a score or errors.", given[-1])
        if body["below"] is not None and not body["score_key"]:
            raise ValidationError("Needs score_key.", "below")


class FromBrainSchema(StartSchema):
    """A request to have Ratchet's model draft cases."""

    count = fields.Integer(strict=True, load_default=150, validate=validate.Range(1, 5000))
    dataset_id = fields.UUID(
        load_default=None, metadata=about("Label up to `count` of its cases, and write none.")
    )
    details = Text(
        load_default=None,
        validate=validate.Length(max=10_000),
        metadata=about("Advice for Ratchet's model."),
    )
    max_cost_usd = fields.Float(load_default=None, validate=validate.Range(0, min_inclusive=False))
    brain = brain_field()


def _require_finite(value: Any) -> None:
    """Python's parser takes NaN and infinity, and Postgres does not."""
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        raise ValidationError("Must hold finite numbers only.") from None


class LabelSchema(Schema):
    """The expected answer for one drafted case."""

    case_id = fields.UUID(required=True)
    expected = fields.Raw(
        load_default=None,
        validate=_require_finite,
        metadata=about("Without it, the answer that the case shows."),
    )


class AcceptSchema(Schema):
    """The drafted cases and labels that a person accepts."""

    labels = fields.List(fields.Nested(LabelSchema), load_default=None)
    accept_all = fields.Boolean(
        load_default=False, metadata=about("In place of `labels`: every answer that is shown.")
    )
    add_to = fields.UUID(
        load_default=None, metadata=about("Another dataset, which gets the accepted cases too.")
    )

    @validates_schema
    def _one_way(self, body: dict[str, Any], **_: Any) -> None:
        if bool(body["labels"]) == body["accept_all"]:
            raise ValidationError("Give either these or accept_all.", "labels")


class DatasetNameSchema(Schema):
    """A dataset's new name."""

    name = Text(
        required=True,
        validate=[validate.Length(max=200), validate.Regexp(r"\s*\S", error="Must not be blank.")],
    )


class ExportSchema(Schema):
    """The format and split of a dataset's export."""

    file_format = fields.String(
        data_key="format", load_default="csv", validate=validate.OneOf(FORMATS)
    )
    split = fields.String(load_default=None, validate=_SPLITS)


class DatasetColumnsSchema(Schema):
    """The columns from which a dataset was read."""

    input = fields.String(
        required=True, allow_none=True, metadata=about("Several are joined by commas.")
    )
    expected = fields.String(required=True, allow_none=True)
    group = fields.String(required=True, allow_none=True)


class TraceDrawSchema(Schema):
    """How a dataset was drawn from an agent's traces."""

    agent_id = fields.UUID(required=True)
    focus = fields.String(required=True, validate=validate.OneOf(PARTS))
    issue_id = fields.UUID(required=True, allow_none=True)
    score_key = fields.String(required=True, allow_none=True)
    below = fields.Float(required=True, allow_none=True)


class DatasetSchema(RecordSchema):
    """One version of a dataset. Its id names these cases for good."""

    project_id = fields.UUID(required=True)
    name = fields.String(required=True)
    first_id = fields.UUID(required=True, metadata=about("Of version 1. All versions have it."))
    version = fields.Integer(required=True)
    is_newest = fields.Boolean(required=True, metadata=about("No version of a deleted dataset is."))
    selection = fields.String(
        required=True,
        allow_none=True,
        validate=validate.OneOf(("labelled", "without_model_labels", None)),
        metadata=about("Set where this is only a part of that version."),
    )
    author = fields.String(required=True, allow_none=True, metadata=about("Of this version."))
    summary = fields.String(required=True, metadata=about("What this version changed."))
    file_names = fields.List(fields.String(), required=True)
    case_count = fields.Integer(required=True)
    split_counts = fields.Dict(fields.String(), fields.Integer(), required=True)
    columns = fields.Nested(
        DatasetColumnsSchema,
        required=True,
        allow_none=True,
        metadata=about("The columns of its file that were taken."),
    )
    draw = fields.Nested(TraceDrawSchema, required=True, allow_none=True)
    is_labelled = fields.Boolean(required=True, metadata=about("Every case has an answer."))
    labelled_count = fields.Integer(required=True, metadata=about("How many cases have one."))
    model_labelled = fields.Integer(required=True, metadata=about("How many a model gave."))
    notes = fields.List(
        fields.String(), required=True, metadata=about("Guesses, and rows that were left out.")
    )


class DatasetQuerySchema(PageQuerySchema):
    """Filters for the list of datasets."""

    all_versions = fields.Boolean(load_default=False, metadata=about("Not only the newest."))
    agent_id = fields.UUID(load_default=None, metadata=about("Only the one that it last used."))


class DatasetVersionQuerySchema(Schema):
    """Which version of a dataset to show."""

    wants_newest = fields.Boolean(
        data_key="newest", load_default=False, metadata=about("In place of the one with this id.")
    )


class CaseQuerySchema(PageQuerySchema):
    """Filters for the list of cases."""

    split = fields.String(load_default=None, validate=_SPLITS)
    search = Text(
        load_default=None,
        validate=validate.Length(max=1000),
        metadata=about("Words that a case holds, in its input, answers, tool calls or tags."),
    )
    number = fields.Integer(load_default=None, validate=validate.Range(1, 2**31 - 1))


class CaseValuesSchema(Schema):
    """A case's values, as a JSON case file has them. Null clears one."""

    input = fields.Raw(allow_none=True)
    expected = fields.Raw(allow_none=True)
    also_accepted = fields.List(fields.Raw(), allow_none=True)
    assertions = fields.List(fields.Dict(), allow_none=True)
    turns = fields.List(fields.Raw(), allow_none=True)
    user = Text(allow_none=True)
    expected_tools = fields.List(fields.Raw(), allow_none=True)
    tools_in_order = fields.Boolean(allow_none=True)
    tool_results = fields.Dict(allow_none=True)
    recorded_calls = fields.List(fields.Dict(), allow_none=True)
    tags = fields.List(Text(), allow_none=True)
    group = Text(allow_none=True)
    typed = TypedTexts(
        Text(),
        Text(),
        metadata=about("Those fields as text from a form. A JSON input or answer stays JSON."),
    )

    @validates_schema
    def _known_and_finite(self, body: dict[str, Any], **_: Any) -> None:
        _require_finite(body)
        if unknown := body.get("typed", {}).keys() - (self.fields.keys() - {"typed"}):
            raise ValidationError(f"A case has no field {min(unknown)}.", "typed")


class CaseSchema(Schema):
    """One input for an agent, with what is expected of it."""

    id = fields.UUID(required=True, metadata=about("It differs in each version."))
    number = fields.Integer(required=True, metadata=about("It is the same in all versions."))
    input = fields.Raw(required=True)
    expected = fields.Raw(required=True, allow_none=True)
    also_accepted = fields.List(
        fields.Raw(), required=True, allow_none=True, metadata=about("As right as `expected`.")
    )
    assertions = fields.List(
        fields.Dict(), required=True, allow_none=True, metadata=about("Each is `{type, value}`.")
    )
    turns = fields.List(
        fields.Raw(), required=True, allow_none=True, metadata=about("The user's messages.")
    )
    user = fields.String(required=True, allow_none=True, metadata=about("A simulated user's goal."))
    expected_tools = fields.List(
        fields.Dict(),
        required=True,
        allow_none=True,
        metadata=about("Each is `{name, arguments}`."),
    )
    tools_in_order = fields.Boolean(
        required=True, allow_none=True, metadata=about("Those calls must be made in that order.")
    )
    tags = fields.List(fields.String(), required=True, allow_none=True)
    tool_results = fields.Dict(
        required=True, allow_none=True, metadata=about("By the tool's name.")
    )
    recorded_calls = fields.List(
        fields.Dict(),
        required=True,
        allow_none=True,
        metadata=about(
            "Of the run it was made from. Each is `{name, arguments, result, is_error}`."
        ),
    )
    group = fields.String(required=True, allow_none=True)
    split = fields.String(required=True, validate=_SPLITS)
    source = fields.String(
        required=True, validate=validate.OneOf(("file", "trace", "brain", "person"))
    )
    origin = fields.String(required=True)
    model_labelled = fields.Boolean(required=True)
    trace_id = fields.String(required=True, allow_none=True)
    part = fields.String(
        required=True,
        allow_none=True,
        validate=validate.OneOf((*PARTS, None)),
        metadata=about("Why it was drawn from traces."),
    )
    production_answer = fields.Raw(
        required=True, allow_none=True, metadata=about("No label until a person accepts it.")
    )
    accepted_by = fields.String(required=True, allow_none=True)
    edited_by = fields.String(required=True, allow_none=True)


class CaseChangeSchema(Schema):
    """A case before and after a version."""

    number = fields.Integer(required=True)
    before = fields.Nested(CaseSchema, required=True, allow_none=True)
    after = fields.Nested(CaseSchema, required=True, allow_none=True)
    changed_fields = fields.List(
        fields.String(), required=True, metadata=about("None where an answer was only accepted.")
    )


DatasetPageSchema = page_of(DatasetSchema)
CasePageSchema = page_of(CaseSchema)
CaseChangePageSchema = page_of(CaseChangeSchema)
