"""A project's storage budget, its gaps, and deleting evidence."""

from marshmallow import Schema, fields, validate

from schemas.common import RecordSchema, about, or_null, page_of


class BudgetSchema(Schema):
    """A limit on a project's stored evidence."""

    budget_bytes = fields.Integer(required=True, strict=True, validate=validate.Range(1, 2**62))


class EvidenceSchema(BudgetSchema):
    """How much of its storage budget a project uses."""

    used_bytes = fields.Integer(required=True)
    state = fields.String(required=True, validate=validate.OneOf(("ok", "needs_attention")))
    problem = or_null(fields.String, "What is wrong, and what to do.")


class GapSchema(RecordSchema):
    """A period whose traces were refused or deleted."""

    reason = fields.String(
        required=True, validate=validate.OneOf(("budget", "too_large", "disk", "deleted"))
    )
    since = fields.AwareDateTime(required=True)
    until = fields.AwareDateTime(required=True)
    requests = fields.Integer(required=True)


class DeleteEvidenceSchema(Schema):
    """A request to delete old traces."""

    before = fields.AwareDateTime(required=True)
    dry_run = fields.Boolean(load_default=False, metadata=about("Only count."))


class DeletionSchema(Schema):
    """What a deletion removed and what it kept."""

    traces = fields.Integer(required=True)
    spans = fields.Integer(required=True)
    freed_bytes = fields.Integer(required=True)
    spared = fields.Integer(required=True, metadata=about("Older traces that a record cites."))
    dry_run = fields.Boolean(required=True)


GapPageSchema = page_of(GapSchema)
