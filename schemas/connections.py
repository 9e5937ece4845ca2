"""Connections to trace providers, and their pulls."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from schemas.common import RecordSchema, Text, about, page_of
from schemas.selectors import SelectorSchema
from schemas.tasks import StartSchema
from schemas.traces import TraceSchema

DEFAULT_MAX_TRACES = 100
DEFAULT_OVERLAP_MINUTES = 15
STOPS = ("limit", "credentials", "evidence_budget", "rate_limit", "provider", "missed_traces")

_NAME = validate.Length(1, 200)


class _Credentials(fields.Dict):
    def deserialize(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().deserialize(*arguments, **options)
        except ValidationError:
            # The usual message quotes the keys, and a secret may have slipped in among them.
            raise ValidationError("Must map names to text of up to 8,000 characters.") from None


class CredentialSchema(Schema):
    """A credential that a provider takes."""

    name = fields.String(required=True)
    variable = fields.String(required=True, metadata=about("Where the provider's SDK looks."))
    required = fields.Boolean(required=True)


class ProviderSchema(Schema):
    """A trace provider that Ratchet can connect to."""

    name = fields.String(required=True)
    title = fields.String(required=True)
    default_url = fields.String(required=True)
    url_variables = fields.List(fields.String(), required=True)
    credentials = fields.List(fields.Nested(CredentialSchema), required=True)
    needs_project = fields.Boolean(required=True)
    takes_workspace = fields.Boolean(required=True)
    workspace_variables = fields.List(fields.String(), required=True)


class ConnectionChangeSchema(Schema):
    """Changes to a connection."""

    name = Text(validate=_NAME)
    url = Text(
        validate=validate.Length(1, 2000),
        metadata=about("Of the provider's API. Stored credentials never follow it to a new one."),
    )
    source_project = Text(validate=_NAME, metadata=about("The name or id of the project there."))
    workspace = Text(
        allow_none=True,
        validate=_NAME,
        metadata=about("LangSmith's workspace id, or Braintrust's organization."),
    )
    credentials = _Credentials(
        Text(validate=_NAME),
        Text(validate=validate.Length(max=8000)),
        metadata=about("By the names in /api/providers. They replace all earlier ones."),
    )
    overlap_minutes = fields.Integer(
        validate=validate.Range(0, 7 * 24 * 60),
        metadata=about("How far a pull reaches back into the one before it, for late data."),
    )


class NewConnectionSchema(ConnectionChangeSchema):
    """A request for a new connection."""

    provider = Text(required=True, validate=_NAME, metadata=about("A name in /api/providers."))


class ConnectionSchema(RecordSchema):
    """A connection, without its credentials."""

    project_id = fields.UUID(required=True)
    name = fields.String(required=True)
    provider = fields.String(required=True)
    url = fields.String(required=True)
    source_project = fields.String(required=True, allow_none=True)
    workspace = fields.String(required=True, allow_none=True)
    has_credentials = fields.Boolean(required=True)
    overlap_minutes = fields.Integer(required=True)


class ConnectionTestSchema(Schema):
    """The result of testing a connection."""

    ok = fields.Boolean(required=True)
    message = fields.String(required=True)
    api = fields.String(required=True, allow_none=True, metadata=about("The version in use."))


class _WindowSchema(Schema):
    since = fields.AwareDateTime(load_default=None, metadata=about("Inclusive."))
    until = fields.AwareDateTime(load_default=None, metadata=about("Exclusive. By default, now."))


class PullSchema(_WindowSchema, StartSchema):
    """A request to pull a connection's traces."""

    max_traces = fields.Integer(
        load_default=DEFAULT_MAX_TRACES, validate=validate.Range(1, 10_000_000)
    )


class PreviewRequestSchema(_WindowSchema):
    """A request to look at a provider's traces without storing them."""

    selector = fields.Nested(
        SelectorSchema, load_default=None, metadata=about("Without one, every trace is shown.")
    )
    max_traces = fields.Integer(load_default=20, validate=validate.Range(1, 100))


class PreviewSchema(Schema):
    """The traces that a preview found."""

    items = fields.List(fields.Nested(TraceSchema), required=True)
    examined = fields.Integer(required=True)
    has_more = fields.Boolean(required=True, metadata=about("The window holds older traces too."))
    failure = fields.String(required=True, allow_none=True, metadata=about("What cut it short."))


class AcquisitionSchema(RecordSchema):
    """The record of one pull."""

    connection_id = fields.UUID(required=True)
    task_id = fields.UUID(required=True)
    continues_id = fields.UUID(
        required=True, allow_none=True, metadata=about("The partial one whose cursor it took.")
    )
    since = fields.AwareDateTime(required=True)
    until = fields.AwareDateTime(required=True)
    max_traces = fields.Integer(required=True)
    state = fields.String(
        required=True, validate=validate.OneOf(("running", "complete", "partial"))
    )
    stop = fields.String(required=True, allow_none=True, validate=validate.OneOf(STOPS))
    reason = fields.String(required=True, allow_none=True, metadata=about("Why it is partial."))
    can_continue = fields.Boolean(required=True)
    retry_at = fields.AwareDateTime(
        required=True, allow_none=True, metadata=about("The provider asked for a pause until then.")
    )
    traces = fields.Integer(required=True, metadata=about("Fetched whole, new or not."))
    missed_traces = fields.Integer(
        required=True, metadata=about("Of this window, so far: listed, but not to be had.")
    )
    new_spans = fields.Integer(required=True, metadata=about("New or changed."))
    known_spans = fields.Integer(required=True)
    rejected_spans = fields.Integer(required=True)
    scores = fields.Integer(required=True)
    notes = fields.List(fields.String(), required=True)
    finished_at = fields.AwareDateTime(required=True, allow_none=True)


ProviderPageSchema = page_of(ProviderSchema)
ConnectionPageSchema = page_of(ConnectionSchema)
AcquisitionPageSchema = page_of(AcquisitionSchema)
