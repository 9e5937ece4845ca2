"""OpenAI's chat completions, which most other servers speak too. Also its plain completions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from app.conversations.formats.fields import (
    JsonObject,
    arguments_of,
    object_at,
    objects,
    role_of,
    string,
    text_of,
    tokens,
)
from app.conversations.messages import (
    ChatMessage,
    ModelReply,
    ModelRequest,
    Role,
    ToolCall,
    ToolDefinition,
    Usage,
    amount,
    count,
)


def read_request(body: JsonObject) -> ModelRequest:
    """Read a request's body."""
    messages = tuple(map(read_message, objects(body.get("messages"))))
    if "prompt" in body:
        messages += (ChatMessage(Role.USER, text_of(body["prompt"])),)
    return ModelRequest(
        string(body.get("model")) or None,
        messages,
        read_tools([*objects(body.get("tools")), *objects(body.get("functions"))]),
        tokens(body, "max_completion_tokens", "max_tokens") or None,
        tokens(body, "best_of", "n") or 1,
    )


def read_message(message: JsonObject) -> ChatMessage:
    """Read one message."""
    calls = objects(message.get("tool_calls")) or objects([message.get("function_call")])
    role = role_of(message)
    return ChatMessage(
        role,
        text_of(message.get("content")) or string(message.get("refusal")),
        tuple(map(_tool_call, calls)),
        string(message.get("tool_call_id")) or None,
        (string(message.get("name") or message.get("tool_name")) or None)
        if role is Role.TOOL
        else None,
        reasoning=_reasoning(message),
    )


def read_tools(tools: Sequence[JsonObject]) -> tuple[ToolDefinition, ...]:
    """Read tool definitions, with or without the `function` wrapper."""
    return tuple(
        ToolDefinition(
            string(tool.get("name") or tool.get("type")),
            string(tool.get("description")),
            tool.get("parameters", tool.get("input_schema")),
        )
        for tool in (
            object_at(each, "function") or object_at(each, "custom") or each for each in tools
        )
    )


def read_reply(events: Sequence[JsonObject]) -> ModelReply:
    """Read a whole reply, or the events of a stream."""
    choices = [
        choice
        for event in events
        for choice in objects(event.get("choices"))
        if not choice.get("index")
    ]
    # Groq reports a stream's usage under a key of its own.
    reported = [
        (event, counts)
        for event in events
        if (counts := object_at(event, "usage") or object_at(event, "x_groq", "usage"))
    ]
    usage = None
    if reported:
        event, counts = reported[-1]
        usage = read_usage(counts, string(event.get("service_tier")))
    return ModelReply(
        _joined(choices) if choices else None,
        next(filter(None, (string(event.get("model")) for event in events)), None),
        usage,
        any(choice.get("finish_reason") in ("length", "model_length") for choice in choices),
    )


def read_usage(counts: JsonObject, service_tier: str = "", web_searches: int = 0) -> Usage | None:
    """Read the `usage` of either of OpenAI's APIs, or of its embeddings."""
    read = count(counts.get("prompt_tokens", counts.get("input_tokens")))
    if read is None:
        return None
    written = tokens(counts, "completion_tokens", "output_tokens")
    of_input = object_at(counts, "prompt_tokens_details") or object_at(
        counts, "input_tokens_details"
    )
    of_output = object_at(counts, "completion_tokens_details")
    return Usage(
        read,
        # Some servers bill reasoning as output, and show it only in the total.
        max(written, tokens(counts, "total_tokens") - read),
        cache_read_tokens=tokens(of_input, "cached_tokens")
        or tokens(counts, "prompt_cache_hit_tokens", "cache_read_input_tokens", "cached_tokens"),
        cache_write_tokens=tokens(of_input, "cache_write_tokens")
        or tokens(counts, "cache_creation_input_tokens"),
        input_audio_tokens=tokens(of_input, "audio_tokens"),
        output_audio_tokens=tokens(of_output, "audio_tokens"),
        web_searches=web_searches,
        service_tier=service_tier,
        billed_usd=_billed(counts),
    )


def _billed(counts: JsonObject) -> float | None:
    cost = counts.get("cost")
    billed = amount(cost.get("total_cost") if isinstance(cost, dict) else cost)
    if billed is not None and counts.get("is_byok") is True:
        # OpenRouter then reports only its own fee as the cost.
        billed += amount(object_at(counts, "cost_details").get("upstream_inference_cost")) or 0
    return billed


def _joined(choices: Sequence[JsonObject]) -> ChatMessage:
    """Put a message together from a stream's pieces. A whole reply is one piece."""
    if whole := object_at(choices[-1], "message"):
        return read_message({**whole, "role": "assistant"})
    pieces = [object_at(each, "delta") or {"content": each.get("text")} for each in choices]
    calls: dict[Any, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    latest: dict[int | None, str] = {}
    for call in (call for piece in pieces for call in objects(piece.get("tool_calls"))):
        function, index = object_at(call, "function"), count(call.get("index"))
        if function.get("name") and call.get("id"):
            # Some servers give every call the same index.
            latest[index] = string(call["id"])
        known = calls[index, latest.get(index, string(call.get("id")) if index is None else "")]
        known["id"] = known["id"] or string(call.get("id"))
        known["name"] = known["name"] or string(function.get("name"))
        known["arguments"] += text_of(function.get("arguments"))
    return ChatMessage(
        Role.ASSISTANT,
        "".join(text_of(piece.get("content") or piece.get("refusal")) for piece in pieces),
        tuple(map(_tool_call, calls.values())),
        reasoning="".join(map(_reasoning, pieces)),
    )


def _tool_call(call: JsonObject) -> ToolCall:
    function = object_at(call, "function") or object_at(call, "custom") or call
    return ToolCall(
        string(function.get("name")),
        arguments_of(function.get("arguments", function.get("input"))),
        string(call.get("id")) or None,
    )


def _reasoning(message: JsonObject) -> str:
    """Return the reasoning, which servers put in a field of their own or among the parts."""
    parts = (text_of(part.get("thinking")) for part in objects(message.get("content")))
    fields = (string(message.get(key)) for key in ("reasoning_content", "reasoning", "thinking"))
    return next(filter(None, fields), "") or "".join(parts)
