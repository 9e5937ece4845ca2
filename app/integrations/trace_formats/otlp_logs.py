"""OTLP logs, in either encoding. Only GenAI events are read: messages, and evaluation results."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from app.core.errors import InvalidInput
from app.integrations.file_parsing import truncated
from app.integrations.trace_formats import otlp, otlp_json, otlp_protobuf
from app.integrations.trace_formats.attributes import label, mapping, score
from app.integrations.trace_formats.span import Score, SpanEvent, SpanLog

_EVALUATION = "gen_ai.evaluation.result"


@dataclass
class LogBatch:
    """The GenAI events of one export request, and the reasons why some were rejected."""

    logs: list[SpanLog] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    rejected: Counter[str] = field(default_factory=Counter)
    # Records that are no GenAI events. They are dropped.
    others: int = 0
    service: str | None = None

    def add(self, trace_id: bytes, span_id: bytes, event: SpanEvent, body: Any) -> None:
        """Take one record. Before it had a field for the event's name, that was an attribute."""
        attributes = event.attributes
        name = event.name = label(event.name or attributes.pop("event.name", None)) or ""
        if not name.startswith("gen_ai."):
            self.others += 1
            return
        try:
            trace = otlp.required_id(trace_id, otlp.TRACE_ID_BYTES, "trace id")
            span = otlp.required_id(span_id, otlp.SPAN_ID_BYTES, "span id")
        except otlp.BadSpan as reason:
            self.rejected[f"{reason}, so it belongs to no span"] += 1
            return
        said = mapping(body) or ({"content": body} if body else {})
        event.attributes = attributes = truncated(attributes | said)
        if name != _EVALUATION:
            self.logs.append(SpanLog(trace, span, event))
            return
        key = label(attributes.get("gen_ai.evaluation.name"))
        value = score(attributes.get("gen_ai.evaluation.score.value"))
        if key and value is not None:
            self.scores.append(Score(trace, key, value, span, version=event.time_ns or 0))
        else:
            self.rejected["it is an evaluation without a name or a numeric score"] += 1


def read_protobuf_logs(body: bytes) -> LogBatch:
    """Return the GenAI events of a request in protobuf. Raises InvalidInput or TooLarge."""
    otlp.check_protobuf(body, ExportLogsServiceRequest.DESCRIPTOR)
    try:
        request = ExportLogsServiceRequest.FromString(body)
    except DecodeError:
        raise InvalidInput(
            "This is not an OTLP export of logs in protobuf, or it is cut off."
        ) from None
    batch, records = LogBatch(), otlp.RecordCounter()
    for of_resource in request.resource_logs:
        resource = otlp_protobuf.attributes_of(of_resource.resource.attributes)
        batch.service = batch.service or label(resource.get("service.name"))
        for of_scope in of_resource.scope_logs:
            records.add(len(of_scope.log_records))
            for record in of_scope.log_records:
                time = record.time_unix_nano or record.observed_time_unix_nano
                attributes = otlp_protobuf.attributes_of(record.attributes)
                event = SpanEvent(record.event_name, time or None, attributes)
                body_value = otlp_protobuf.value_of(record.body)
                batch.add(record.trace_id, record.span_id, event, body_value)
    return batch


def read_json_logs(document: Any) -> LogBatch:
    """Return the GenAI events of a parsed request in JSON. Raises InvalidInput or TooLarge."""
    batch, records, items = LogBatch(), otlp.RecordCounter(), otlp_json.items_of
    try:
        if document and "resourceLogs" not in document:
            raise TypeError
        for of_resource in items(document, "resourceLogs"):
            resource = otlp_json.attributes_of(
                items(of_resource.get("resource") or {}, "attributes")
            )
            batch.service = batch.service or label(resource.get("service.name"))
            for of_scope in items(of_resource, "scopeLogs"):
                records.add(len(written := items(of_scope, "logRecords")))
                for record in written:
                    _add_json(batch, record)
    except otlp_json.MISSHAPEN:
        raise InvalidInput(
            "This is not an OTLP export of logs: it needs a list resourceLogs, whose items have a "
            "list scopeLogs."
        ) from None
    return batch


def _add_json(batch: LogBatch, record: Any) -> None:
    try:
        times = (record.get(key) or 0 for key in ("timeUnixNano", "observedTimeUnixNano"))
        event = SpanEvent(
            record.get("eventName"),
            next(filter(None, map(otlp_json.integer_of, times)), None),
            otlp_json.attributes_of(otlp_json.items_of(record, "attributes")),
        )
        trace_id, span_id = (otlp_json.id_of(record.get(key)) for key in ("traceId", "spanId"))
        batch.add(trace_id, span_id, event, otlp_json.value_of(record.get("body") or {}))
    except otlp.BadSpan as reason:
        batch.rejected[str(reason)] += 1
    except otlp_json.MISSHAPEN:
        batch.rejected["one of its fields has the wrong type"] += 1
