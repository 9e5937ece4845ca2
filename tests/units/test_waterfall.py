"""The order of a trace's steps, their bars, and their texts."""

import json

import pytest

from app.domain.traces.tree import nested_spans
from app.interfaces.web.charts.waterfall import Bar, waterfall
from app.interfaces.web.span_texts import Passage, passages
from tests.support.traces import span


def step(offset, latency, running=False, depth=0):
    return {
        "offset_ms": offset,
        "depth": depth,
        "span": {"latency_ms": latency, "running": running},
    }


def test_each_span_is_placed_once_whatever_its_parent():
    spans = [
        span("b", "root", ms=5),
        span("a", "root", ms=50),
        span("below a", "a", ms=1),
        span("root"),
        span("lost", "missing", ms=9),
        span("x", "y", ms=3),
        span("y", "x", ms=2),
    ]
    assert [(each.span.span_id, each.depth, each.is_orphan) for each in nested_spans(spans)] == [
        ("root", 0, False),
        ("a", 1, False),
        ("below a", 2, False),
        ("b", 1, False),
        ("lost", 0, True),
        ("x", 0, True),
        ("y", 1, False),
    ]


def test_a_chain_may_be_deeper_than_the_stack():
    chain = [span(str(number), str(number - 1)) for number in range(3000)]
    assert nested_spans(chain)[-1].depth == 2999


def test_bars_span_the_time_of_their_page_and_mark_what_is_unknown():
    steps = [step(100, 200), step(150, 50), step(200, None, True), step(None, 20), step(None, None)]
    chart = waterfall([*steps, step(300, 0, depth=40)])
    assert (chart.from_ms, chart.to_ms, chart.indents[-1]) == (100, 300, 10)
    assert chart.bars == [
        Bar(0, 100, False),
        Bar(25, 25, False),
        Bar(50, 50, True),
        Bar(0, 10, True),
        None,
        Bar(99.4, 0.6, False),
    ]


def test_steps_without_times_have_no_axis():
    assert waterfall([step(None, None)]).to_ms is None
    assert waterfall([]).bars == []


def test_a_conversation_is_shown_by_turns_and_loses_nothing():
    turns = [
        {"role": "user", "parts": [{"type": "text", "content": "Hi"}]},
        {"role": "assistant", "content": None, "tool_calls": [1]},
    ]
    asked, answered = passages(json.dumps({"messages": turns}))
    assert (asked, json.loads(answered.text)) == (Passage("user", "Hi"), {"tool_calls": [1]})


@pytest.mark.parametrize("text", ["plain", "{broken", "[" * 5000], ids=len)
def test_other_text_stays_as_it_is(text):
    assert passages(text) == [Passage(None, text)]
