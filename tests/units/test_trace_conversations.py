"""Traces of each instrumentation, read as conversations."""

import json
import os
import re
from collections import defaultdict
from io import BytesIO

import pytest
from hypothesis import given, settings, strategies as st

from app.conversations import Role
from app.domain.issues.rules import RULES
from app.domain.issues.runs import Run
from app.domain.issues.trace_records import TraceRecords
from app.domain.secrets.masking import Masker
from app.domain.traces import Trace, read_conversation, request_kinds
from app.domain.traces.packing import pack
from app.domain.traces.summary import TraceSummary
from app.domain.traces.tree import in_order
from app.integrations.file_parsing import InputFile
from app.integrations.trace_formats import (
    ImportHints,
    ImportReport,
    answered,
    read_messages,
    read_trace_file,
    with_events,
)
from tests.support.traces import CAPTURE_NAMES, CAPTURES, otlp_request, otlp_span

SDKS = CAPTURES.parent / "sdks"
CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"id": 7}'}}


def runs_in(content, report=None):
    traces = defaultdict(list)
    file = InputFile("traces", lambda: BytesIO(content))
    for batch in read_trace_file(file, ImportHints(), report or ImportReport()):
        for span in batch.spans:
            traces[span.trace_id].append(pack(span))
    runs = [
        Run(
            Trace(trace_id=trace_id, **TraceSummary(packed).columns([])),
            sorted((each.span for each in packed), key=in_order),
            Masker(),
        )
        for trace_id, packed in traces.items()
    ]
    return sorted(runs, key=lambda run: run.spans[0].start_ns or 0)


def run_of(*spans):
    (run,) = runs_in(json.dumps(otlp_request(*spans)).encode())
    return run


def rows(*written, report=None):
    return runs_in("\n".join(map(json.dumps, written)).encode(), report)


def found_in(run):
    return {kind for kind, rule in RULES.items() if rule.matches_in(run, {})}


@pytest.mark.parametrize("name", ["vercel-ai-6.jsonl", "vercel-ai-7.jsonl", "litellm.pb"])
def test_captures_of_real_sdks(name):
    runs = runs_in((SDKS / name).read_bytes())
    parcels = [run for run in runs if run.conversation.user_turns == ["Where is P9, or P1?"]]
    assert len(parcels) == 2
    for run in parcels:
        talk = run.conversation
        failed, found = talk.tool_calls
        assert (failed.arguments, found.arguments) == ({"id": "P9"}, {"id": "P1"})
        assert "no parcel P9" in failed.result
        assert json.loads(found.result) == {"city": "Leeds"}
        assert talk.answer == "P1 is in Leeds."
        assert talk.steps[0].request.messages[0].text == "You track parcels."
        assert talk.steps[0].request.tools[0].parameters["properties"] == {"id": {"type": "string"}}
        assert [call.name for call in talk.steps[0].reply.message.tool_calls] == ["find_parcel"]
        assert run.trace.tokens == 360
        assert found_in(run) == ({"tool_error"} if "vercel" in name else set())
    (essay,) = [run for run in runs if run.conversation.user_turns == ["Write an essay."]]
    assert found_in(essay) == {"cut_off_output"}
    setting = "recordInputs" if "vercel" in name else "turn_off_message_logging"
    assert setting in runs[-1].conversation.missing_content


@pytest.mark.parametrize("name", ["genai-events", "genai-details"])
def test_captures_of_messages_as_logs(name):
    (run,) = runs_in((SDKS / f"{name}-traces.pb").read_bytes())
    assert "CAPTURE_MESSAGE_CONTENT" in run.conversation.missing_content
    (batch,) = read_trace_file(
        InputFile.at(SDKS / f"{name}-logs.pb", name), ImportHints(), ImportReport()
    )
    talk = read_conversation(
        [
            pack(
                with_events(span, [it.event for it in batch.logs if it.span_id == span.span_id])
            ).span
            for span in run.spans
        ]
    )
    assert (talk.user_turns, talk.answer) == (["Where is P9, or P1?"], "P1 is in Leeds.")
    assert [call.result for call in talk.tool_calls] == ["no parcel P9", '{"city":"Leeds"}']


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_four_instrumentations_give_one_conversation(name):
    runs = runs_in((CAPTURES / name / "001.pb").read_bytes())
    talk = max(runs, key=lambda run: len(run.spans)).conversation
    assert [each.role for each in talk.messages] == ["system", "user", *["assistant"] * 3]
    assert [(call.arguments["order_id"], call.is_error) for call in talk.tool_calls] == [
        ("Z999", True),
        ("A100", False),
    ]
    assert talk.answer == "Your order has shipped."


def test_vercel_gives_the_session_the_agent_and_the_failed_tool():
    (run,) = runs_in((SDKS / "vercel-failed-tool.json").read_bytes())
    assert (run.trace.session_id, run.trace.tool_errors) == ("chat-7", 1)
    assert run.conversation.input == "Where is parcel 12?"
    assert run.conversation.answer == "I could not look it up."
    (run,) = runs_in((SDKS / "vercel-sdk-6-capture.json").read_bytes())
    assert (run.trace.agents, run.trace.release, run.trace.tokens) == (["support"], "1.2", 220)
    assert found_in(run) == {"tool_error"}


def test_mastra_and_a_finish_reason_as_json_text():
    root = {
        "mastra.span.type": "agent_run",
        "gen_ai.agent.id": "weather",
        "mastra.agent_run.input": '[{"role": "user", "content": "Rain?"}]',
        "mastra.agent_run.output": '{"text": "It may", "files": []}',
    }
    chat = {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": '["length"]'}
    run = run_of(otlp_span(attributes=root), otlp_span(2, 1, attributes=chat))
    assert (run.conversation.input, run.conversation.answer) == ("Rain?", "It may")
    assert (run.trace.agents, found_in(run)) == (["weather"], {"cut_off_output"})


def test_litellm_cost():
    (run,) = runs_in((SDKS / "litellm-cost.json").read_bytes())
    assert run.trace.cost_usd == 0.004


@pytest.mark.parametrize(
    ("attributes", "tokens"),
    [
        ({"input": 10, "input_cached_tokens": 90, "output": 5, "output_reasoning_tokens": 20}, 125),
        ({"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 25}, 125),
        ({"input": 100, "input_cache_read": 90, "output": 25, "total": 125}, 125),
        ({"gen_ai.usage.input_tokens": 10, "gen_ai.usage.cache_read_input_tokens": 90}, 100),
        ({"gen_ai.usage.input_tokens": 100, "gen_ai.usage.cache_read.input_tokens": 90}, 100),
        ({"gen_ai.usage.output_tokens": 5, "gen_ai.usage.reasoning_tokens": 20}, 25),
    ],
)
def test_usage_in_buckets_counts_once(attributes, tokens):
    if "." not in next(iter(attributes)):
        attributes = {"langfuse.observation.usage_details": json.dumps(attributes)}
    assert run_of(otlp_span(attributes=attributes)).trace.tokens == tokens


def test_a_responses_payload_gives_its_reply_and_not_its_envelope():
    text = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "Hi"}],
    }
    call = {"type": "function_call", "call_id": "c", "name": "find", "arguments": '{"id": 7}'}
    body = {"object": "response", "instructions": "Be brief.", "output": [text, call]}
    body["incomplete_details"] = {"reason": "max_output_tokens"}
    attributes = {"llm.model_name": "m", "input.value": "Hello", "output.value": json.dumps(body)}
    run = run_of(otlp_span(attributes=attributes))
    (step,) = run.conversation.steps
    assert [each.text for each in step.request.messages] == ["Be brief.", "Hello"]
    assert (step.reply.message.text, step.reply.message.tool_calls[0].arguments) == (
        "Hi",
        {"id": 7},
    )
    assert found_in(run) == {"cut_off_output"}
    assert answered(json.dumps(body)) == "Hi"
    assert answered(json.dumps(body | {"output": []})) == ""


@pytest.mark.parametrize(
    "payload",
    [
        {"choices": [{"message": {"role": "assistant", "tool_calls": [CALL]}}]},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "name": "find", "input": {"id": 7}}],
        },
        {
            "candidates": [
                {
                    "content": {
                        "role": "model",
                        "parts": [{"function_call": {"name": "find", "args": {"id": 7}}}],
                    }
                }
            ]
        },
        {
            "output": {
                "message": {
                    "role": "assistant",
                    "content": [{"toolUse": {"name": "find", "input": {"id": 7}}}],
                }
            },
            "usage": {},
        },
        {
            "generations": [
                [
                    {
                        "message": {
                            "id": ["AIMessage"],
                            "kwargs": {
                                "content": "",
                                "tool_calls": [{"name": "find", "args": {"id": 7}}],
                            },
                        }
                    }
                ]
            ]
        },
        [{"role": "assistant", "tool_calls.0.name": "find", "tool_calls.0.arguments": '{"id": 7}'}],
        [{"index": 0, "finish_reason": "tool_calls", "message": {"tool_calls": [CALL]}}],
        {"text": "", "toolCalls": [{"payload": {"toolName": "find", "args": {"id": 7}}}]},
    ],
    ids=["openai", "anthropic", "gemini", "bedrock", "langchain", "flat", "event", "mastra"],
)
def test_each_form_of_a_reply_gives_its_call(payload):
    (message,) = read_messages(json.dumps(payload), Role.ASSISTANT)
    assert [(call.name, call.arguments) for call in message.tool_calls] == [("find", {"id": 7})]


def test_a_pause_for_approval_is_no_failure():
    runs = runs_in((SDKS / "langgraph-interrupt.json").read_bytes())
    assert [(found_in(run), run.trace.error_spans) for run in runs] == [(set(), 0)] * 3


def test_a_handoff_is_no_tool_and_a_tool_is_its_callers():
    def step(number, parent, kind, name, **attributes):
        kinds = {"openinference.span.kind": kind}
        return otlp_span(number, parent, name=name, attributes=kinds | attributes)

    run = run_of(
        step(1, None, "AGENT", "workflow"),
        step(2, 1, "AGENT", "triage"),
        step(3, 2, "LLM", "chat"),
        step(4, 2, "TOOL", "handoff to billing"),
        step(5, 1, "AGENT", "billing"),
        step(6, 5, "LLM", "chat"),
        step(7, 1, "TOOL", "transfer_to_savings"),
        step(8, 5, "TOOL", "transfer_to_triage"),
    )
    talk = run.conversation
    assert [(call.name, call.agent) for call in talk.tool_calls] == [
        ("transfer_to_savings", "billing")
    ]
    assert [call.handed_to for call in talk.handoffs] == ["billing", "triage"]
    assert run.trace.tool_calls == 1


def test_a_row_of_messages_keeps_each_result_with_its_call_although_ids_repeat():
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "yes"},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "content": "Error: not yet"},
        {"role": "assistant", "content": "Again?"},
        {"role": "user", "content": "yes"},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "content": "found"},
        {"role": "assistant", "content": "Found."},
        {"role": "user", "content": "Bye"},
    ]
    report = ImportReport()
    own, bench = rows(
        {"id": "c1", "messages": messages, "reward": 0},
        {"id": "c2", "messages": "none"},
        {"task_id": 3, "trial": 0, "traj": messages, "reward": 1.0, "info": {}},
        report=report,
    )
    assert (own.trace.trace_id, own.trace.scores, report.rejected) == ("c1", {"reward": 0}, 1)
    assert (bench.trace.session_id, bench.trace.tool_calls, bench.trace.tool_errors) == (
        "task-3",
        2,
        1,
    )
    talk = own.conversation
    assert [call.result for call in talk.tool_calls] == ["Error: not yet", "found"]
    assert (talk.user_turns, talk.answer, talk.messages[-1].text) == (
        ["yes", "yes"],
        "Found.",
        "Bye",
    )
    assert [len(step.request.messages) for step in talk.steps] == [2, 4, 6, 8]


def test_requests_are_grouped_by_their_words():
    texts = ["Cancel my subscription {}", "Where is parcel {}?", "注文{}を返品したいです"]
    said = [texts[n % 3].format(n) for n in range(30)]
    runs = rows(*({"messages": [{"role": "user", "content": text}]} for text in said))
    kinds = request_kinds(run.conversation for run in runs)
    assert (kinds, len(set(kinds)), kinds[0]) == (kinds[:3] * 10, 3, "cancel, subscription")


_KEYS = st.sampled_from(
    re.findall(
        r"\S+",
        "role content parts type text tool_calls function name arguments id messages choices "
        "message output object kwargs args toolName toolCalls generations prompt input data from "
        "value response result functionCall toolUse tool_calls.0.name system tools instructions",
    )
)
_WORDS = st.sampled_from(
    ["user", "assistant", "tool", "text", "tool_call", "tool-result", "response", "function_call"]
)
_VALUES = st.recursive(
    _WORDS | st.none() | st.integers(0, 1),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=4),
    max_leaves=15,
)


@settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "1")) * 100, derandomize=True, deadline=None
)
@given(_VALUES, _VALUES)
def test_any_content_gives_a_conversation(first, second):
    content = {"input.value": json.dumps(first), "output.value": json.dumps(second)}
    odd = {"gen_ai.tool.definitions": json.dumps(first), "llm.input_messages": json.dumps(second)}
    run = run_of(
        otlp_span(attributes=content),
        otlp_span(2, 1, attributes={"llm.model_name": "m", **content, **odd}),
        otlp_span(3, 1, attributes={"tool.name": "find", **content}),
    )
    assert len(run.conversation.steps) == 1
    assert any(call.has_span for call in run.conversation.calls)
    assert len(TraceRecords(run, str).within(10**6, set())) == 3
