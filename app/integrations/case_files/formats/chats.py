"""Recorded chats, as fine-tuning files, OpenAI's evals and agent frameworks keep them."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import Any

from app.conversations import (
    ChatMessage,
    Role,
    ToolCall,
    WireFormat,
    decode_message,
    object_at,
    objects,
    string,
)
from app.core.text import after_reasoning, as_text
from app.integrations.case_files.details import expected_call, from_json_cell, unsupported
from app.integrations.case_files.rows import CaseRow, JsonObject, ReadContext, RecordedCall

# The names of LangChain and ShareGPT.
_ROLES = {"human": "user", "ai": "assistant", "gpt": "assistant", "chatbot": "assistant"}
_KNOWN_ROLES = ("system", "developer", "user", "assistant", "model", "tool", "function")
_MEDIA = ("image", "audio", "video", "file", "document")


@dataclass(frozen=True)
class RecordedMessage:
    """One message of a recorded chat."""

    message: ChatMessage
    # What the agent is given: the text, or the parts where an image or a file is among them.
    content: Any
    # OpenAI's `weight: 0` marks a reply that is not to be learned.
    is_example: bool = True


def read_chat(value: Any, where: str) -> list[RecordedMessage] | None:
    """Return the messages of a list of them, or of an object's `messages`. Else None."""
    if isinstance(value, dict):
        value = value.get("messages", [value])
    if not isinstance(value, list) or not value:
        return None
    messages = list(map(_in_usual_form, value))
    if not all(messages):
        return None
    return [each for message in messages for each in _decoded(message, where)]


def ends_in_a_reply(value: Any) -> bool:
    """Return whether a value is a chat, or one message, whose last word is the assistant's."""
    messages = value.get("messages", [value]) if isinstance(value, dict) else value
    last = messages[-1] if isinstance(messages, list) and messages else None
    return _in_usual_form(last).get("role") in ("assistant", "model")


def chat_row(row: CaseRow, chat: Sequence[RecordedMessage]) -> CaseRow:
    """Return a case that asks the chat's last question, with what came before it as history.

    The assistant's last reply is the label, unless the row has one.
    """
    asked = [index for index, each in enumerate(chat) if each.message.role is Role.USER]
    end = asked[-1] + 1 if asked else len(chat)
    replies = [each for each in chat[end:] if each.message.role is Role.ASSISTANT]
    last = replies[-1] if replies and replies[-1].is_example else None
    label = _answer(last) if last and not last.message.tool_calls else None
    calls = [call for each in chat for call in each.message.tool_calls]
    results, recorded = _tool_results([each.message for each in chat])
    history = [
        {"role": each.message.role.value, "content": each.content}
        for each in chat[:end]
        if each.content and each.message.role is not Role.TOOL
    ]
    turns = [chat[index].content for index in asked]
    # Without the replies between them, the questions are a script and no history.
    is_script = any(
        not any(each.message.role is Role.ASSISTANT for each in chat[first:second])
        for first, second in pairwise(asked)
    )
    return replace(
        row,
        input=history or None,
        expected=(label or None) if row.expected is None else row.expected,
        turns=row.turns or (turns if turns[1:] and not is_script else None),
        expected_tools=row.expected_tools or [expected_call(vars(it), "") for it in calls] or None,
        tool_results=row.tool_results or results or None,
        recorded_calls=row.recorded_calls or recorded or None,
        is_recorded=bool(history),
    )


def _tool_results(messages: Sequence[ChatMessage]) -> tuple[JsonObject, list[RecordedCall]]:
    """Return the results by tool, and call by call for each tool whose results differ."""
    waiting: list[ToolCall] = []
    answered: list[RecordedCall] = []
    for message in messages:
        waiting += message.tool_calls
        by_id = [call for call in waiting if call.id and call.id == message.tool_call_id]
        fitting = by_id or [call for call in waiting if call.name == message.tool_name]
        if message.role is Role.TOOL and fitting:
            waiting.remove(call := fitting[0])
            result, has_failed = from_json_cell(message.text), message.is_error
            answered.append(
                RecordedCall(
                    name=call.name, arguments=call.arguments, result=result, is_error=has_failed
                )
            )
    last = {each["name"]: each["result"] for each in answered}
    varying = {each["name"] for each in answered if each["result"] != last[each["name"]]}
    results = {name: result for name, result in last.items() if name not in varying}
    return results, [each for each in answered if each["name"] in varying]


def with_reply(row: CaseRow, where: str) -> CaseRow:
    """Return the row with the text and tool calls of an answer that is an assistant's message."""
    chat = read_chat(row.expected, where)
    if not chat or chat[-1].message.role is not Role.ASSISTANT:
        return row
    asked = [index for index, each in enumerate(chat) if each.message.role is Role.USER]
    calls = [call for each in chat[max(asked, default=0) :] for call in each.message.tool_calls]
    return replace(
        row,
        expected=_answer(chat[-1]) or None,
        expected_tools=[expected_call(vars(it), where) for it in calls] or row.expected_tools,
    )


def without_shared_instructions(rows: list[CaseRow], context: ReadContext) -> list[CaseRow]:
    """Drop the system messages that most chats start with, and make a lone message its text.

    Those stand for the agent's own prompt. One that differs by case is part of the case.
    """
    starts = Counter(as_text(_instructions(row)) for row in rows if row.is_recorded)

    def finished(row: CaseRow) -> CaseRow:
        messages, start = row.input, _instructions(row)
        if start and messages[len(start) :] and starts[as_text(start)] > starts.total() / 2:
            messages = messages[len(start) :]
            context.remark(
                f"The cases of {context.name} share a system message, which Ratchet left out: "
                "the agent has its own prompt."
            )
        if row.turns and row.expected_tools is None:
            context.remark(
                f"{context.name} has conversations of several turns. The agent gets the earlier "
                "turns as they were recorded, and only its last reply is scored."
            )
        is_text = len(messages) == 1 and isinstance(messages[0]["content"], str)
        return replace(row, input=messages[0]["content"] if is_text else messages)

    return [finished(row) if row.is_recorded else row for row in rows]


def _answer(reply: RecordedMessage) -> str:
    return after_reasoning(reply.message.text).strip()


def _instructions(row: CaseRow) -> list[JsonObject]:
    return list(takewhile(lambda message: message["role"] == Role.SYSTEM, row.input))


def _in_usual_form(given: Any) -> JsonObject:
    """Return the message with a `role`, or an empty object for anything else."""
    message = object_at(given, "data") or object_at(given, "kwargs") or object_at(given)
    role = string(message.get("role") or message.get("from") or message.get("type")).lower()
    role = role or string(object_at(given).get("type"))
    role = _ROLES.get(role, role)
    if role not in _KNOWN_ROLES or message.keys().isdisjoint(
        ("content", "value", "parts", "tool_calls", "function_call")
    ):
        return {}
    # LangChain keeps a call's arguments under `args`.
    calls = [{"arguments": it.get("args"), **it} for it in objects(message.get("tool_calls"))]
    return {"content": message.get("value"), **message, "role": role, "tool_calls": calls}


def _decoded(message: JsonObject, where: str) -> Iterator[RecordedMessage]:
    blocks = objects(message["content"])
    kinds = [string(block.get("type")) for block in blocks]
    parts: list[JsonObject] = []
    if "parts" in message:
        api = WireFormat.GEMINI
        parts = _gemini_parts(objects(message["parts"]), where)
    elif {"tool_use", "tool_result"} & set(kinds):
        api = WireFormat.ANTHROPIC
    else:
        api = WireFormat.OPENAI_CHAT
        parts = blocks if any(medium in kind for kind in kinds for medium in _MEDIA) else []
    for each in decode_message(api, message):
        yield RecordedMessage(each, parts or each.text, message.get("weight") != 0)


def _gemini_parts(parts: list[JsonObject], where: str) -> list[JsonObject]:
    """Return the parts as OpenAI writes them if there is an image, and else none."""
    converted: list[JsonObject] = []
    for part in parts:
        media = object_at(part, "inline_data") or object_at(part, "inlineData")
        kind = string(media.get("mime_type") or media.get("mimeType"))
        if part.get("file_data") or part.get("fileData") or (media and "image/" not in kind):
            raise unsupported(where, f"a file ({kind or 'file_data'}) in a message")
        if media:
            try:
                data = base64.b64encode(base64.urlsafe_b64decode(string(media.get("data"))))
            except ValueError:
                raise unsupported(where, "an image that is not base64") from None
            url = f"data:{kind};base64,{data.decode()}"
            converted.append({"type": "image_url", "image_url": {"url": url}})
        elif string(part.get("text")):
            converted.append({"type": "text", "text": part["text"]})
    return converted if any(part["type"] == "image_url" for part in converted) else []
