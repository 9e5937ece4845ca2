"""Spans for tests, and ways to store them."""

import json
from datetime import timedelta
from functools import cache
from pathlib import Path
from uuid import uuid4

from app.core import clock
from app.core.database import transaction
from app.domain.projects.registry import add_local_project
from app.domain.traces.reading import get_trace
from app.domain.traces.storing import store_spans
from app.integrations.trace_formats.span import Span, nanoseconds

CAPTURES = Path(__file__).parents[1] / "data" / "otlp"
CAPTURE_NAMES = ("langfuse-sdk", "openai-agents-openinference", "openai-openllmetry", "pydantic-ai")


def span(span_id="root", parent=None, *, trace="trace", start=None, ms=100, **fields):
    """A finished span that started an hour ago. With `ms=None` it is still running."""
    start_ns = nanoseconds(start or _hour_ago())
    end_ns = None if ms is None else start_ns + round(ms * 1e6)
    fields = {"name": span_id, "start_ns": start_ns, "end_ns": end_ns, **fields}
    return Span(trace, span_id, parent, **fields)


def new_project():
    """Its id. This and the following need the `database` fixture."""
    with transaction() as session:
        return add_local_project(session, None, f"traces-{uuid4().hex[:8]}").id


def store(project_id, *spans):
    with transaction() as session:
        return store_spans(session, project_id, spans)


def stored_trace(project_id, trace_id="trace"):
    with transaction() as session:
        return get_trace(session, project_id, trace_id)


def capture(name):
    """A capture's expected.json, and its requests' protobuf bodies."""
    expected = json.loads((CAPTURES / name / "expected.json").read_text())
    return expected, [(CAPTURES / name / it["file"]).read_bytes() for it in expected["requests"]]


def otlp_span(span_id=1, parent=None, *, trace=1, attributes=(), **fields):
    """A span in OTLP/JSON, with numbers for ids. It started an hour ago and took 100 ms."""
    times = span()
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{span_id:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"span {span_id}",
        "startTimeUnixNano": str(times.start_ns),
        "endTimeUnixNano": str(times.end_ns),
        "attributes": _pairs(dict(attributes)),
        **fields,
    }


def otlp_request(*spans, resource=None):
    resource = {"attributes": _pairs(resource or {"service.name": "shop"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def push(client, project, *spans, resource=None):
    """Posts OTLP/JSON spans to the project of that id or name, and returns the response."""
    headers = {"Content-Type": "application/json"}
    if project:
        headers["X-Ratchet-Project"] = str(project).encode()
    body = json.dumps(otlp_request(*spans, resource=resource))
    return client.post("/v1/traces", content=body, headers=headers)


@cache
def _hour_ago():
    """One time for the whole run, so that a span that is built twice is the same."""
    return clock.now() - timedelta(hours=1)


def _pairs(values):
    return [{"key": key, "value": any_value(value)} for key, value in values.items()]


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": _pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    slot = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return {slot[type(value)]: value}
