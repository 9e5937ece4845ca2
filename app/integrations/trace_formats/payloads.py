"""Reads the messages in what a span recorded, whichever library wrote it.

Providers' own formats go to `app.conversations`. The forms of LangChain, Vercel's AI SDK, Mastra
and the GenAI conventions are first rewritten as one of those. Nothing here raises.
"""

import json
from dataclasses import replace
from itertools import groupby
from typing import Any

from app.conversations import (
    ChatMessage,
    JsonObject,
    Role,
    WireFormat,
    decode_message,
    decode_request,
    object_at,
    objects,
    string,
    text_of,
)
from app.core.text import as_text
from app.integrations.trace_formats.attributes import decoded

_ROLE_NAMES = {
    Role.SYSTEM: "system developer",
    Role.USER: "user human customer",
    Role.ASSISTANT: "assistant ai model gpt bot agent chatbot",
    Role.TOOL: "tool function",
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
_CALL_PARTS = ("tool_call", "tool-call", "server_tool_call")
_RESULT_PARTS = ("tool_call_response", "tool-result", "tool-error", "server_tool_call_response")
_TEXT_PARTS = ("text", "input_text", "output_text")
_KNOWN_PARTS = (*_CALL_PARTS, *_RESULT_PARTS, *_TEXT_PARTS, "tool_use", "tool_result")
_GEMINI_PARTS = {"functionCall", "function_call", "functionResponse", "function_response"}
_BEDROCK_PARTS = {"toolUse", "toolResult"}
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
# An object with other keys than these is the application's own, and is not taken apart.
_PROMPT_KEYS = {"prompt", "model", "tools", "options", *_SYSTEM_KEYS}
_RESULT_KEYS = {"text", "object", "files", "reasoning", "reasoningText", "sources", "warnings"}
_RESULT_KEYS |= {"toolCalls", "toolResults", "finishReason", "usage", "totalUsage"}
_WRAPPERS = {"input", "inputs", "output", "outputs", "kwargs", "args", "result", "message"}
_DEEPEST = 8


def read_messages(payload: Any, role: Role) -> list[ChatMessage]:
    """Return the messages of a recorded request or reply, or none if it is not known to hold any.

    `role` is that of a message that names none: the user's in an input, and the assistant's in
    an output.
    """
    try:
        return _messages(decoded(decoded(payload)), role, _DEEPEST)
    except RecursionError:
        return []


def unflattened(flat: JsonObject) -> Any:
    """Return values with dotted keys, such as `tool_calls.0.id`, as nested objects and lists."""
    nested: JsonObject = {}
    for key, value in flat.items():
        *path, last = key.split(".", _DEEPEST)
        holder = nested
        for step in path:
            inner = holder.get(step)
            holder[step] = inner = dict(inner) if isinstance(inner, dict) else {}
            holder = inner
        holder.setdefault(last, value)
    return _with_lists(nested, _DEEPEST)


def _with_lists(value: Any, depth: int) -> Any:
    if not (isinstance(value, dict) and value and depth):
        return value
    if all(key.isdecimal() and len(key) < 7 for key in value):
        return [_with_lists(value[key], depth - 1) for key in sorted(value, key=int)]
    return {key: _with_lists(item, depth - 1) for key, item in value.items()}


def _messages(value: Any, role: Role, depth: int) -> list[ChatMessage]:
    if not depth:
        return []
    if isinstance(value, dict):
        inner = value, role, depth - 1
        return _message(value) or _in_reply(*inner) or _in_request(*inner)
    if not isinstance(value, list):
        return []
    if len(value) == 2 and isinstance(value[1], str) and string(value[0]) in _ROLES:
        return [ChatMessage(_ROLES[value[0]], value[1])]
    if value and all(_is_bare_part(item) for item in value):
        return _message({"role": role.value, "content": value})
    messages: list[ChatMessage] = []
    for item in value:
        for message in _messages(item, role, depth - 1):
            # The Responses API gives one turn's reasoning, text and calls as separate items.
            is_item = isinstance(item, dict) and ("role" not in item or "type" in item)
            if is_item and messages and message.role is messages[-1].role is Role.ASSISTANT:
                message = joined([messages.pop(), message])
            messages.append(message)
    return messages


def joined(messages: list[ChatMessage]) -> ChatMessage:
    """Return the pieces of one turn of the assistant as one message."""
    return ChatMessage(
        Role.ASSISTANT,
        "\n".join(each.text for each in messages if each.text),
        tuple(call for each in messages for call in each.tool_calls),
        reasoning="".join(each.reasoning for each in messages),
    )


def _is_bare_part(item: Any) -> bool:
    if not isinstance(item, dict) or "role" in item:
        return False
    return item.get("type") in (*_KNOWN_PARTS, "thinking") or "toolName" in item


def _in_reply(body: JsonObject, role: Role, depth: int) -> list[ChatMessage]:
    """Return the messages in a reply's body."""
    if _is_responses_item(body):
        return list(decode_request(WireFormat.OPENAI_RESPONSES, {"input": [body]}).messages)
    for key in ("choices", "candidates", "generations"):
        if isinstance(body.get(key), list) and body[key]:
            first = body[key][0]
            return _choice(first[0] if isinstance(first, list) and first else first, depth)
    if body.get("object") == "response" or (body.get("output") and body.keys() & {"usage", "id"}):
        is_reply = body.get("object") == "response"
        return (
            _messages(body.get("output"), role, depth) or [ChatMessage(Role.ASSISTANT)] * is_reply
        )
    if "message" in body and body.keys() & {"finish_reason", "index", "done"}:
        return _choice(body, depth)
    is_result = body.keys() & {"text", "object", "toolCalls"} and body.keys() <= _RESULT_KEYS
    return _result(body) if is_result and role is Role.ASSISTANT else []


def _in_request(body: JsonObject, role: Role, depth: int) -> list[ChatMessage]:
    """Return the messages in a request's body, or in what wraps a body."""
    turns = body.get("messages") or body.get("contents")
    if not turns and body.keys() <= _PROMPT_KEYS:
        turns = body.get("prompt")
    if not turns and body.keys() & {"model", "instructions"}:
        turns = body.get("input")
    said = _messages(decoded(turns), role, depth)
    if said := said or ([ChatMessage(role, str(turns))] if string(turns) else []):
        settings = object_at(body, "config") | body
        system = next(filter(None, map(settings.get, _SYSTEM_KEYS)), None)
        return [*read_instructions(system), *said]
    wrapped = [item for key, item in body.items() if key in _WRAPPERS]
    if len(wrapped) == len(body) or "stopReason" in body:
        return next(filter(None, (_messages(item, role, depth) for item in wrapped)), [])
    return []


def read_instructions(value: Any) -> list[ChatMessage]:
    """Return a system prompt that was recorded apart from the messages, as text or as parts."""
    if isinstance(parsed := decoded(value), list | dict):
        parts = object_at(parsed).get("parts") or (parsed if isinstance(parsed, list) else [parsed])
        texts = [
            part.get("text", part.get("content")) if isinstance(part, dict) else part
            for part in (parts if isinstance(parts, list) else [])
        ]
        value = "\n".join(filter(None, map(string, texts))) or value
    return [ChatMessage(Role.SYSTEM, value)] if string(value) else []


def _is_responses_item(item: JsonObject) -> bool:
    kind = string(item.get("type"))
    return kind == "reasoning" or kind.endswith(("_call", "_call_output"))


def _choice(choice: Any, depth: int) -> list[ChatMessage]:
    fields = object_at(choice)
    said = decoded(fields.get("message") or fields.get("delta") or fields.get("content"))
    if isinstance(said, dict):
        calls = {"tool_calls": fields["tool_calls"]} if "tool_calls" in fields else {}
        return _messages(said, Role.ASSISTANT, depth) or _message(
            {**calls, **said, "role": "assistant"}
        )
    text = fields.get("message") or fields.get("text") or fields.get("content")
    return _message({"role": "assistant", "content": text}) if fields else []


def _result(result: JsonObject) -> list[ChatMessage]:
    """Read the result of a call in Vercel's AI SDK or in Mastra."""
    text = result.get("text") or ("" if result.get("object") is None else result["object"])
    calls = [object_at(call, "payload") or call for call in objects(result.get("toolCalls"))]
    parts = [{"type": "text", "text": as_text(text)}, *calls]
    return _message({"role": "assistant", "content": parts})


def _message(fields: JsonObject) -> list[ChatMessage]:
    """Return what one message holds, or nothing if this is no message."""
    if any("." in key for key in fields):
        fields = object_at(unflattened(fields))
    # LangChain wraps a message's fields, and may give its role only as the name of its class.
    classes = fields["id"] if isinstance(fields.get("id"), list) else []
    fields = fields | object_at(fields, "data") | object_at(fields, "kwargs")
    names = (*map(fields.get, ("role", "from", "type")), *classes[-1:])
    words = (
        string(name).strip().lower().removesuffix("chunk").removesuffix("message") for name in names
    )
    role = next((_ROLES[word] for word in words if word in _ROLES), None)
    is_said = fields.keys() & {"role", "content", "parts", "value"}
    if role is None or not is_said:
        return []
    content = _content(fields, role)
    parts = objects(content)
    message = {"role": role.value, "content": content}
    if any(part.keys() & _GEMINI_PARTS and "type" not in part for part in parts):
        return decode_message(WireFormat.GEMINI, {"role": role.value, "parts": parts})
    if any(part.keys() & _BEDROCK_PARTS for part in parts):
        return list(decode_request(WireFormat.BEDROCK, {"messages": [message]}).messages)
    calls = _calls(fields)
    if parts:
        message["content"] = blocks = [_block(part) for part in content]
        kinds = {string(block.get("type")) for block in objects(blocks)}
        if "tool_result" in kinds or (not calls and "tool_use" in kinds):
            # One message may hold a whole tool loop, with results between its calls.
            runs = groupby(blocks, lambda it: object_at(it).get("type") == "tool_result")
            pieces = (message | {"content": list(run)} for _, run in runs)
            return [it for piece in pieces for it in decode_message(WireFormat.ANTHROPIC, piece)]
    call_id = fields.get("tool_call_id") or (fields.get("id") if role is Role.TOOL else None)
    message |= {"tool_calls": calls, "tool_call_id": call_id}
    (read,) = decode_message(WireFormat.OPENAI_CHAT, fields | message)
    has_failed = fields.get("status") == "error" or fields.get("is_error") is True
    return [replace(read, is_error=True) if has_failed and role is Role.TOOL else read]


def _content(fields: JsonObject, role: Role) -> Any:
    keys = ("content", "parts", "contents", "value", "text")
    content = next((fields[key] for key in keys if fields.get(key) not in (None, "", [])), None)
    if isinstance(content, str) and content.startswith('[{"'):
        # Some instrumentations write a list of parts as JSON text.
        parts = objects(decoded(content))
        return parts if parts and all(it.get("type") in _KNOWN_PARTS for it in parts) else content
    if isinstance(content, dict) and role is not Role.TOOL:
        return content.get("parts") or (content if "text" in content else as_text(content))
    if role is Role.TOOL and isinstance(content, dict | list):
        listed = content if isinstance(content, list) else [content]
        parts = [object_at(it, "message_content") or it for it in objects(listed)]
        is_parts = parts and all(_is_bare_part(it) or it.keys() & _GEMINI_PARTS for it in parts)
        return parts if is_parts else as_text(content)
    return content


def _calls(fields: JsonObject) -> list[JsonObject]:
    """Return a message's tool calls in OpenAI's form."""
    given = decoded(fields.get("tool_calls") or fields.get("toolCalls"))
    given = given or object_at(fields, "additional_kwargs").get("tool_calls")
    calls = [object_at(call, "tool_call") or call for call in objects(given)]
    if name := fields.get("function_call_name"):
        calls.append({"name": name, "arguments": fields.get("function_call_arguments_json")})
    return [{"arguments": call["args"], **call} if "args" in call else call for call in calls]


def _block(part: Any) -> Any:
    """Return a part of a message as a block of Anthropic's."""
    if not isinstance(part, dict):
        return part
    part = object_at(part, "message_content") or part
    kind, call_id = part.get("type"), part.get("toolCallId") or part.get("id")
    if kind in _RESULT_PARTS:
        result = _first(part, "response", "result", "output", "error")
        has_failed = kind == "tool-error" or True in (part.get("isError"), part.get("is_error"))
        if isinstance(result, dict) and result.keys() == {"type", "value"}:
            has_failed = has_failed or string(result["type"]).startswith("error")
            result = text_of(result["value"]) if result["type"] == "content" else result["value"]
        content = "" if result is None else as_text(result)
        return {
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": content,
            "is_error": has_failed,
        }
    if kind in _CALL_PARTS or "toolName" in part:
        name, given = _first(part, "toolName", "name"), _first(part, "arguments", "input", "args")
        return {"type": "tool_use", "id": call_id, "name": name, "input": given}
    if kind == "reasoning" or part.get("thought") is True:
        return {"type": "thinking", "thinking": string(_first(part, "text", "content"))}
    if kind in ("blob", "uri"):
        return {"type": string(part.get("modality")) or "file"}
    if kind in _TEXT_PARTS and "text" not in part:
        said = part.get("content")
        return {"type": "text", "text": said if isinstance(said, str) else json.dumps(said)}
    return part


def _first(fields: JsonObject, *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
