"""Importing files of traces."""

from zoneinfo import available_timezones

from marshmallow import Schema, ValidationError, fields, validate

from schemas.common import about

DATE_ORDERS = ("day_first", "month_first")
DECIMAL_MARKS = ("point", "comma")
LATENCY_UNITS = ("s", "ms", "us", "ns")


def require_time_zone(name: str) -> None:
    """Check that a text names a time zone."""
    if name not in available_timezones():
        raise ValidationError("Not a time zone, such as Europe/Berlin or UTC.")


def _hint(choices: tuple[str, ...], description: str) -> fields.String:
    return fields.String(validate=validate.OneOf(choices), metadata=about(description))


class TraceFileSchema(Schema):
    """A file of traces, with how to read its dates and numbers."""

    file = fields.Raw(
        required=True,
        metadata={"type": "string", "format": "binary", "description": "It may be gzipped."},
    )
    date_order = _hint(DATE_ORDERS, "For dates such as 03/04/2026.")
    decimal_mark = _hint(DECIMAL_MARKS, "For numbers such as 1,234.")
    latency_unit = _hint(LATENCY_UNITS, "For a latency column that names none.")
    time_zone = fields.String(
        validate=require_time_zone, metadata=about("For times without one. The default is UTC.")
    )


class ImportReasonSchema(Schema):
    """One reason for which rows were rejected."""

    reason = fields.String(required=True)
    count = fields.Integer(required=True)
    example = fields.String(required=True, allow_none=True, metadata=about("The first of them."))


class ImportCountsSchema(Schema):
    """How many records an import stored, already knew and rejected."""

    stored = fields.Integer(required=True)
    known = fields.Integer(required=True, metadata=about("Stored before, and unchanged."))
    rejected = fields.Integer(required=True)
    reasons = fields.List(fields.Nested(ImportReasonSchema), required=True)


class TraceImportSchema(ImportCountsSchema):
    """Its own counts are of spans. A record that cannot be read counts as one."""

    format = fields.String(required=True)
    traces = fields.Integer(required=True, metadata=about("In the file, new or known."))
    scores = fields.Nested(
        ImportCountsSchema, required=True, metadata=about("Those that stand apart from a span.")
    )
    logs = fields.Nested(ImportCountsSchema, required=True, metadata=about("GenAI events."))
    notes = fields.List(fields.String(), required=True, metadata=about("Guesses to check."))
