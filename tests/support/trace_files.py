"""Small trace files, and reading one without a service."""

import csv
import io
import json

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from app.integrations.file_parsing.files import InputFile
from app.integrations.trace_formats.report import ImportReport
from app.integrations.trace_formats.trace_file import ImportHints, read_trace_file

START = 1772618400  # 2026-03-04T10:00:00Z
TRACE_ID, SPAN_ID = "ab" * 16, "cd" * 8


def read(content, **hints):
    """The spans, and the report."""
    content = content.encode() if isinstance(content, str) else content
    report = ImportReport()
    batches = read_trace_file(
        InputFile("runs", lambda: io.BytesIO(content)), ImportHints(**hints), report
    )
    return [span for batch in batches for span in batch.spans], report


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(*rows):
    file = io.StringIO()
    writer = csv.DictWriter(file, rows[0])
    writer.writeheader()
    for row in rows:
        nested = {key: json.dumps(cell) for key, cell in row.items() if type(cell) in (dict, list)}
        writer.writerow(row | nested)
    return file.getvalue()


def protobuf(span_id=SPAN_ID):
    request = ExportTraceServiceRequest()
    span = request.resource_spans.add().scope_spans.add().spans.add(name="answer")
    span.trace_id, span.span_id = bytes.fromhex(TRACE_ID), bytes.fromhex(span_id)
    span.start_time_unix_nano, span.end_time_unix_nano = _NANOSECONDS
    span.attributes.add(key="llm.cost.total").value.double_value = 0.25
    return request.SerializeToString()


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}], "resource": _RESOURCE}]}


_NANOSECONDS = (START * 10**9, START * 10**9 + 1_500_000_000)
_RESOURCE = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
_TIMES = {"start_time": "2026-03-04T10:00:00", "end_time": "2026-03-04T10:00:01.5"}

# One run, which took 1.5 s and cost $0.25, as each source writes it.
OTLP_SPAN = {
    "traceId": TRACE_ID,
    "spanId": SPAN_ID,
    "name": "answer",
    "startTimeUnixNano": str(_NANOSECONDS[0]),
    "endTimeUnixNano": str(_NANOSECONDS[1]),
    "attributes": [{"key": "llm.cost.total", "value": {"doubleValue": 0.25}}],
}
PHOENIX_OTLP = {
    "trace_id": TRACE_ID,
    "span_id": SPAN_ID,
    "parent_span_id": None,
    "name": "answer",
    "kind": "SPAN_KIND_INTERNAL",
    "start_time_unix_nano": _NANOSECONDS[0],
    "end_time_unix_nano": _NANOSECONDS[1],
    "attributes": [{"key": "llm.cost.total", "value": {"int_value": None, "double_value": 0.25}}],
}
PHOENIX = {
    "context": {"trace_id": TRACE_ID, "span_id": SPAN_ID},
    "name": "answer",
    **_TIMES,
    "attributes": {"llm.cost.total": 0.25},
}
LANGFUSE = {
    "id": SPAN_ID,
    "traceId": TRACE_ID,
    "parentObservationId": None,
    "type": "GENERATION",
    "name": "answer",
    "startTime": "2026-03-04 10:00:00.000",
    "endTime": "2026-03-04 10:00:01.500",
    "costDetails": {"total": 0.25},
}
LANGFUSE_TRACE = {"id": TRACE_ID, "timestamp": "2026-03-04T10:00:00Z", "bookmarked": False}
LANGSMITH = {"id": TRACE_ID, "trace_id": TRACE_ID, "name": "answer", "run_type": "llm", **_TIMES}
LANGSMITH |= {"total_cost": "0.25", "events": [{"name": "start"}]}
POST = LANGSMITH | {"operation": "post", "end_time": None}
PATCH = {"operation": "patch", "id": TRACE_ID, "trace_id": TRACE_ID, "error": None}
PATCH |= {"end_time": _TIMES["end_time"], "dotted_order": f"20260304T100000000000Z{TRACE_ID}"}
BRAINTRUST = {
    "span_id": SPAN_ID,
    "root_span_id": TRACE_ID,
    "span_attributes": {"name": "answer"},
    "metrics": {"start": START, "end": START + 1.5, "estimated_cost": 0.25},
}
PLAIN = {"run_id": TRACE_ID, "name": "answer", "timestamp": START, "duration_s": 1.5, "cost": 0.25}

SAMPLES = {
    "otlp_protobuf": [protobuf(), len(protobuf()).to_bytes(4) + protobuf()],
    "otlp_json": [json.dumps(otlp(OTLP_SPAN), indent=2), lines(otlp(), otlp(OTLP_SPAN))],
    "phoenix_otlp": [
        lines({"data": [PHOENIX_OTLP], "next_cursor": None}),
        lines({"resource_spans": [{"scope_spans": [{"spans": [PHOENIX_OTLP]}]}]}),
    ],
    "phoenix": [lines(PHOENIX), table(PHOENIX), lines({"data": [PHOENIX]})],
    "langfuse": [
        lines({"observations": [LANGFUSE], "scores": []}),
        json.dumps({"observations": [LANGFUSE], "trace": LANGFUSE_TRACE}, indent=2),
        json.dumps([LANGFUSE]),
        table(LANGFUSE),
        table({key.upper(): cell for key, cell in LANGFUSE.items()}),
    ],
    "langsmith": [
        lines(LANGSMITH),
        lines({"runs": [LANGSMITH], "cursors": {}}),
        lines({"items": [{"root_run": LANGSMITH}]}),
        lines(POST, PATCH),
        lines(PATCH, POST),
        table(LANGSMITH),
    ],
    "braintrust": [lines(BRAINTRUST), table(BRAINTRUST), lines({"events": [BRAINTRUST]})],
    "plain": [lines(PLAIN), table(PLAIN), json.dumps({"runs": [PLAIN]}, indent=2)],
}
FILES = [
    (name, file.encode() if isinstance(file, str) else file)
    for name, files in SAMPLES.items()
    for file in files
]
