from marshmallow import Schema, fields, validate

from schemas.common import PageQuerySchema, RecordSchema, about, page_of

_SPLITS = validate.OneOf(("train", "validation", "holdout"))


class CaseFileSchema(Schema):
    file = fields.Raw(
        required=True,
        metadata={"type": "string", "format": "binary", "description": "CSV or JSONL."},
    )


class DatasetSchema(RecordSchema):
    project_id = fields.UUID(required=True)
    name = fields.String(required=True)
    case_count = fields.Integer(required=True)
    split_counts = fields.Dict(fields.String(), fields.Integer(), required=True)
    notes = fields.List(fields.String(), required=True, metadata=about("Rows that were left out."))


class CaseQuerySchema(PageQuerySchema):
    split = fields.String(load_default=None, validate=_SPLITS)


class CaseSchema(Schema):
    id = fields.UUID(required=True)
    input = fields.Raw(required=True)
    expected = fields.Raw(required=True)
    split = fields.String(required=True, validate=_SPLITS)
    origin = fields.String(required=True)


DatasetPageSchema = page_of(DatasetSchema)
CasePageSchema = page_of(CaseSchema)
