"""Turns OpenAI-style messages into pydantic-ai's, which it can send to any provider."""

from collections.abc import Sequence
from typing import Any

from pydantic_ai import messages as ai

from app.conversations import ChatMessage, Role, object_at, read_message, string, text_of
from app.core.errors import InvalidInput
from app.core.text import shorten
from app.integrations.brains.reply import Message


def history_of(messages: Sequence[Message]) -> list[ai.ModelMessage]:
    """Return messages in pydantic-ai's form. Raises InvalidInput for unsendable content."""
    history: list[ai.ModelMessage] = []
    tool_names: dict[str | None, str] = {}
    for given in messages:
        message = read_message(dict(given))
        tool_names |= {call.id: call.name for call in message.tool_calls}
        if native := given.get("native"):
            history += ai.ModelMessagesTypeAdapter.validate_json(native)
        elif message.role is Role.ASSISTANT:
            history.append(_response(message))
        else:
            part = _request_part(message, given.get("content"), tool_names)
            earlier = history.pop().parts if history and history[-1].kind == "request" else []
            history.append(ai.ModelRequest([*earlier, part]))
    return history


def tool_turn(message: ChatMessage, response: ai.ModelResponse | None) -> Message:
    """Return a reply that calls tools as a message.

    Its `native` form keeps the signed reasoning that several providers insist on getting back.
    """
    calls = [(each.id, each.name, each.arguments) for each in message.tool_calls]
    native = None
    if response and response.tool_calls:
        calls = [(each.tool_call_id, each.tool_name, each.args) for each in response.tool_calls]
        native = ai.ModelMessagesTypeAdapter.dump_json([response]).decode()
    return {
        "role": "assistant",
        "content": message.text,
        "tool_calls": [
            {"id": call_id or f"call{number:05}", "function": {"name": name, "arguments": given}}
            for number, (call_id, name, given) in enumerate(calls)
        ],
        "native": native,
    }


def _response(message: ChatMessage) -> ai.ModelResponse:
    calls = [
        ai.ToolCallPart(call.name, call.arguments, call.id or call.name)
        for call in message.tool_calls
    ]
    return ai.ModelResponse([ai.TextPart(message.text), *calls] if message.text else calls)


def _request_part(
    message: ChatMessage, content: Any, tool_names: dict[str | None, str]
) -> ai.ModelRequestPart:
    if message.role is Role.SYSTEM:
        return ai.SystemPromptPart(message.text)
    if message.role is Role.TOOL:
        name = tool_names.get(message.tool_call_id) or message.tool_name or "tool"
        return ai.ToolReturnPart(name, message.text, message.tool_call_id or name)
    if isinstance(content, list):
        return ai.UserPromptPart([_user_content(part) for part in content])
    return ai.UserPromptPart(message.text)


def _user_content(part: Any) -> ai.UserContent:
    fields = object_at(part)
    kind = string(fields.get("type"))
    # Anthropic's parts keep their data under `source`.
    inner = object_at(fields, kind) or object_at(fields, "source") or fields
    url = string(inner.get("url") or inner.get("image_url") or inner.get("file_data"))
    try:
        if kind == "input_audio":
            url = f"data:audio/{inner['format']};base64,{inner['data']}".replace("/mp3;", "/mpeg;")
        elif "data" in inner:
            url = f"data:{inner['media_type']};base64,{inner['data']}"
        detail = {"detail": inner["detail"]} if "detail" in inner else None
        if url.startswith("data:"):
            file = ai.BinaryContent.from_data_uri(url)
            return ai.BinaryContent(file.data, media_type=file.media_type, vendor_metadata=detail)
        if "image" in kind and url.startswith(("http://", "https://")):
            return ai.ImageUrl(url, vendor_metadata=detail)
    except (KeyError, ValueError):
        pass
    if kind in ("", "text", "input_text"):
        return text_of(part)
    raise InvalidInput(
        f"A message has a part of the type {shorten(kind, 40)} that Ratchet cannot send. Give "
        "text, an image's http(s) URL, or a data: URL in base64."
    )
