"""OpenAI's Responses API."""

from collections.abc import Sequence
from dataclasses import replace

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
from app.conversations.formats.openai_chat import read_tools, read_usage
from app.conversations.messages import ChatMessage, ModelReply, ModelRequest, Role, ToolCall


def read_request(body: JsonObject) -> ModelRequest:
    """Read a request's body."""
    given = body.get("input")
    items = [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)
    if instructions := body.get("instructions"):
        items.insert(0, {"role": "system", "content": instructions})
    return ModelRequest(
        string(body.get("model")) or None,
        read_items(items),
        read_tools(objects(body.get("tools"))),
        tokens(body, "max_output_tokens") or None,
    )


def read_items(items: Sequence[JsonObject]) -> tuple[ChatMessage, ...]:
    """Read input or output items. The items of one assistant turn become one message."""
    messages: list[ChatMessage] = []
    for message in filter(None, map(_message, items)):
        if messages and message.role is messages[-1].role is Role.ASSISTANT:
            earlier = messages.pop()
            message = replace(
                earlier,
                text="\n".join(filter(None, [earlier.text, message.text])),
                tool_calls=earlier.tool_calls + message.tool_calls,
                reasoning=earlier.reasoning + message.reasoning,
            )
        messages.append(message)
    return tuple(messages)


def read_reply(events: Sequence[JsonObject]) -> ModelReply:
    """Read a whole reply, or the events of a stream."""
    streamed = [response for event in events if (response := object_at(event, "response"))]
    response = [{}, *(streamed or events)][-1]
    # A stream that broke off has only the items that were finished by then.
    items = objects(response.get("output")) or [
        object_at(event, "item")
        for event in events
        if event.get("type") == "response.output_item.done"
    ]
    kinds = [item.get("type") for item in items]
    tier = string(response.get("service_tier"))
    usage = read_usage(object_at(response, "usage"), tier, kinds.count("web_search_call"))
    return ModelReply(
        next((each for each in read_items(items)[::-1] if each.role is Role.ASSISTANT), None),
        string(response.get("model")) or None,
        usage and replace(usage, file_searches=kinds.count("file_search_call")),
        object_at(response, "incomplete_details").get("reason") == "max_output_tokens",
    )


def _message(item: JsonObject) -> ChatMessage | None:
    kind = string(item.get("type"))
    call_id = string(item.get("call_id") or item.get("id")) or None
    if "role" in item:
        return ChatMessage(role_of(item), text_of(item.get("content")))
    if kind == "reasoning":
        return ChatMessage(Role.ASSISTANT, reasoning=text_of(item.get("summary")))
    if kind.endswith("_call_output"):
        return ChatMessage(Role.TOOL, text_of(item.get("output")), tool_call_id=call_id)
    if kind.endswith("_call"):
        name = string(item.get("name")) or kind.removesuffix("_call")
        given = item.get("arguments", item.get("input", item.get("action")))
        return ChatMessage(
            Role.ASSISTANT, tool_calls=(ToolCall(name, arguments_of(given), call_id),)
        )
    return None
