"""Lessons, and the memory that agents keep for themselves."""

from marshmallow import Schema, fields, validate

from schemas.common import PageQuerySchema, RecordSchema, Text, about, page_of

LESSON_KINDS = ("verified", "not_verified", "failed", "rejected", "improved", "regressed")
_KEY = validate.Length(1, 200)
_QUERY = validate.Length(max=4000)


class LessonQuerySchema(PageQuerySchema):
    """Filters for the list of lessons."""

    q = Text(load_default=None, validate=_QUERY, metadata=about("Words that must all occur."))
    agent_id = fields.UUID(load_default=None)
    improvement_id = fields.UUID(load_default=None)
    kind = fields.String(load_default=None, validate=validate.OneOf(LESSON_KINDS))
    state = fields.String(
        load_default="active", validate=validate.OneOf(("active", "retired", "all"))
    )


class LessonEvidenceSchema(Schema):
    """A record on which a lesson rests."""

    kind = fields.String(
        required=True, metadata=about("Such as task, improvement or `observation`.")
    )
    id = fields.String(required=True)


class LessonVersionSchema(RecordSchema):
    """One version of a lesson."""

    version = fields.Integer(required=True)
    kind = fields.String(required=True, metadata={"enum": LESSON_KINDS})
    title = fields.String(required=True)
    text = fields.String(required=True)
    uncertainty = fields.String(required=True, metadata=about("What the evidence leaves open."))
    evidence = fields.List(fields.Nested(LessonEvidenceSchema), required=True)


class LessonSchema(LessonVersionSchema):
    """What Ratchet remembers of an outcome."""

    project_id = fields.UUID(required=True)
    agent_id = fields.UUID(required=True, allow_none=True)
    label = fields.String(required=True, metadata=about("Its id in prompts."))
    updated_at = fields.AwareDateTime(required=True)
    retired_at = fields.AwareDateTime(required=True, allow_none=True)
    retired_by = fields.String(required=True, allow_none=True)
    retired_reason = fields.String(required=True, allow_none=True)


class LessonUseSchema(RecordSchema):
    """A task's use of a lesson."""

    task_id = fields.UUID(required=True)
    lesson_id = fields.UUID(required=True, allow_none=True)
    version = fields.Integer(required=True, allow_none=True)
    label = fields.String(required=True)
    title = fields.String(required=True, allow_none=True)
    stance = fields.String(
        required=True,
        metadata=about("recalled, used, rejected, or refused for an id that was not supplied."),
    )
    reason = fields.String(required=True, allow_none=True)


class RetirementSchema(Schema):
    """Why a lesson is retired."""

    reason = Text(load_default=None, validate=validate.Length(max=1000))


class MemoryQuerySchema(PageQuerySchema):
    """Filters for an agent's memory."""

    q = Text(load_default=None, validate=_QUERY, metadata=about("Any text. Best matches first."))
    key = Text(load_default=None, validate=_KEY, metadata=about("Only the entry with this key."))


class MemoryKeySchema(Schema):
    """The key of one entry of an agent's memory."""

    key = Text(required=True, validate=_KEY)


class NewMemoryEntrySchema(MemoryKeySchema):
    """An entry to store in an agent's memory."""

    text = Text(required=True, metadata=about("At most 32 KB."))


class MemoryEntrySchema(NewMemoryEntrySchema):
    """One entry of an agent's memory."""

    updated_at = fields.String(required=True, metadata={"format": "date-time"})


LessonPageSchema = page_of(LessonSchema)
LessonVersionPageSchema = page_of(LessonVersionSchema)
LessonUsePageSchema = page_of(LessonUseSchema)
MemoryEntryPageSchema = page_of(MemoryEntrySchema)
