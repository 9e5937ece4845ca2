"""Amazon Bedrock's Converse API. Its blocks are Anthropic's under other names."""

from collections.abc import Sequence

from app.conversations.formats import anthropic
from app.conversations.formats.fields import JsonObject, object_at, objects, string
from app.conversations.messages import ModelReply, ModelRequest


def read_request(body: JsonObject) -> ModelRequest:
    """Read a request's body."""
    specs = [
        object_at(each, "toolSpec") for each in objects(object_at(body, "toolConfig").get("tools"))
    ]
    return anthropic.read_request(
        {
            "system": _blocks(body.get("system")),
            "messages": [
                {**message, "content": _blocks(message.get("content"))}
                for message in objects(body.get("messages"))
            ],
            "tools": [
                {**spec, "parameters": object_at(spec, "inputSchema", "json")}
                for spec in specs
                if spec
            ],
            "max_tokens": object_at(body, "inferenceConfig").get("maxTokens"),
        }
    )


def read_reply(events: Sequence[JsonObject]) -> ModelReply:
    """Read a whole reply, or the events of a stream."""
    translated: list[JsonObject] = []
    begun: set[str] = set()
    for event in events:
        if message := object_at(event, "output", "message"):
            translated.append({"content": _blocks(message.get("content"))})
        if "stopReason" in event:
            translated.append({"stop_reason": event["stopReason"]})
        if counts := object_at(event, "usage"):
            translated.append({"usage": _usage(counts)})
        if (index := event.get("contentBlockIndex")) is not None:
            if str(index) not in begun:
                begun.add(str(index))
                start = object_at(event, "start")
                block = _block(start) if "toolUse" in start else {"type": "text"}
                translated.append({"index": index, "content_block": block})
            translated.append({"index": index, "delta": _delta(object_at(event, "delta"))})
    return anthropic.read_reply(translated)


def _blocks(content: object) -> list[JsonObject]:
    return [_block(block) for block in objects(content) if "cachePoint" not in block]


def _block(block: JsonObject) -> JsonObject:
    if use := object_at(block, "toolUse"):
        return {**use, "type": "tool_use", "id": use.get("toolUseId")}
    if result := object_at(block, "toolResult"):
        return {
            "type": "tool_result",
            "tool_use_id": result.get("toolUseId"),
            "content": result.get("content"),
            "is_error": result.get("status") == "error",
        }
    if "reasoningContent" in block:
        thought = object_at(block, "reasoningContent", "reasoningText").get("text")
        return {"type": "thinking", "thinking": thought}
    return block


def _delta(delta: JsonObject) -> JsonObject:
    return {
        "text": string(delta.get("text")),
        "partial_json": object_at(delta, "toolUse").get("input"),
        "thinking": object_at(delta, "reasoningContent").get("text"),
    }


def _usage(counts: JsonObject) -> JsonObject:
    return {
        "input_tokens": counts.get("inputTokens"),
        "output_tokens": counts.get("outputTokens"),
        "cache_read_input_tokens": counts.get("cacheReadInputTokens"),
        "cache_creation_input_tokens": counts.get("cacheWriteInputTokens"),
    }
