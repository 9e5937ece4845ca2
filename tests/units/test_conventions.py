import pytest
from hypothesis import given, strategies as st

from app.domain.traces.packing import pack
from app.domain.traces.summary import TraceSummary
from app.integrations.trace_formats.conventions import apply_conventions
from app.integrations.trace_formats.otlp_json import read_json
from app.integrations.trace_formats.otlp_protobuf import read_protobuf
from app.integrations.trace_formats.span import SpanEvent, SpanKind, SpanStatus
from tests.support.traces import CAPTURE_NAMES, capture, otlp_request, otlp_span, span


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_every_instrumentation_gives_the_same_fields(name):
    spans = read_protobuf(capture(name)[1][0]).spans
    call = next(it for it in spans if it.kind is SpanKind.MODEL)
    assert call.model.startswith("gpt-4o-mini")
    assert "opening hours" in call.input
    assert "9 to 5" in call.output
    assert (call.input_tokens, call.tokens) == (34, 34 + call.output_tokens)
    assert call.session_id
    failed = next(it for it in spans if it.kind is SpanKind.TOOL and it.status is SpanStatus.ERROR)
    assert failed.tool == "lookup_order"
    assert "Z999" in failed.input
    assert failed.error


@pytest.mark.parametrize(
    ("attributes", "field", "value"),
    [
        ({"gen_ai.usage.prompt_tokens": 5, "gen_ai.usage.input_tokens": 5}, "tokens", 5),
        ({"gen_ai.usage.input_tokens": "many", "llm.token_count.prompt": "7"}, "tokens", 7),
        ({"gen_ai.usage.input_tokens": True}, "tokens", None),
        ({"langfuse.observation.cost_details": '{"input": 1, "output": 2}'}, "cost_usd", 3),
        ({"langfuse.observation.cost_details": '{"input": 1, "total": 1}'}, "cost_usd", 1),
        ({"langfuse.observation.level": "ERROR"}, "status", "error"),
        ({"langfuse.version": "prompt-7"}, "release", None),
        ({"langfuse.observation.metadata.release": "1.10"}, "release", "1.10"),
        ({"langfuse.observation.metadata.q": '"0.9"'}, "metadata", {"q": "0.9"}),
        ({"metadata": '{"env": "staging"}'}, "environment", "staging"),
        ({"gen_ai.response.finish_reasons": ["length"]}, "finish_reason", "length"),
        (
            {"llm.model_name": "m", "output.value": '{"finish_reason": "length"}'},
            "finish_reason",
            "length",
        ),
        (
            {"gen_ai.prompt.10.content": "b", "gen_ai.prompt.2.content": "a"},
            "input",
            [{"content": "a"}, {"content": "b"}],
        ),
        ({"gen_ai.evaluation.name": "q", "gen_ai.evaluation.score.value": 1}, "scores", {"q": 1}),
        ({"ratchet.score.q": "1"}, "scores", {}),
    ],
)
def test_an_attribute_fills_its_field(attributes, field, value):
    assert getattr(apply_conventions(span(attributes=attributes)), field) == value


def test_old_events_give_the_messages():
    events = [
        SpanEvent("gen_ai.user.message", attributes={"content": "Hi"}),
        SpanEvent("gen_ai.choice", attributes={"finish_reason": "stop"}),
    ]
    read = apply_conventions(span(events=events))
    assert (read.input, read.finish_reason) == ([{"role": "user", "content": "Hi"}], "stop")


def test_json_ids_may_be_upper_case_and_times_keep_their_nanoseconds():
    start = 1798175758001444097
    written = otlp_span(traceId="AB" * 16, startTimeUnixNano=start, endTimeUnixNano=str(start + 1))
    [read] = read_json(otlp_request(written | {"fromTheFuture": 1})).spans
    assert (read.trace_id, read.start_ns, read.latency_ms) == ("ab" * 16, start, 1e-6)


KEYS = st.sampled_from(
    [
        "metadata",
        "metadata.env",
        "input.value",
        "gen_ai.prompt.0.role",
        "session.id",
        "operation.cost",
        "error.type",
        "openinference.span.kind",
        "llm.token_count.total",
        "langfuse.observation.usage_details",
        "reward",
        "langfuse.observation.cost_details",
        "langfuse.observation.metadata.q",
        "langfuse.internal.as_root",
        "ratchet.score.q",
        "gen_ai.evaluation.name",
        "gen_ai.response.finish_reasons",
        "total",
        "input",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)


@given(st.dictionaries(KEYS, VALUES))
def test_any_value_under_a_known_name_still_gives_a_trace(attributes):
    packed = pack(apply_conventions(span(attributes=attributes, status=SpanStatus.ERROR)))
    assert TraceSummary([packed]).columns(())["complete"]
    assert pack(packed.span).fingerprint == packed.fingerprint
