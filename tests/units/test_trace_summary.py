import pytest
from hypothesis import given, strategies as st

from app.domain.traces.packing import pack
from app.domain.traces.summary import TraceSummary
from app.integrations.trace_formats.span import Score, SpanKind, SpanStatus
from tests.support.traces import span


def summary(*spans, scores=()):
    return TraceSummary([pack(it) for it in spans]).columns(scores)


def call(span_id, parent="root", **fields):
    return span(span_id, parent, kind=SpanKind.MODEL, **fields)


@pytest.mark.parametrize(
    ("spans", "cost", "model_cost"),
    [
        ([span(), call("a")], None, None),
        ([span(), call("a", cost_usd=1), call("b", cost_usd=2)], None, 3),
        ([span(cost_usd=4), call("a", cost_usd=1), call("b", cost_usd=2)], 4, 3),
        ([span(cost_usd=0), call("a", cost_usd=1)], None, 1),
        ([span(cost_usd=0), call("a", cost_usd=0)], 0, 0),
        ([call("root", None, cost_usd=2)], 2, 2),
        ([span(cost_usd=0, trace_cost_usd=3), call("a", cost_usd=1), call("b", cost_usd=2)], 3, 3),
        (
            [span(trace_cost_usd=2), span("a", "root", cost_usd=1), call("b", "a", cost_usd=1)],
            None,
            1,
        ),
        ([span(trace_cost_usd=0), call("a")], None, None),
        ([span(), call("failed", cost_usd=0), call("unpriced")], None, None),
        ([span(cost_usd=3), call("a", "missing", cost_usd=1)], 3, 1),
        ([span(), call("a", cost_usd=1), call("judge", is_scorer=True, cost_usd=5)], None, 1),
        (
            [span(), span("judge", "root", is_scorer=True), call("a", "judge", cost_usd=5)],
            None,
            None,
        ),
        ([span(cost_usd=-1), call("a", cost_usd=float("nan"))], None, None),
    ],
)
def test_cost_is_the_roots_and_model_cost_the_innermost(spans, cost, model_cost):
    columns = summary(*spans)
    assert (columns["cost_usd"], columns["model_cost_usd"]) == (cost, model_cost)


@pytest.mark.parametrize(
    ("spans", "tokens"),
    [
        ([span(), call("a")], None),
        ([span(total_tokens=30), call("a", total_tokens=10), call("b", total_tokens=20)], 30),
        ([span(total_tokens=0), call("a", input_tokens=4, output_tokens=6)], 10),
        ([span(total_tokens=30), call("a", "missing", total_tokens=10)], 30),
        ([span(total_tokens=30), call("a", "a", total_tokens=10)], 30),
        ([span(total_tokens=30), call("a", "b", total_tokens=10), span("b", "a")], 30),
        ([span(), span("a", "root", total_tokens=9), call("b", "a", total_tokens=9)], 9),
        ([span(trace_tokens=50), call("a")], 50),
        ([span(trace_tokens=20, total_tokens=10), call("a", total_tokens=10)], 10),
    ],
)
def test_the_tokens_of_parent_and_child_are_never_added(spans, tokens):
    assert summary(*spans)["tokens"] == tokens


@pytest.mark.parametrize(
    ("spans", "root", "complete"),
    [
        ([span("a", "missing")], None, False),
        ([span("a"), span("b")], None, False),
        ([span("a", "upstream", is_root=True), span("b", "a")], "a", True),
        ([span("http"), span("a", "http", is_root=True), span("b", "a", is_root=True)], "a", True),
        ([span("a", is_root=True), span("b")], "a", False),
        ([span("a"), span("b", "a", ms=None)], "a", False),
        ([span("a"), span("b", "c"), span("c", "b")], "a", False),
        ([span("a", "a")], None, False),
    ],
)
def test_the_root_and_completeness_follow_from_the_tree(spans, root, complete):
    columns = summary(*spans)
    assert (columns["root_span_id"], columns["complete"]) == (root, complete)
    assert (columns["status"], columns["latency_ms"]) == (("unset", 100) if root else (None, None))


def test_a_failed_longer_child_changes_neither_status_nor_latency():
    tool = span("a", "root", ms=900, kind=SpanKind.TOOL, status=SpanStatus.ERROR)
    columns = summary(span(status=SpanStatus.OK), tool)
    assert (columns["status"], columns["latency_ms"], columns["tool_errors"]) == ("ok", 100, 1)


def test_an_end_before_the_start_leaves_the_latency_unknown():
    assert summary(span(ms=-5))["latency_ms"] is None


def test_a_chain_of_many_spans_needs_no_recursion():
    chain = [span(str(n + 1), str(n), total_tokens=1) for n in range(3000)]
    columns = summary(span("0"), *chain)
    assert (columns["complete"], columns["tokens"]) == (True, 1)


def test_only_numbers_are_scores_and_the_most_direct_one_counts():
    metadata = {"zero": 0, "text": "0.9", "flag": True, "user_id": 7, "helpful": 0.1}
    spans = [
        span(metadata=metadata, attributes={"app.reward": 2, "http.status_code": 200}),
        span("a", "root", scores={"step": 1.0, "nan": float("nan")}, metadata={"retries": 3}),
        span("b", "root", scores={"step": 0.0}),
    ]
    apart = [Score("trace", "helpful", 0.75), Score("trace", "helpful", 0.0, span_id="a")]
    wanted = {"zero": 0, "app.reward": 2, "step": 0.5, "helpful": 0.75}
    assert summary(*spans, scores=apart)["scores"] == wanted


def test_the_digest_changes_with_any_of_the_evidence():
    versions = [
        summary(span()),
        summary(span(output="other")),
        summary(span(attributes={"a": 1})),
        summary(span(), span("a", "root")),
        summary(span(), scores=[Score("trace", "helpful", 1.0)]),
    ]
    assert len({version["digest"] for version in versions}) == len(versions)


IDS = st.sampled_from("abcdef")
ANY_SPANS = st.builds(
    span,
    IDS,
    st.none() | IDS,
    is_root=st.booleans(),
    cost_usd=st.none() | st.floats(0, 1),
    total_tokens=st.none() | st.integers(0, 9),
    environment=st.none() | IDS,
)


@given(st.lists(ANY_SPANS, min_size=1, unique_by=lambda it: it.span_id), st.randoms())
def test_any_shape_has_one_summary_whatever_the_order(spans, chance):
    columns = summary(*spans)
    assert summary(*chance.sample(spans, len(spans))) == columns
    tokens = [it.total_tokens or 0 for it in spans]
    assert max(tokens) <= (columns["tokens"] or 0) <= sum(tokens)
