"""Tool turns in OpenAI's chat completions, and in Ollama's own API, which resembles them."""

import json
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from typing_extensions import override

from app.conversations.encoders.encoder import (
    ANY_TOOL,
    AnsweredCall,
    Encoder,
    EntryList,
    ToolFilter,
    first_choices,
    object_arguments,
    remove_entries,
)
from app.conversations.formats.fields import JsonObject, object_at, objects, string, text_of
from app.conversations.formats.openai_chat import read_message
from app.conversations.messages import ChatMessage, ToolCall, count

# A reply has these, and a request may not.
_ONLY_IN_REPLIES = ("role", "annotations", "audio", "tool_calls", "index", "channel")


@dataclass
class _StreamedCall:
    """The pieces in which a stream sends one call."""

    pieces: list[JsonObject] = field(default_factory=list)

    @property
    def entry(self) -> JsonObject:
        entry: JsonObject = {"type": "function"}
        kind = "custom" if any(piece.get("custom") for piece in self.pieces) else "function"
        name = given = ""
        for piece in self.pieces:
            entry |= {key: deepcopy(it) for key, it in piece.items() if it and key != "index"}
            part = object_at(piece, kind)
            # Some servers repeat the name in every piece.
            name += "" if part.get("name") == name else string(part.get("name"))
            given += text_of(part.get("arguments", part.get("input")))
        return entry | {kind: {"name": name, "input" if kind == "custom" else "arguments": given}}


class ChatEncoder(Encoder):
    """Calls stand in the assistant's message, and each result is a message."""

    @override
    def read(self, item: JsonObject) -> Sequence[ChatMessage]:
        return [read_message(item)]

    @override
    def turn(self, events: Sequence[JsonObject]) -> list[JsonObject]:
        choices = list(first_choices(events, "choices"))
        if choices and (whole := object_at(choices[-1], "message")):
            return [_joined([whole], deepcopy(objects(whole.get("tool_calls"))))]
        deltas = [object_at(choice, "delta") for choice in choices]
        return [_joined(deltas, [call.entry for call in _streamed_calls(deltas)])]

    @override
    def read_call(self, entry: JsonObject) -> ToolCall | None:
        return read_message({"tool_calls": [entry]}).tool_calls[0]

    @override
    def is_result(self, entry: JsonObject) -> bool:
        return entry.get("role") == "tool"

    @override
    def call_entry(self, call: ToolCall) -> JsonObject:
        function = {"name": call.name, "arguments": json.dumps(object_arguments(call))}
        return {"id": call.id, "type": "function", "function": function}

    @override
    def result_entry(self, answered: AnsweredCall) -> JsonObject:
        return {"role": "tool", "tool_call_id": answered.call.id, "content": answered.result}

    @override
    def call_items(self, entries: list[JsonObject]) -> list[JsonObject]:
        return [_joined([], entries)]

    @override
    def result_items(self, entries: list[JsonObject]) -> list[JsonObject]:
        return entries

    @override
    def call_list(self, items: list[JsonObject], at: int) -> EntryList:
        entries = items[at].get("tool_calls")
        return EntryList(entries if isinstance(entries, list) else [])

    @override
    def result_list(self, items: list[JsonObject], at: int) -> EntryList:
        return EntryList(items, at + 1)

    @override
    def remove_calls(self, events: Sequence[JsonObject], is_removed: ToolFilter) -> None:
        def is_removed_entry(entry: JsonObject) -> bool:
            call = self.read_call(entry)
            return bool(call and is_removed(call.name))

        for pieces in _by_choice(events):
            deltas = [object_at(each, "delta") for each in pieces]
            messages = [object_at(each, "message") for each in pieces]
            streamed = _streamed_calls(deltas)
            kept = [call for call in streamed if not is_removed_entry(call.entry)]
            had_calls = any(each.get("tool_calls") for each in (*deltas, *messages))
            for message in messages:
                remove_entries(message, "tool_calls", is_removed_entry)
            if len(kept) < len(streamed):
                _keep_only(deltas, kept)
            if had_calls and not kept and not any(each.get("tool_calls") for each in messages):
                _end_without_calls(pieces)

    @override
    def forced_tool(self, body: JsonObject) -> str | None:
        choice = body.get("tool_choice") or body.get("function_call")
        named = object_at(choice, "function") or object_at(choice, "custom") or object_at(choice)
        mode = (object_at(choice, "allowed_tools") or object_at(choice)).get("mode", choice)
        return string(named.get("name")) or (ANY_TOOL if mode in ("required", "any") else None)

    @override
    def unforced(self, body: JsonObject) -> JsonObject:
        return {**body, "tool_choice": "auto"}

    @override
    def unanswerable(self, events: Sequence[JsonObject]) -> list[str]:
        """The `function_call` that came before tool calls."""
        names = (
            "".join(
                string(object_at(piece, key, "function_call").get("name"))
                for piece in pieces
                for key in ("message", "delta")
            )
            for pieces in _by_choice(events)
        )
        return list(filter(None, names))


class OllamaEncoder(ChatEncoder):
    """Calls come whole and may lack ids, and their arguments are an object."""

    @override
    def turn(self, events: Sequence[JsonObject]) -> list[JsonObject]:
        pieces = [object_at(event, "message") for event in events]
        calls = [call for piece in pieces for call in objects(piece.get("tool_calls"))]
        return [_joined(pieces, deepcopy(calls))]

    @override
    def call_entry(self, call: ToolCall) -> JsonObject:
        return {"function": {"name": call.name, "arguments": object_arguments(call)}}

    @override
    def result_entry(self, answered: AnsweredCall) -> JsonObject:
        return {"role": "tool", "tool_name": answered.call.name, "content": answered.result}

    @override
    def remove_calls(self, events: Sequence[JsonObject], is_removed: ToolFilter) -> None:
        def is_removed_entry(entry: JsonObject) -> bool:
            return is_removed(string(object_at(entry, "function").get("name")))

        for event in events:
            remove_entries(object_at(event, "message"), "tool_calls", is_removed_entry)

    @override
    def usage_in(self, event: JsonObject) -> list[JsonObject]:
        return [event] if event.get("done") else []


def _by_choice(events: Sequence[JsonObject]) -> list[list[JsonObject]]:
    choices: dict[int, list[JsonObject]] = {}
    for event in events:
        for piece in objects(event.get("choices")):
            choices.setdefault(count(piece.get("index")) or 0, []).append(piece)
    return list(choices.values())


def _streamed_calls(deltas: Sequence[JsonObject]) -> list[_StreamedCall]:
    """Group the pieces by call. Some servers give every call the same index, or none."""
    calls: list[_StreamedCall] = []
    latest: dict[int | None, _StreamedCall] = {}
    for piece in (piece for delta in deltas for piece in objects(delta.get("tool_calls"))):
        index, name = count(piece.get("index")), object_at(piece, "function").get("name")
        known = latest.get(index)
        has_other_id = known and piece.get("id") not in (None, "", known.pieces[0].get("id"))
        if known is None or (name and (has_other_id or (index is None and not piece.get("id")))):
            calls.append(known := _StreamedCall())
            latest[index] = known
        known.pieces.append(piece)
    return calls


def _keep_only(deltas: Sequence[JsonObject], kept: Sequence[_StreamedCall]) -> None:
    numbers = {id(piece): number for number, call in enumerate(kept) for piece in call.pieces}
    for delta in deltas:
        remove_entries(delta, "tool_calls", lambda piece: id(piece) not in numbers)
        for piece in objects(delta.get("tool_calls")):
            piece["index"] = numbers[id(piece)]
        if not delta.get("tool_calls"):
            delta.pop("tool_calls", None)


def _end_without_calls(pieces: Sequence[JsonObject]) -> None:
    for piece in pieces:
        if message := object_at(piece, "message"):
            message.pop("tool_calls", None)
            message["content"] = message.get("content") or ""
        if piece.get("finish_reason") == "tool_calls":
            piece["finish_reason"] = "stop"


def _joined(pieces: Iterable[JsonObject], calls: list[JsonObject]) -> JsonObject:
    """Put a message together. Servers keep reasoning and its signatures in fields of their own."""
    message: JsonObject = {}
    for piece in pieces:
        for key, value in piece.items():
            if value and key not in _ONLY_IN_REPLIES:
                is_more = isinstance(value, str | list) and type(message.get(key)) is type(value)
                message[key] = message[key] + value if is_more else value
    return {"role": "assistant", "content": "", **message, "tool_calls": calls}
