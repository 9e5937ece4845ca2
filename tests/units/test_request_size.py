import json

import pytest
from hypothesis import given, strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from app.core import nesting
from app.core.errors import TooLarge
from app.integrations.trace_formats import otlp as otlp_limits
from app.integrations.trace_formats.otlp_json import read_json
from app.integrations.trace_formats.otlp_protobuf import read_protobuf
from tests.support.trace_files import OTLP_SPAN, otlp, protobuf


@pytest.fixture(autouse=True, scope="module")
def low_limits():
    with pytest.MonkeyPatch.context() as patch:
        for name, limit in (("MOST_RECORDS", 10), ("MOST_PARTS", 50), ("_FEW_PARTS", 5)):
            patch.setattr(otlp_limits, name, limit)
        patch.setattr(nesting, "_CHUNK", 7)
        yield


def with_many(part, count):
    request = ExportTraceServiceRequest.FromString(protobuf())
    spans = request.resource_spans[0].scope_spans[0].spans
    lists = {
        "spans": spans,
        "events": spans[0].events,
        "attributes": spans[0].attributes,
        "items": spans[0].attributes.add(key="list").value.array_value.values,
        "resource": request.resource_spans[0].resource.attributes,
    }
    for _ in range(count):
        lists[part].add()
    return request.SerializeToString()


@pytest.mark.parametrize("part", ["spans", "events", "attributes", "items", "resource"])
def test_protobuf_of_too_many_parts_is_refused(part):
    assert len(read_protobuf(with_many(part, 9)).spans) == 1
    with pytest.raises(TooLarge):
        read_protobuf(with_many(part, 20 if part in ("spans", "events") else 60))


@given(st.integers(0, 80), st.binary(max_size=12))
def test_damaged_protobuf_is_left_to_the_parser(length, damage):
    otlp_limits.check_protobuf(protobuf()[:length] + damage)


@pytest.mark.parametrize("spans", [[OTLP_SPAN] * 11, [OTLP_SPAN | {"events": [{}] * 10}]])
def test_json_of_too_many_spans_or_events_is_refused(spans):
    with pytest.raises(TooLarge):
        read_json(otlp(*spans))


@given(st.lists(st.text('\\",[{a', max_size=20), min_size=1, max_size=8))
def test_json_values_are_counted_whatever_their_text(texts):
    body = json.dumps(texts).encode()
    nesting.check_breadth(body, len(texts))
    with pytest.raises(TooLarge):
        nesting.check_breadth(body, len(texts) - 1)
