"""Tool turns in OpenAI's Responses API."""

import json
from collections.abc import Sequence
from copy import deepcopy

from typing_extensions import override

from app.conversations.encoders.encoder import (
    AnsweredCall,
    EntryList,
    ToolFilter,
    object_arguments,
    remove_blocks,
    remove_entries,
)
from app.conversations.encoders.openai_chat import ChatEncoder
from app.conversations.formats.fields import JsonObject, arguments_of, object_at, objects, string
from app.conversations.formats.openai_responses import read_items
from app.conversations.messages import ChatMessage, ToolCall, count

_CALLS = ("function_call", "custom_tool_call")
# The application runs these too, and each has a result of its own shape.
_BUILT_IN_CALLS = ("computer_call", "shell_call", "local_shell_call", "apply_patch_call")


class ResponsesEncoder(ChatEncoder):
    """Each call and each result is an item. The server may keep the history itself."""

    history_key = "input"

    @override
    def read(self, item: JsonObject) -> Sequence[ChatMessage]:
        return read_items([item])

    @override
    def turn(self, events: Sequence[JsonObject]) -> list[JsonObject]:
        outputs = [objects(_response(event).get("output")) for event in events]
        done = [
            object_at(event, "item")
            for event in events
            if event.get("type") == "response.output_item.done"
        ]
        items = next(filter(None, reversed(outputs)), done)
        return [
            {key: value for key, value in deepcopy(item).items() if value is not None}
            for item in items
        ]

    @override
    def read_call(self, entry: JsonObject) -> ToolCall | None:
        if entry.get("type") not in _CALLS:
            return None
        given = entry.get("input") if self.takes_text(entry) else entry.get("arguments")
        call_id = string(entry.get("call_id")) or None
        return ToolCall(string(entry.get("name")), arguments_of(given), call_id)

    @override
    def is_result(self, entry: JsonObject) -> bool:
        return string(entry.get("type")).endswith("_call_output")

    @override
    def call_entry(self, call: ToolCall) -> JsonObject:
        given = json.dumps(object_arguments(call))
        return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": given}

    @override
    def result_entry(self, answered: AnsweredCall) -> JsonObject:
        kind = object_at(answered.entry).get("type", "function_call")
        result = {"call_id": answered.call.id, "output": answered.result}
        return {"type": f"{kind}_output", **result, **answered.repeated("caller")}

    @override
    def call_items(self, entries: list[JsonObject]) -> list[JsonObject]:
        return entries

    @override
    def call_list(self, items: list[JsonObject], at: int) -> EntryList:
        return EntryList(items, at)

    @override
    def result_list(self, items: list[JsonObject], at: int) -> EntryList:
        return EntryList(items, at)

    @override
    def remove_calls(self, events: Sequence[JsonObject], is_removed: ToolFilter) -> None:
        def is_removed_item(item: JsonObject) -> bool:
            return item.get("type") in _CALLS and is_removed(string(item.get("name")))

        begun = [event for event in events if is_removed_item(object_at(event, "item"))]
        ids = [item_id for event in begun if (item_id := event["item"].get("id"))]
        remove_blocks(events, "output_index", {count(each.get("output_index")) for each in begun})
        for event in events:
            remove_entries(_response(event), "output", is_removed_item)
            if is_removed_item(object_at(event, "item")) or event.get("item_id") in ids:
                event.clear()

    @override
    def unanswerable(self, events: Sequence[JsonObject]) -> list[str]:
        kinds = (string(item.get("type")) for item in self.turn(events))
        return [kind.removesuffix("_call") for kind in kinds if kind in _BUILT_IN_CALLS]

    @override
    def history(self, body: JsonObject) -> list[JsonObject]:
        if isinstance(text := body.get("input"), str):
            return [{"role": "user", "content": text}]
        return super().history(body)

    @override
    def with_history(self, body: JsonObject, items: list[JsonObject]) -> JsonObject:
        if body.get("store") is False:
            # The server has not kept this reasoning, and would not find it by its id.
            items = [
                item
                for item in items
                if item.get("type") != "reasoning"
                or item.get("encrypted_content")
                or item.get("content")
            ]
        return super().with_history(body, items)

    @override
    def continued(
        self,
        body: JsonObject,
        events: Sequence[JsonObject],
        turn: list[JsonObject],
        results: list[JsonObject],
    ) -> JsonObject:
        if body.get("conversation"):
            # The server has added the request and its reply to the conversation.
            return self.with_history(body, results)
        return super().continued(body, events, turn, results)


def _response(event: JsonObject) -> JsonObject:
    return object_at(event, "response") or event
