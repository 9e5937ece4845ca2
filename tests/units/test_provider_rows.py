"""The rows are written from each provider's documented shapes."""

import json

import pytest

from app.domain.traces.packing import pack
from app.domain.traces.summary import TraceSummary
from app.integrations.trace_formats import (
    read_braintrust,
    read_langfuse,
    read_langsmith,
    read_phoenix,
)
from app.integrations.trace_formats.row import convert


def at(seconds, zone="Z"):
    return f"2026-03-04T10:00:{seconds:06.3f}{zone}"


def summary(reader, *rows):
    converted = convert(rows, reader)
    assert not converted.reasons
    scores = [score for score in converted.scores if type(score.value) in (int, float)]
    return TraceSummary([pack(span) for span in converted.spans]).columns(scores)


def check(trace, **expected):
    assert {name: trace[name] for name in expected} == expected


def observation(name, parent, start, end, cost=0, **fields):
    return {
        "id": name,
        "traceId": "t",
        "parentObservationId": parent,
        "name": name,
        "type": "GENERATION" if cost else "SPAN",
        "startTime": at(start),
        "endTime": end and at(end),
        "level": "DEFAULT",
        "environment": "default",
        "totalCost": cost,
        "costDetails": {"total": cost} if cost else {},
        **fields,
    }


TRACE = {"id": "t", "name": "tutor", "timestamp": at(0), "bookmarked": False, "release": "1.4"}


def test_a_langfuse_root_may_have_a_parent_and_its_zero_is_no_cost():
    trace = summary(
        read_langfuse,
        observation("root", "elsewhere", 0, 2, isRootObservation=True, level="ERROR", sessionId=""),
        observation("call", "root", 0, 1, 0.25, usageDetails={"input": 10, "output": 5}),
        {"name": "q", "dataType": "NUMERIC", "value": 0, "subject": {"kind": "trace", "id": "t"}},
        {"name": "liked", "dataType": "BOOLEAN", "value": 1, "traceId": "t"},
    )
    check(trace, latency_ms=2000, status="error", cost_usd=None, model_cost_usd=0.25, tokens=15)
    check(trace, scores={"q": 0}, session_id=None, complete=True)


@pytest.mark.parametrize(("root_cost", "cost"), [(0, 0.75), (0.5, 0.5)])
def test_a_langfuse_total_counts_only_when_no_priced_span_lies_below_another(root_cost, cost):
    steps = [
        observation("root", None, 0, 2, root_cost, latency=2000),
        observation("one", "root", 0, 1, 0.25),
        observation("two", "root", 1, 2, 0.5),
    ]
    trace = summary(read_langfuse, {**TRACE, "totalCost": root_cost + 0.75, "observations": steps})
    check(trace, latency_ms=2000, cost_usd=cost, model_cost_usd=0.75, release="1.4")


def test_a_langfuse_download_that_lists_observations_twice_gives_each_once():
    resource = {"service.name": "shop", "deployment.environment": "staging"}
    steps = [observation("root", None, 0, 2, metadata=json.dumps({"resourceAttributes": resource}))]
    trace = summary(
        read_langfuse, {"trace": {**TRACE, "observations": steps}, "observations": steps}
    )
    check(trace, span_count=1, service="shop", environment="staging")


def test_an_old_langfuse_trace_is_the_root_of_its_parentless_steps():
    steps = [
        observation("first", None, 0, 1),
        observation("second", None, 5, 7),
        observation("call", "second", 6, None, 0.5, output="done"),
    ]
    trace = summary(read_langfuse, {"trace": {**TRACE, "latency": 7}, "observations": steps})
    check(trace, name="tutor", latency_ms=7000, complete=True, cost_usd=None, model_cost_usd=0.5)


def test_a_langfuse_trace_without_metrics_has_unknown_figures():
    trace = summary(
        read_langfuse, {**TRACE, "latency": -1, "totalCost": -1, "observations": ["id"]}
    )
    check(trace, latency_ms=None, cost_usd=None, span_count=1)


def test_a_langfuse_table_row_has_a_column_for_each_score():
    row = observation("root", None, 0, 1, usageDetails={"total": "12"}, tags=["a"])
    row |= {"startTime": "2026-03-04 10:00:00.000", "endTime": None, "latencyMs": 1500}
    trace = summary(read_langfuse, row | {"helpful": [1, 0], "tone": ["warm"], "unused": None})
    check(trace, latency_ms=1500, tokens=12, scores={"helpful": 0.5})
    assert trace["started_at"].isoformat() == "2026-03-04T10:00:00+00:00"


def run(name, **fields):
    times = {"start_time": at(0, ""), "end_time": at(3, "")}
    return {"id": name, "trace_id": "root", "name": name, "run_type": "chain", **times, **fields}


def test_a_langsmith_root_is_a_roll_up_and_its_session_is_no_conversation():
    metadata = {"revision_id": "41bbd11-dirty", "thread_id": "chat"}
    feedback = {"correct": {"n": 2, "avg": 0.5}, "tone": {"n": 1, "avg": None}}
    root = run("root", status="success", total_cost="0.30", total_tokens=30, session_id="project")
    trace = summary(
        read_langsmith,
        root | {"extra": {"metadata": metadata}, "feedback_stats": feedback},
        run("call", parent_run_id="root", run_type="llm", total_cost=0.3, total_tokens=30),
    )
    check(trace, latency_ms=3000, status="ok", cost_usd=0.3, model_cost_usd=0.3, tokens=30)
    check(trace, session_id="chat", revision="41bbd11-dirty", scores={"correct": 0.5})


def test_langsmith_totals_come_beside_the_root_in_the_current_api():
    trace = summary(
        read_langsmith,
        {
            "root_run": run("root", status="ERROR", error="Boom"),
            "trace_aggregates": {"total_cost": 0.5},
        },
        run("step", parent_run_ids=["root"]),
        run("call", parent_run_ids=["root", "step"], run_type="LLM", total_cost=0.5),
    )
    check(trace, status="error", cost_usd=0.5, cost_basis="provider_total", complete=True)


def test_a_langsmith_cli_export_without_status_has_an_unknown_one():
    row = run("root", costs={"total_cost": 0.1}, token_usage={"total_tokens": 7})
    row["run_id"] = row.pop("id")
    trace = summary(read_langsmith, row | {"custom_metadata": {"environment": "staging"}})
    check(trace, status="unset", cost_usd=0.1, tokens=7, environment="staging")


def test_a_pending_langsmith_run_is_still_running():
    check(summary(read_langsmith, run("root", end_time=None, status="PENDING")), running=True)


def test_a_phoenix_span_reads_alike_from_the_api_and_from_a_dataframe():
    shared = {"name": "chat", "span_kind": "LLM", "parent_id": None, "status_code": "OK"}
    from_api = shared | {
        "id": "U3Bhbjox",
        "context": {"trace_id": "t", "span_id": "s"},
        "start_time": at(0, "+00:00"),
        "end_time": at(1.5, "+00:00"),
        "attributes": {"llm.token_count.total": 9, "metadata.environment": "staging"},
    }
    from_frame = shared | {
        "context.trace_id": "t",
        "context.span_id": "s",
        "start_time": 1772618400000,
        "end_time": 1772618401500,
        "attributes.llm.token_count.total": 9.0,
        "attributes.metadata": {"environment": "staging"},
    }
    annotation = {"name": "q", "annotator_kind": "CODE", "result": {"score": 0.0}, "trace_id": "t"}
    for row in (from_api, from_frame):
        trace = summary(read_phoenix, row, annotation)
        check(trace, root_span_id="s", latency_ms=1500, status="ok", tokens=9, scores={"q": 0})
        check(trace, environment="staging", cost_usd=None)


def logged(name, parent, metrics=None, **about):
    return {
        "id": f"row-{name}",
        "span_id": name,
        "root_span_id": "t",
        "span_parents": parent and [parent],
        "span_attributes": {"name": name, **about},
        "metrics": {"start": 1772618400.1, "end": 1772618401.35, **(metrics or {})},
        "_xact_id": "1000196022104685824",
    }


def test_braintrust_scoring_work_is_not_the_agents():
    trace = summary(
        read_braintrust,
        logged("root", None) | {"error": {"code": 500}},
        logged("call", "root", {"estimated_cost": 0.25, "tokens": 8}, type="llm"),
        logged("judge", "root", purpose="scorer") | {"scores": {"fluent": 0.5, "skipped": None}},
        logged("judge-call", "judge", {"estimated_cost": 4, "tokens": 900}, type="llm"),
    )
    check(trace, latency_ms=1250, status="error", cost_usd=None, model_cost_usd=0.25, tokens=8)
    check(trace, root_span_id="root", scores={"fluent": 0.5})


def test_a_trace_is_not_made_its_own_root_because_its_observations_are_bad():
    converted = convert(
        [{**TRACE, "observations": [{"id": "a", "startTime": "?!"}]}], read_langfuse
    )
    assert (converted.spans, converted.reasons.total()) == ([], 1)


def test_a_bad_row_costs_only_itself():
    rows = [observation("a", None, 0, 1, startTime="soon"), 7, observation("b", None, 0, 1)]
    converted = convert([{"observations": rows, "scores": []}], read_langfuse)
    assert [span.span_id for span in converted.spans] == ["b"]
    assert converted.reasons == {
        "its `startTime` is not a date and time": 1,
        "it is not a JSON object": 1,
    }
