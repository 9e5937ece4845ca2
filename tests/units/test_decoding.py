"""The decoder of providers' wire formats, and what is made of a rollout's steps."""

import json
import struct

import pytest
from hypothesis import given, settings, strategies as st

from app.conversations.decoding import (
    FailureKind,
    WireFormat,
    api_of,
    decode_error,
    decode_reply,
    decode_request,
    kind_of,
)
from app.conversations.messages import ChatMessage, ModelReply, ModelRequest, Role, ToolCall, Usage
from app.domain.execution.gateway.pricing import has_unreported_cost
from app.domain.execution.rollouts import ModelStep, conversation, tool_uses
from app.domain.execution.transcripts import summarise
from app.integrations.brains.prices import cost_of, stated_prices
from tests.support.billing_provider import SHAPES, Said, server_sent

ARGUMENTS = {"seat": "12A"}
# The same conversation in each format: instructions, a question, a tool call and its result.
REQUESTS = {
    "/v1/chat/completions": {
        "model": "m",
        "messages": [
            {"role": "developer", "content": "Help."},
            {"role": "user", "content": [{"type": "text", "text": "Move me"}]},
            {
                "role": "assistant",
                "tool_calls": [
                    {"id": "1", "function": {"name": "move", "arguments": '{"seat": "12A"}'}}
                ],
            },
            {"role": "tool", "tool_call_id": "1", "content": "Done"},
        ],
        "tools": [{"type": "function", "function": {"name": "move", "description": "Moves."}}],
    },
    "/v1/responses": {
        "model": "m",
        "instructions": "Help.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Move me"}]},
            {"type": "reasoning", "summary": []},
            {
                "type": "function_call",
                "call_id": "1",
                "name": "move",
                "arguments": '{"seat": "12A"}',
            },
            {"type": "function_call_output", "call_id": "1", "output": "Done"},
        ],
        "tools": [{"type": "function", "name": "move", "description": "Moves."}],
    },
    "/v1/messages": {
        "model": "m",
        "system": [{"type": "text", "text": "Help."}],
        "messages": [
            {"role": "user", "content": "Move me"},
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "1", "name": "move", "input": ARGUMENTS}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "1", "content": "Done"}],
            },
        ],
        "tools": [{"name": "move", "description": "Moves.", "input_schema": {}}],
    },
    "/v1beta/models/m:generateContent": {
        "system_instruction": {"role": "user", "parts": [{"text": "Help."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Move me"}]},
            {"role": "model", "parts": [{"functionCall": {"name": "move", "args": ARGUMENTS}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "move", "response": {"result": "Done"}}}],
            },
        ],
        "tools": [{"functionDeclarations": [{"name": "move", "description": "Moves."}]}],
    },
    "/model/m/converse": {
        "system": [{"text": "Help."}, {"cachePoint": {"type": "default"}}],
        "messages": [
            {"role": "user", "content": [{"text": "Move me"}]},
            {
                "role": "assistant",
                "content": [{"toolUse": {"toolUseId": "1", "name": "move", "input": ARGUMENTS}}],
            },
            {
                "role": "user",
                "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "Done"}]}}],
            },
        ],
        "toolConfig": {"tools": [{"toolSpec": {"name": "move", "description": "Moves."}}]},
    },
}


@pytest.mark.parametrize("path", REQUESTS)
def test_each_format_gives_the_same_conversation(path):
    request = decode_request(api_of(path), REQUESTS[path], path)
    system, user, assistant, tool = request.messages
    assert [each.role for each in request.messages] == list(Role)
    assert (request.model, system.text, user.text) == ("m", "Help.", "Move me")
    assert [(call.name, call.arguments) for call in assistant.tool_calls] == [("move", ARGUMENTS)]
    assert "Done" in tool.text
    assert [(each.name, each.description) for each in request.tools] == [("move", "Moves.")]


@pytest.mark.parametrize(
    "path", ["/chat/completions", "/responses", "/messages", ":generateContent"]
)
@pytest.mark.parametrize("call", [None, ("move", ARGUMENTS)])
def test_a_stream_gives_the_same_reply_as_a_whole_body(path, call):
    shape = next(shape for ending, shape in SHAPES.items() if ending in path)
    said = Said("Hé there", call, cached=40, written=7, reasoning=5, read=100)
    whole, events = shape(said, "m", {"stream_options": {"include_usage": True}})
    reply = decode_reply(api_of(path), json.dumps(whole, indent=2).encode())
    stream = b"".join(map(server_sent, events))
    assert decode_reply(api_of(path), stream) == reply
    assert decode_reply(api_of(path), stream.replace(b"\n", b"\r\n")) == reply
    assert reply.usage == Usage(100, 12, cache_read_tokens=40)
    calls = [(each.name, each.arguments) for each in reply.message.tool_calls]
    assert (reply.message.text, calls) == (("", [call]) if call else ("Hé there", []))


def test_bedrock_s_binary_stream_is_read():
    events = [
        {"contentBlockIndex": 0, "delta": {"text": "On it."}},
        {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "1", "name": "move"}}},
        {"contentBlockIndex": 1, "delta": {"toolUse": {"input": '{"seat": "12A"}'}}},
        {"stopReason": "max_tokens"},
        {"usage": {"inputTokens": 5, "outputTokens": 3, "cacheReadInputTokens": 2}},
    ]
    payloads = [json.dumps(event).encode() for event in events]
    body = b"".join(
        struct.pack(">III", len(it) + 20, 4, 0) + b"head" + it + b"crc." for it in payloads
    )
    message = ChatMessage(Role.ASSISTANT, "On it.", (ToolCall("move", ARGUMENTS, "1"),))
    assert decode_reply(WireFormat.BEDROCK, body) == ModelReply(message, None, Usage(7, 3, 2), True)


def _keys(value):
    children = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    )
    return {
        *(value if isinstance(value, dict) else []),
        *(key for it in children for key in _keys(it)),
    }


_KEYS = _keys(
    [REQUESTS, [shape(Said(call=("a", {}), read=1), "m", {})[1] for shape in SHAPES.values()]]
)
_JSON = st.recursive(
    st.sampled_from([None, True, -1, 1.5, "", "tool_use", "assistant", "function_call", "error"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(sorted({*_KEYS, "error", "code"} - set(REQUESTS))), inner, max_size=8
        )
    ),
    max_leaves=30,
)


@settings(max_examples=300)
@given(_JSON)
def test_no_body_makes_the_decoder_fail(body):
    for api in WireFormat:
        assert isinstance(decode_reply(api, json.dumps(body).encode()), ModelReply)
        if isinstance(body, dict):
            assert isinstance(decode_request(api, body), ModelRequest)


def gemini_quota(period):
    violations = [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]
    error = {"code": 429, "message": "You exceeded your current quota."}
    return {"error": {**error, "details": [{"violations": violations}]}}


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, gemini_quota("Day"), FailureKind.BILLING),
        (429, [gemini_quota("Day")], FailureKind.BILLING),
        (429, gemini_quota("Minute"), FailureKind.OUTAGE),
        (429, {"error": {"message": "Your prepayment credits are depleted"}}, FailureKind.BILLING),
        (429, {"error": "The team has reached its monthly spending limit"}, FailureKind.BILLING),
        (403, {"error": {"message": "Key limit exceeded (total limit)"}}, FailureKind.BILLING),
        (429, {"message": "Too many tokens per day, please wait"}, FailureKind.BILLING),
        (429, {"message": "Too many tokens, please wait"}, FailureKind.OUTAGE),
        (200, {"error": {"code": "context_length_exceeded"}}, FailureKind.BAD_REQUEST),
        (200, {"error": {"code": 429, "message": "Slow down"}}, FailureKind.OUTAGE),
        (200, {"type": "error", "error": {"type": "overloaded_error"}}, FailureKind.OUTAGE),
        (200, {"choices": [{"error": {"code": 502, "message": "Gone"}}]}, FailureKind.OUTAGE),
        (200, {"error": {"code": 400, "message": "Too long"}}, FailureKind.BAD_REQUEST),
        (429, {"error": {"code": "insufficient_quota", "message": "Pay"}}, FailureKind.BILLING),
        (400, {"error": {"message": "Your credit balance is too low"}}, FailureKind.BILLING),
        (429, {"error": {"status": "RESOURCE_EXHAUSTED", "message": "Quota"}}, FailureKind.OUTAGE),
        (400, {"error": {"message": "API key not valid."}}, FailureKind.ACCESS),
        (404, {"detail": "Not Found"}, FailureKind.NOT_FOUND),
        (429, {"error": {"code": "project_spend_limit_exceeded"}}, FailureKind.BILLING),
        (400, {"message": "You have reached your specified API usage limits"}, FailureKind.BILLING),
        (501, {"error": {"message": "No embeddings here"}}, FailureKind.NOT_FOUND),
        (424, {"message": "The model failed"}, FailureKind.OUTAGE),
        (400, {"message": "The security token has expired"}, FailureKind.ACCESS),
        (400, {"error": {"message": "Bad schema for billing_lookup"}}, FailureKind.BAD_REQUEST),
    ],
)
def test_an_error_is_told_by_its_cause(status, body, kind):
    raw = json.dumps(body).encode()
    error = decode_reply(WireFormat.OPENAI_CHAT, raw).error if status == 200 else decode_error(raw)
    assert kind_of(status, error) is kind


def test_a_price_follows_the_bill():
    million = 10**6
    haiku = Usage(3 * million, 0, cache_read_tokens=million, cache_write_tokens=million)
    assert cost_of("claude-haiku-4-5", haiku) == pytest.approx(1 + 0.1 + 1.25)
    assert cost_of("openai/gpt-4.1", Usage(million, 0), "http://127.0.0.1:4000/v1") == 2
    assert cost_of("anything", Usage(1, 1, billed_usd=0.25)) == 0.25
    assert stated_prices("m=2/8/0.5")["m"].cost(Usage(2 * million, 0, million)) == 2.5


GROUNDED = {"webSearchQueries": ["a", "b"], "groundingChunks": [{"web": {"uri": "c"}}]}
DRAWN = {
    "candidatesTokenCount": 1000,
    "candidatesTokensDetails": [{"modality": "IMAGE", "tokenCount": 1000}],
}


@pytest.mark.parametrize(
    ("model", "grounding", "counts", "usd"),
    [
        ("gemini-2.5-flash", GROUNDED, {}, 0.035),
        ("gemini-2.5-flash", {"webSearchQueries": ["a"]}, {}, 0),
        ("gemini-3-flash-preview", GROUNDED, {}, 2 * 0.014),
        ("gemini-2.5-flash-image", {}, DRAWN, 0.03),
    ],
)
def test_gemini_s_searches_and_images_are_priced(model, grounding, counts, usd):
    body = {
        "modelVersion": model,
        "candidates": [{"groundingMetadata": grounding}],
        "usageMetadata": {"promptTokenCount": 0, **counts},
    }
    usage = decode_reply(WireFormat.GEMINI, json.dumps(body).encode()).usage
    assert cost_of(model, usage) == pytest.approx(usd)


def test_openai_s_hosted_tools_are_priced_or_known_to_be_unreported():
    body = {"output": [{"type": "file_search_call"}] * 2, "usage": {"input_tokens": 0}}
    usage = decode_reply(WireFormat.OPENAI_RESPONSES, json.dumps(body).encode()).usage
    assert cost_of("gpt-4.1", usage) == pytest.approx(0.005)
    assert has_unreported_cost({"tools": [{"type": "image_generation"}]})
    assert has_unreported_cost({"background": True})
    assert not has_unreported_cost({"tools": [{"type": "function", "name": "code_interpreter"}]})


def tool_loop(results):
    """Return the steps of a run that makes one tool call for each result, and then answers."""
    sent, steps = [ChatMessage(Role.SYSTEM, "Be brief."), ChatMessage(Role.USER, "Go")], []
    for number, result in enumerate([*results, None]):
        calls = () if result is None else (ToolCall("look", {"page": number}),)
        said = ChatMessage(Role.ASSISTANT, "" if calls else "Finished", calls)
        steps.append(ModelStep(ModelRequest("m", tuple(sent)), ModelReply(said)))
        sent += [said, ChatMessage(Role.TOOL, result or "", tool_name="look")]
    return steps


def test_equal_results_without_ids_each_go_to_their_own_call():
    steps = tool_loop(["same", "same", "Error: gone", '{"error": null}'])
    assert [(use.result, use.is_error) for use in tool_uses(steps)] == [
        ("same", False),
        ("same", False),
        ("Error: gone", True),
        ('{"error": null}', False),
    ]
    assert len(conversation(steps)) == 2 + 2 * 4 + 1


def test_a_long_rollout_is_summarised_around_the_step_that_failed():
    failure = "Error: " + "the cause " * 80
    steps = tool_loop([failure if number == 30 else "fine " * 400 for number in range(80)])
    summary = summarise(steps, 3000)
    assert len(summary) <= 3000
    for part in (
        failure.strip(),
        "Step 30\n",
        "Step 32\n",
        "Step 1\n",
        "Finished",
        "steps left out",
    ):
        assert part in summary
    assert "Be brief" not in summarise(steps, 3000, with_prompts=False)
    assert summarise(tool_loop([]), 3000) == ""
