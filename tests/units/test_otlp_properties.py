"""What holds for any OTLP request, in either encoding and as a file."""

import json
from contextlib import suppress

from google.protobuf.json_format import MessageToDict, ParseDict
from hypothesis import given, settings, strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from app.core.errors import InvalidInput
from app.domain.traces.packing import Rejected, pack
from app.integrations.trace_formats.otlp_json import parse_json, read_json
from app.integrations.trace_formats.otlp_protobuf import read_protobuf
from tests.support.damage import damaged, misshapen
from tests.support.trace_files import read
from tests.support.traces import otlp_request, otlp_span

texts = st.text(max_size=8)
values = st.recursive(
    texts | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e308, 1e308),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)
# By span id. No convention knows these names, so each stays an attribute.
attribute_sets = st.dictionaries(
    st.integers(1, 2**64 - 1),
    st.dictionaries(texts.map("own.".__add__), values, max_size=3),
    min_size=1,
    max_size=4,
)
EVENT = {"name": "exception", "timeUnixNano": "1", "attributes": []}
RICH = otlp_request(
    otlp_span(
        attributes={"input.value": "Hi", "gen_ai.usage.input_tokens": 3, "own": [{"a": 0.5}]},
        status={"code": 2, "message": "boom"},
        events=[
            EVENT | {"attributes": otlp_span(attributes={"exception.type": "E"})["attributes"]}
        ],
        links=[{"traceId": "ab" * 16, "spanId": "cd" * 8}],
    ),
    otlp_span(2, 1, name="neighbour"),
)
RICH["resourceSpans"][0]["scopeSpans"][0]["scope"] = {"name": "library"}


def as_protobuf(request):
    """Protobuf's parser would read the hexadecimal ids as base64."""
    message = ParseDict(request, ExportTraceServiceRequest())
    written = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
    for span, given_span in zip(
        message.resource_spans[0].scope_spans[0].spans, written, strict=True
    ):
        span.trace_id, span.span_id, span.parent_span_id = (
            bytes.fromhex(given_span[key]) for key in ("traceId", "spanId", "parentSpanId")
        )
    return message


def from_json(body):
    return read_json(parse_json(body)).spans


def survives(reader, body):
    with suppress(InvalidInput):
        for span in reader(body):
            with suppress(Rejected):
                pack(span)


@settings(max_examples=30)
@given(attribute_sets, st.randoms())
def test_every_encoding_keeps_every_span_in_any_order(attributes, chance):
    spans = [otlp_span(number, attributes=each) for number, each in attributes.items()]
    expected = {span.span_id: span for span in from_json(json.dumps(otlp_request(*spans)).encode())}
    assert repr([span.attributes for span in expected.values()]) == repr([*attributes.values()])
    request = otlp_request(*chance.sample(spans, len(spans)))
    message = as_protobuf(request)
    for found in (
        read_protobuf(message.SerializeToString()).spans,
        from_json(json.dumps(MessageToDict(message)).encode()),
        read(message.SerializeToString())[0],
        read(json.dumps(request, indent=1))[0],
    ):
        assert {span.span_id: span for span in found} == expected


@settings(max_examples=150)
@given(st.binary() | damaged(as_protobuf(RICH).SerializeToString()))
def test_any_bytes_as_protobuf_are_read_or_refused(body):
    survives(lambda body: read_protobuf(body).spans, body)
    survives(lambda body: read(body)[0], body)


@settings(max_examples=150)
@given(damaged(json.dumps(RICH).encode()) | misshapen(RICH).map(json.dumps).map(str.encode))
def test_any_bytes_as_json_are_read_or_refused(body):
    survives(from_json, body)
    survives(lambda body: read(body)[0], body)


@given(misshapen(RICH["resourceSpans"][0]["scopeSpans"][0]["spans"][0]))
def test_a_bad_span_never_costs_its_neighbour(span):
    body = json.dumps(otlp_request(span, otlp_span(2, name="neighbour"))).encode()
    batch = read_json(parse_json(body))
    assert (batch.spans[-1].name, len(batch.spans) + batch.rejected.total()) == ("neighbour", 2)
