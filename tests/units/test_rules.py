import json

import pytest

from app.domain.issues.rules import RULES, thresholds_of
from app.domain.issues.runs import Run
from app.domain.secrets.masking import Masker
from app.domain.traces.models import Trace
from app.domain.traces.packing import pack
from app.domain.traces.summary import TraceSummary
from app.integrations.trace_formats.span import SpanKind, SpanStatus
from tests.support.traces import span

FAILED = {"status": SpanStatus.ERROR, "error": "the disk is full"}


def run_of(*spans):
    trace = Trace(trace_id="trace", **TraceSummary([pack(each) for each in spans]).columns([]))
    return Run(trace, spans, Masker())


def model(name="model", parent="root", **fields):
    return span(name, parent, kind=SpanKind.MODEL, **fields)


def tool(name, arguments='{"a": 1, "b": 2}', parent="root", **fields):
    return span(name, parent, kind=SpanKind.TOOL, tool="lookup", input=arguments, **fields)


def kinds_in(run, thresholds=None):
    return {kind for kind, rule in RULES.items() if rule.matches_in(run, thresholds or {})}


def reply(**message):
    return json.dumps([{"role": "assistant", **message}])


def conversation(**last):
    return json.dumps({"messages": [{"type": "human", "content": "Hi"}, {"type": "ai", **last}]})


CASES = {
    "a sound run": ([span(output="Hi"), model(finish_reason="stop"), tool("t")], set()),
    "a failed root": ([span(**FAILED)], {"failed_run"}),
    "an ok root above a model call that raised": (
        [span(status=SpanStatus.OK), model(**FAILED)],
        {"failed_run"},
    ),
    "a fallback to another model": ([span(), model(ms=10, **FAILED), model("other")], set()),
    "an error that the application answered for": ([span(output="Sorry"), model(**FAILED)], set()),
    "a failed call to a log server": ([span(), span("http", "root", **FAILED)], set()),
    "a failed scorer": ([span(), model(is_scorer=True, **FAILED)], set()),
    "a recovered tool error": ([span(), tool("t", ms=10, **FAILED), model()], {"tool_error"}),
    "a model error within a tool": (
        [span(), tool("t", **FAILED), model(parent="t", **FAILED)],
        {"tool_error"},
    ),
    "three identical calls, keys in any order": (
        [span(), tool("a"), tool("b", '{"b":2,"a":1}'), tool("c")],
        {"repeated_tool_call"},
    ),
    "a second call that learns nothing": (
        [span(), tool("a", output="x"), tool("b", output="x")],
        {"repeated_tool_call"},
    ),
    "a retry": ([span(), tool("a", **FAILED), tool("b", output="x")], {"tool_error"}),
    "calls without recorded arguments": ([span(), *(tool(name, None) for name in "abc")], set()),
    "one call recorded twice": (
        [span(), tool("a", output="x"), tool("b", parent="a", output="x")],
        set(),
    ),
    "a reply at the token limit": ([span(), model(finish_reason="MAX_TOKENS")], {"cut_off_output"}),
    "a blank answer": ([span(output='" "')], {"empty_output"}),
    "a last reply without content": ([span(), model(output=reply(content=None))], {"empty_output"}),
    "a last reply that calls a tool": (
        [span(), model(output=reply(content=None, tool_calls=[{"id": "1"}]))],
        set(),
    ),
    "a result without a message": ([span(output='{"message": null, "total": 3}')], set()),
    "a wrapped blank answer": ([span(output='{"output": ""}')], {"empty_output"}),
    "a function without a result": ([span(output='{"output": null}')], set()),
    "a typed result": ([span(output='{"type": "refund", "message": "", "sum": 5}')], set()),
    "a spoken reply": ([span(), model(output=reply(content=None, audio={"id": "a"}))], set()),
    "a conversation that ends in silence": (
        [span(output=conversation(content="", additional_kwargs={}, tool_calls=[]))],
        {"empty_output"},
    ),
    "a conversation that ends in an answer": ([span(output=conversation(content="Yes"))], set()),
    "a silent reply beside its bookkeeping": (
        [span(output=conversation(content="", additional_kwargs={"refusal": None}))],
        {"empty_output"},
    ),
    "arguments nested very deep": ([span(), tool("t", "[" * 1020 + "]" * 1020)], set()),
    "a search without results": ([span(output="[]")], set()),
    "a rate limit that was ridden out": (
        [
            span(),
            model(ms=1, status=SpanStatus.ERROR, error="Error code: 429 - Slow"),
            model("again"),
        ],
        {"rate_limit"},
    ),
    "order number 429": (
        [span(), tool("t", status=SpanStatus.ERROR, error="order 429 not found")],
        {"tool_error"},
    ),
    "a child alone": ([model()], {"missing_root"}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_rule_finds_its_fault_and_no_other(case):
    spans, expected = CASES[case]
    assert kinds_in(run_of(*spans)) == expected


def found_among(roots, low_scores=None):
    runs = [run_of(root) for root in roots]
    thresholds = thresholds_of([run.trace for run in runs], low_scores or {})
    return {n: kinds for n, run in enumerate(runs) if (kinds := kinds_in(run, thresholds))}


def test_an_outlier_needs_ten_runs_of_its_own_kind():
    usual = [span(name=f"chat {n}", ms=400 + 20 * n, total_tokens=500 + n) for n in range(9)]
    odd = span(name="chat 99", ms=9000, total_tokens=9000)
    assert found_among([odd, *usual]) == {0: {"latency_outlier", "token_outlier"}}
    assert found_among([odd, *usual[1:]]) == {}
    assert found_among([span(name="report", ms=9000), *usual, *usual]) == {}


def test_widely_spread_or_tiny_latencies_hold_no_outlier():
    assert found_among([span(ms=ms) for ms in (*range(100, 2000, 200), 3500)]) == {}
    assert found_among([span(ms=ms) for ms in (*[1] * 12, 20)]) == {}


def test_a_score_is_low_by_its_scale_and_its_name():
    def scored(key, *values):
        return [span(scores={key: value}) for value in values]

    assert found_among(scored("judge", 0, 0.5, 0.9)) == {0: {"low_score"}}
    assert found_among(scored("stars", 1, 4, 5, 5)) == {0: {"low_score"}}
    assert found_among(scored("thumbs", -1, -1, 1)) == {0: {"low_score"}, 1: {"low_score"}}
    assert found_among(scored("toxicity", 0, 0.1)) == {}
    assert found_among([span(metadata={"items": 0}), span(metadata={"items": 1})]) == {}
    assert found_among(scored("judge", 0.7, 0.9), {"judge": 0.8}) == {0: {"low_score"}}
    assert found_among(scored("judge", 0), {"judge": None}) == {}
