"""Anthropic's Messages API."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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
from app.conversations.formats.openai_chat import read_tools
from app.conversations.messages import (
    ChatMessage,
    ModelReply,
    ModelRequest,
    Role,
    ToolCall,
    Usage,
    count,
)

_CUT_OFF = ("max_tokens", "model_context_window_exceeded")
# The field of a stream's delta, and the field of the block that it adds to.
_DELTAS = {
    "text": "text",
    "thinking": "thinking",
    "signature": "signature",
    "partial_json": "input",
}


def read_request(body: JsonObject) -> ModelRequest:
    """Read a request's body."""
    system = [ChatMessage(Role.SYSTEM, text)] if (text := text_of(body.get("system"))) else []
    turns = (each for message in objects(body.get("messages")) for each in read_message(message))
    return ModelRequest(
        string(body.get("model")) or None,
        (*system, *turns),
        read_tools(objects(body.get("tools"))),
        tokens(body, "max_tokens") or None,
    )


def read_message(message: JsonObject) -> Iterator[ChatMessage]:
    """Read one message. Each tool result in it becomes a message of its own."""
    content = message.get("content")
    blocks = objects(content)
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        yield ChatMessage(
            Role.TOOL,
            text_of(block.get("content")),
            tool_call_id=string(block.get("tool_use_id")) or None,
            is_error=block.get("is_error") is True,
        )
    calls = tuple(
        ToolCall(string(each.get("name")), arguments_of(each.get("input")), string(each.get("id")))
        for each in blocks
        if string(each.get("type")).endswith("tool_use")
    )
    if (text := text_of(content)) or not results:
        reasoning = "".join(string(block.get("thinking")) for block in blocks)
        yield ChatMessage(role_of(message), text, calls, reasoning=reasoning)


def read_reply(events: Sequence[JsonObject]) -> ModelReply:
    """Read a whole reply, or the events of a stream."""
    message: JsonObject = {}
    counts: JsonObject = {}
    for event in events:
        part = object_at(event, "message") or event
        message |= {key: part[key] for key in ("model", "content", "stop_reason") if key in part}
        message |= object_at(event, "delta") if event.get("type") == "message_delta" else {}
        counts |= {key: n for key, n in object_at(part, "usage").items() if n is not None}
    content = streamed_blocks(events) or message.get("content")
    return ModelReply(
        None if content is None else [*read_message({"role": "assistant", "content": content})][-1],
        string(message.get("model")) or None,
        read_usage(counts),
        message.get("stop_reason") in _CUT_OFF,
    )


def read_usage(counts: JsonObject) -> Usage | None:
    """Read a `usage`. Unlike OpenAI's, its count of input leaves out the cache."""
    if (fresh := count(counts.get("input_tokens"))) is None:
        return None
    cached = tokens(counts, "cache_read_input_tokens")
    stored = tokens(counts, "cache_creation_input_tokens")
    return Usage(
        fresh + cached + stored,
        tokens(counts, "output_tokens"),
        cache_read_tokens=cached,
        cache_write_tokens=stored,
        cache_write_1h_tokens=tokens(
            object_at(counts, "cache_creation"), "ephemeral_1h_input_tokens"
        ),
        web_searches=tokens(object_at(counts, "server_tool_use"), "web_search_requests"),
        service_tier=string(counts.get("service_tier")),
    )


def streamed_blocks(events: Sequence[JsonObject]) -> list[JsonObject]:
    """Put a stream's blocks together. A tool's input is then still JSON text."""
    blocks: dict[Any, JsonObject] = {}
    pieces: dict[tuple[Any, str], list[str]] = defaultdict(list)
    for event in events:
        index = count(event.get("index"))
        if block := object_at(event, "content_block"):
            blocks[index] = dict(block)
        for name, field in _DELTAS.items():
            if index in blocks and (piece := string(object_at(event, "delta").get(name))):
                pieces[index, field].append(piece)
    for (index, field), added in pieces.items():
        blocks[index][field] = string(blocks[index].get(field)) + "".join(added)
    return list(blocks.values())
