"""Reads what a span exchanged: a model's request and reply, a tool's call, or a run's answer."""

import ast
import json
from contextlib import suppress
from typing import Any

from app.conversations import (
    ChatMessage,
    JsonObject,
    ModelReply,
    ModelRequest,
    ProviderError,
    Role,
    ToolDefinition,
    Usage,
    WireFormat,
    decode_request,
    object_at,
    objects,
    string,
    text_of,
)
from app.core.text import as_text
from app.integrations.trace_formats.attributes import count, decoded, label, mapping
from app.integrations.trace_formats.conventions import finish_reason_in
from app.integrations.trace_formats.payloads import (
    joined,
    read_instructions,
    read_messages,
    unflattened,
)
from app.integrations.trace_formats.span import Span, SpanStatus

# The finish reasons of a reply that stopped at the token limit, in lower case.
CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_length")
# What instrumentations write in place of content that they were told to hide.
_HIDDEN = ("__REDACTED__", "redacted-by-litellm", "<redacted>", "[REDACTED]")
_TOOL_LISTS = ("gen_ai.tool.definitions", "ai.prompt.tools")
_CALL_IDS = ("gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call.id", "tool_call_id")
_LONGEST_LITERAL = 2**16


def asked(text: str) -> Any:
    """Return what the user asked: one message's text, or the turns without system messages."""
    value = _only_argument(_parsed(text))
    turns = [
        {"role": message.role.value, "content": message.text}
        for message in ([] if isinstance(value, str) else read_messages(value, Role.USER))
        if message.text and message.role in (Role.USER, Role.ASSISTANT)
    ]
    while turns and turns[-1]["role"] != "user":
        turns.pop()
    if not turns:
        return value
    return turns if turns[1:] else turns[0]["content"]


def answered(text: str) -> Any:
    """Return the assistant's last text, else its tool calls, else the whole output."""
    value = _parsed(text)
    said = [it for it in read_messages(value, Role.ASSISTANT) if it.role is Role.ASSISTANT]
    if texts := [message.text for message in said if message.text]:
        return texts[-1]
    calls = [{"name": it.name, "arguments": it.arguments} for it in joined(said).tool_calls]
    return {"tool_calls": calls} if calls else "" if said else value


def recorded(value: Any) -> Any:
    """Return a span's input or output, or None where its instrumentation hid it."""
    return None if value in _HIDDEN else value


def model_request(span: Span) -> ModelRequest:
    """Return the request of a model call. It has no messages if none were recorded."""
    given, details = decoded(recorded(span.input)), _details(span)
    # Either may be partial: a long text is cut, and a span holds only so many attributes.
    messages = max(
        read_messages(given, Role.USER), _numbered(span, "llm.input_messages.", Role.USER), key=len
    )
    if not messages and given not in (None, "", [], {}):
        messages = [ChatMessage(Role.USER, as_text(asked(as_text(recorded(span.input)))))]
    messages = [message for message in messages if message.text not in _HIDDEN]
    settings = mapping(details.get("llm.invocation_parameters")) | object_at(given)
    # A reply of the Responses API repeats its request's instructions and tools.
    echoed = mapping(span.output) if '"instructions"' in string(span.output) else {}
    if messages and not any(message.role is Role.SYSTEM for message in messages):
        system = details.get("gen_ai.system_instructions") or echoed.get("instructions")
        messages = [*read_instructions(recorded(system)), *messages]
    limits = (details.get("gen_ai.request.max_tokens"), settings.get("max_tokens"))
    return ModelRequest(
        label(details.get("gen_ai.request.model")) or span.model,
        tuple(messages),
        _tools(details, [settings, object_at(settings, "config"), echoed, span.metadata]),
        next(filter(None, map(count, limits)), None),
    )


def model_reply(span: Span) -> ModelReply:
    """Return the reply of a model call. It has no message if none was recorded."""
    output = recorded(span.output)
    messages = read_messages(output, Role.ASSISTANT) or _numbered(
        span, "llm.output_messages.", Role.ASSISTANT
    )
    if not messages and decoded(output) not in (None, [], {}):
        text = decoded(output) if isinstance(decoded(output), str) else as_text(output)
        messages = [ChatMessage(Role.ASSISTANT, text)]
    if not any(message.tool_calls for message in messages):
        # Vercel's AI SDK and LiteLLM record the calls apart from the text.
        messages += read_messages(span.attributes.get("ai.response.toolCalls"), Role.ASSISTANT)
        numbered = _family(span.attributes, "gen_ai.completion.")
        calls = [it["function_call"] for it in numbered if "function_call" in it]
        messages += (
            read_messages({"role": "assistant", "tool_calls": calls}, Role.USER) if calls else []
        )
    said = [it for it in messages if it.role is Role.ASSISTANT and it.text not in _HIDDEN]
    is_counted = span.input_tokens is not None and span.output_tokens is not None
    return ModelReply(
        joined(said) if said else None,
        span.model,
        Usage(span.input_tokens or 0, span.output_tokens or 0) if is_counted else None,
        (span.finish_reason or finish_reason_in(output) or "").lower() in CUT_OFF,
        ProviderError(span.error or "") if span.status is SpanStatus.ERROR else None,
    )


def tool_call_id(span: Span) -> str | None:
    """Return the id that the model gave to the call which a tool's span records."""
    known = span.metadata | span.attributes
    ids = [*map(known.get, _CALL_IDS), *(it.tool_call_id for it in _tool_messages(span))]
    return next(filter(None, map(label, ids)), None)


def tool_arguments(span: Span) -> Any:
    """Return a tool's arguments, without the wrapping of the library that recorded them."""
    given = recorded(span.input) or span.attributes.get("tool_arguments")
    value = _literal(decoded(given))
    match value:
        case {"args": [], "kwargs": dict(named)}:
            return named
        case {"inputs": dict(named), "input_str": _} | {"type": "tool_call", "args": dict(named)}:
            return named
        case {"input": inner} if len(value) == 1 and isinstance(inner := _literal(inner), dict):
            return inner
    return value


def tool_result(span: Span) -> str | None:
    """Return a tool's result or error as text, or None if neither was recorded."""
    if messages := _tool_messages(span):
        return messages[-1].text
    output = recorded(span.output)
    if output is None:
        output = span.attributes.get("tool_response", span.error)
    match decoded(output):
        case str(text):
            return text
        case {"content": [{"type": "text"}, *_] as parts}:
            return text_of(parts)
    return None if output is None else as_text(output)


def _tool_messages(span: Span) -> list[ChatMessage]:
    if "tool_call_id" not in (text := as_text(span.output)):
        return []
    return [message for message in read_messages(text, Role.TOOL) if message.role is Role.TOOL]


def _details(span: Span) -> JsonObject:
    """Return a span's attributes, with those that came as a GenAI event."""
    details = span.attributes
    for event in span.events:
        if string(event.name).endswith("operation.details"):
            details = event.attributes | details
    return details


def _family(attributes: JsonObject, prefix: str) -> list[JsonObject]:
    flat = {key[len(prefix) :]: it for key, it in attributes.items() if key.startswith(prefix)}
    return objects(unflattened(flat)) or objects(decoded(attributes.get(prefix[:-1])))


def _numbered(span: Span, prefix: str, role: Role) -> list[ChatMessage]:
    listed = [unflattened(each) for each in _family(span.attributes, prefix)]
    return read_messages([object_at(each, "message") or each for each in listed], role)


def _tools(details: JsonObject, bodies: list[JsonObject]) -> tuple[ToolDefinition, ...]:
    lists = [
        [object_at(it, "tool").get("json_schema") or it for it in _family(details, "llm.tools.")],
        _family(details, "llm.request.functions."),
        *(decoded(details.get(key)) for key in _TOOL_LISTS),
        *(decoded(body.get("tools")) for body in bodies),
    ]
    given = next((each for each in lists if each and isinstance(each, list)), [])
    tools = [
        {**tool, "parameters": decoded(tool.get("parameters", tool.get("inputSchema")))}
        if tool.keys() & {"parameters", "inputSchema"}
        else tool
        for tool in objects([decoded(each) for each in given])
    ]
    declared = decode_request(WireFormat.GEMINI, {"tools": tools}).tools
    return declared or decode_request(WireFormat.OPENAI_CHAT, {"tools": tools}).tools


def _literal(value: Any) -> Any:
    """Return the dictionary that a text holds as Python prints it, or else the value itself."""
    if isinstance(value, str) and value.startswith("{'") and len(value) < _LONGEST_LITERAL:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return json.loads(json.dumps(ast.literal_eval(value)))
    return value


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str) if text.lstrip()[:1] in '[{"' else text
    except (ValueError, RecursionError):
        return text


def _only_argument(value: Any) -> Any:
    """Return the argument of a recorded call that had just one, or else the value itself."""
    match value:
        case {"args": list(args), "kwargs": dict(kwargs)} if len(args) + len(kwargs) == 1:
            return next(iter(args or kwargs.values()))
    return value
