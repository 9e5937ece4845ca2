"""The prompts that agents fetch from Ratchet."""

from marshmallow import Schema, fields, validate

from schemas.common import PageQuerySchema, RecordSchema, Text, about, page_of

LONGEST_PROMPT = 200_000
_STATES = validate.OneOf(("draft", "active", "retired"))
_DECISIONS = ("activated", "approved", "rejected", "stale", "replaced", "rolled_back", "restored")
_VERSION = validate.Range(1, 2**31 - 1)


class NewPromptSchema(Schema):
    """The text of a new version of a prompt."""

    text = Text(
        required=True,
        validate=[
            validate.Length(max=LONGEST_PROMPT),
            validate.Regexp(r"\s*\S", error="Must not be empty."),
        ],
    )


class PromptVersionSchema(RecordSchema):
    """One version of an agent's prompt."""

    agent = fields.String(required=True, attribute="registered.slug")
    agent_id = fields.UUID(required=True)
    project_id = fields.UUID(required=True, attribute="registered.agent.project_id")
    text = fields.String(required=True)
    version = fields.Integer(required=True)
    revision = fields.String(required=True, metadata=about("Report it as `prompt_revision`."))
    state = fields.String(required=True, validate=_STATES)
    author = fields.String(required=True)
    activated_at = fields.AwareDateTime(allow_none=True)
    activated_by = fields.String(allow_none=True)
    replaced_version = fields.Integer(allow_none=True, metadata=about("Where a rollback goes."))


class VersionDecisionSchema(Schema):
    """One decision about a version of a prompt."""

    kind = fields.String(required=True, validate=validate.OneOf(_DECISIONS))
    by = fields.String(
        required=True,
        allow_none=True,
        metadata=about("For `stale`, whoever activated another version."),
    )
    at = fields.AwareDateTime(required=True)
    other_version = fields.Integer(
        required=True,
        allow_none=True,
        metadata=about("The version that took its place, or whose place it took."),
    )
    reason = fields.String(required=True, allow_none=True)


class VersionHistorySchema(PromptVersionSchema):
    """A version of a prompt, with what was decided about it."""

    decisions = fields.List(
        fields.Nested(VersionDecisionSchema), required=True, metadata=about("Oldest first.")
    )
    proposal_id = fields.UUID(required=True, allow_none=True)
    proposal_state = fields.String(required=True, allow_none=True)


class VersionQuerySchema(PageQuerySchema):
    """Filters for the list of a prompt's versions."""

    state = fields.String(load_default=None, validate=_STATES)


class ActivationSchema(Schema):
    """A request to make a version the active one."""

    replaces = fields.Integer(
        strict=True,
        load_default=None,
        validate=_VERSION,
        metadata=about("Refuse unless this version is the active one."),
    )


class PromptDiffQuerySchema(Schema):
    """The version to compare with."""

    against = fields.Integer(
        load_default=None,
        validate=_VERSION,
        metadata=about("By default the active version or, for that, the one it replaced."),
    )


class PromptDiffSchema(Schema):
    """The difference between two versions of a prompt."""

    version = fields.Integer(required=True)
    against = fields.Integer(required=True)
    diff = fields.String(required=True, metadata=about("A unified diff."))


PromptVersionPageSchema = page_of(PromptVersionSchema)
VersionHistoryPageSchema = page_of(VersionHistorySchema)
