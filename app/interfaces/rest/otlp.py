"""The OTLP/HTTP receiver."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from flask import Response, request
from flask_smorest import Blueprint
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc import code_pb2, status_pb2
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from werkzeug.exceptions import RequestEntityTooLarge, UnsupportedMediaType

from app.core.errors import TooLarge
from app.core.text import counted, storable
from app.domain.access import Caller, Scope
from app.domain.traces import PROJECT_HEADER, IngestCounts
from app.integrations.trace_formats import (
    parse_json,
    read_json,
    read_json_logs,
    read_protobuf,
    read_protobuf_logs,
)
from app.interfaces.rest.access import current_caller, header_text
from app.interfaces.rest.bodies import decompressed_body
from app.operations.receiving import receive_logs, receive_spans, record_oversized

_PROTOBUF = "application/x-protobuf"
_JSON = "application/json"
# To write a text, orjson reserves eight times its length, and crashes if it cannot.
_LARGE_BODY = 16 * 2**20
_CODES = {
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    404: code_pb2.NOT_FOUND,
    413: code_pb2.RESOURCE_EXHAUSTED,
    500: code_pb2.INTERNAL,
    503: code_pb2.UNAVAILABLE,
}


otlp = Blueprint("otlp", __name__)


def _documentation(name: str, signal: str = "Trace") -> dict[str, Any]:
    content: dict[str, Any] = {_PROTOBUF: {}, _JSON: {"schema": {"type": "object"}}}
    return {
        "operationId": name,
        "parameters": [{"name": PROJECT_HEADER, "in": "header", "schema": {"type": "string"}}],
        "requestBody": {"description": f"An Export{signal}ServiceRequest", "content": content},
        "responses": {
            "200": {"description": f"An Export{signal}ServiceResponse", "content": content},
            "default": {"description": "A google.rpc.Status", "content": content},
        },
    }


@otlp.route("/v1/traces", methods=["POST"])  # type: ignore[untyped-decorator]
@otlp.doc(**_documentation("receive_traces"))  # type: ignore[untyped-decorator]
def receive_traces() -> Response:
    """Receive spans by OTLP/HTTP.

    They are committed before the reply. The project is the key's, the one whose id or name is in
    X-Ratchet-Project, or the only one.
    """
    caller, project = _sender()
    with _oversized_as_gap(caller, project):
        body = decompressed_body()
        batch = read_json(parse_json(body)) if request.mimetype == _JSON else read_protobuf(body)
    if len(body) > _LARGE_BODY:
        batch.cut_long_texts()
    outcome = receive_spans(caller, project, batch)
    reply = ExportTraceServiceResponse()
    if outcome.rejected:
        reply.partial_success.rejected_spans = outcome.rejected
        reply.partial_success.error_message = _reasons(outcome, "span")
    return _written(Response(), reply)


@otlp.route("/v1/logs", methods=["POST"])  # type: ignore[untyped-decorator]
@otlp.doc(**_documentation("receive_logs", "Logs"))  # type: ignore[untyped-decorator]
def receive_log_records() -> Response:
    """Receive GenAI messages and evaluation results as OTLP/HTTP logs.

    Each joins its span, whichever comes first. Other log records are dropped.
    """
    caller, project = _sender()
    with _oversized_as_gap(caller, project):
        body, is_json = decompressed_body(), request.mimetype == _JSON
        batch = read_json_logs(parse_json(body)) if is_json else read_protobuf_logs(body)
    outcome = receive_logs(caller, project, batch)
    reply = ExportLogsServiceResponse()
    if outcome.rejected:
        reply.partial_success.rejected_log_records = outcome.rejected
        reply.partial_success.error_message = _reasons(outcome, "log record")
    return _written(Response(), reply)


def _sender() -> tuple[Caller, str | None]:
    """Return who sends the request, and the project that it names."""
    # The Langfuse SDK sends its secret key as a password.
    caller = current_caller(request.authorization.password if request.authorization else None)
    project = header_text(PROJECT_HEADER)
    caller.require(Scope.AGENT)
    if request.mimetype not in (_PROTOBUF, _JSON):
        raise UnsupportedMediaType(f"Send OTLP with the Content-Type {_PROTOBUF} or {_JSON}.")
    return caller, project


@contextmanager
def _oversized_as_gap(caller: Caller, project: str | None) -> Iterator[None]:
    try:
        yield
    except (RequestEntityTooLarge, TooLarge):
        record_oversized(caller, project)
        raise


def _reasons(outcome: IngestCounts, noun: str) -> str:
    reasons = outcome.reasons.most_common()
    return " ".join(f"{counted(count, noun)} rejected: {reason}." for reason, count in reasons)


@otlp.route("/api/public/otel/v1/traces", methods=["POST"])  # type: ignore[untyped-decorator]
@otlp.doc(**_documentation("receive_langfuse_traces"))  # type: ignore[untyped-decorator]
def receive_langfuse_traces() -> Response:
    """Receive spans where the Langfuse SDK sends them. Its secret key is a key of Ratchet's."""
    return cast(Response, receive_traces())


@otlp.after_request  # type: ignore[untyped-decorator]
def _as_status(response: Response) -> Response:
    """Rewrite Ratchet's usual error in OTLP's form."""
    if response.status_code < 400:
        return response
    if response.status_code == 422:
        response.status_code = 400
    code = _CODES.get(response.status_code, code_pb2.INVALID_ARGUMENT)
    message = storable(response.get_json()["message"])
    return _written(response, status_pb2.Status(code=code, message=message))


def _written(response: Response, message: Message) -> Response:
    # Someone who sent neither is trying it by hand, and can read JSON.
    is_binary = request.mimetype == _PROTOBUF
    response.set_data(message.SerializeToString() if is_binary else MessageToJson(message))
    response.content_type = _PROTOBUF if is_binary else _JSON
    return response
