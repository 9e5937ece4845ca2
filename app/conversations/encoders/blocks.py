"""Tool turns where a message is a list of blocks: Anthropic's, Bedrock's and Gemini's APIs."""

from collections.abc import Sequence
from copy import deepcopy

from typing_extensions import override

from app.conversations.encoders.encoder import (
    ANY_TOOL,
    AnsweredCall,
    Encoder,
    EntryList,
    ToolFilter,
    first_choices,
    object_arguments,
    remove_blocks,
    remove_entries,
)
from app.conversations.formats import anthropic, bedrock, gemini
from app.conversations.formats.fields import JsonObject, arguments_of, object_at, objects, string
from app.conversations.messages import ChatMessage, ToolCall, count


class _BlockEncoder(Encoder):
    """Calls are blocks of the assistant's message, and results blocks of the user's next one."""

    blocks_key, assistant = "content", "assistant"

    @override
    def call_items(self, entries: list[JsonObject]) -> list[JsonObject]:
        return [{"role": self.assistant, self.blocks_key: entries}]

    @override
    def result_items(self, entries: list[JsonObject]) -> list[JsonObject]:
        return [{"role": "user", self.blocks_key: entries}]

    @override
    def call_list(self, items: list[JsonObject], at: int) -> EntryList:
        blocks = items[at].get(self.blocks_key) if at < len(items) else None
        return EntryList(blocks if isinstance(blocks, list) else [])

    @override
    def result_list(self, items: list[JsonObject], at: int) -> EntryList:
        return self.call_list(items, at + 1)

    @override
    def add_results(self, items: list[JsonObject], at: int, entries: list[JsonObject]) -> None:
        self.call_list(items, at).entries[:0] = entries

    def _calls_one_of(self, block: JsonObject, tools: ToolFilter) -> bool:
        call = self.read_call(block)
        return bool(call and tools(call.name))

    def _remove_from(self, message: JsonObject, is_removed: ToolFilter) -> None:
        remove_entries(message, self.blocks_key, lambda it: self._calls_one_of(it, is_removed))


class AnthropicEncoder(_BlockEncoder):
    """Anthropic's Messages API."""

    @override
    def read(self, item: JsonObject) -> Sequence[ChatMessage]:
        return list(anthropic.read_message(item))

    @override
    def turn(self, events: Sequence[JsonObject]) -> list[JsonObject]:
        whole = [
            block
            for event in events
            for block in objects((object_at(event, "message") or event).get("content"))
        ]
        blocks = [*deepcopy(whole), *anthropic.streamed_blocks(events)]
        for block in blocks:
            if "input" in block:
                block["input"] = arguments_of(block["input"])
        return self.call_items([block for block in blocks if block.get("text") != ""])

    @override
    def read_call(self, entry: JsonObject) -> ToolCall | None:
        if entry.get("type") != "tool_use":
            return None
        given = arguments_of(entry.get("input"))
        return ToolCall(string(entry.get("name")), given, string(entry.get("id")))

    @override
    def is_result(self, entry: JsonObject) -> bool:
        return entry.get("type") == "tool_result"

    @override
    def call_entry(self, call: ToolCall) -> JsonObject:
        given = object_arguments(call)
        return {"type": "tool_use", "id": call.id, "name": call.name, "input": given}

    @override
    def result_entry(self, answered: AnsweredCall) -> JsonObject:
        result = {"content": answered.result, "is_error": answered.is_error}
        result |= answered.repeated("toolset_name")
        return {"type": "tool_result", "tool_use_id": answered.call.id, **result}

    @override
    def remove_calls(self, events: Sequence[JsonObject], is_removed: ToolFilter) -> None:
        removed = {
            count(event.get("index"))
            for event in events
            if self._calls_one_of(object_at(event, "content_block"), is_removed)
        }
        remove_blocks(events, "index", removed)
        for event in events:
            self._remove_from(object_at(event, "message") or event, is_removed)

    @override
    def forced_tool(self, body: JsonObject) -> str | None:
        choice = object_at(body, "tool_choice")
        return string(choice.get("name")) or (ANY_TOOL if choice.get("type") == "any" else None)

    @override
    def unforced(self, body: JsonObject) -> JsonObject:
        choice = {key: it for key, it in object_at(body, "tool_choice").items() if key != "name"}
        return {**body, "tool_choice": {**choice, "type": "auto"}}

    @override
    def continued(
        self,
        body: JsonObject,
        events: Sequence[JsonObject],
        turn: list[JsonObject],
        results: list[JsonObject],
    ) -> JsonObject:
        ids = ((object_at(event, "message") or event).get("id") for event in events)
        if body.get("thread") and (reply_id := next(filter(None, ids), None)):
            # The server keeps the thread under the id of its last reply.
            thread = {"type": "continue", "previous_message_id": reply_id}
            return self.with_history({**body, "thread": thread}, results)
        return super().continued(body, events, turn, results)


class BedrockEncoder(_BlockEncoder):
    """Amazon Bedrock's Converse API."""

    @override
    def read(self, item: JsonObject) -> Sequence[ChatMessage]:
        return bedrock.read_request({"messages": [item]}).messages

    @override
    def turn(self, events: Sequence[JsonObject]) -> list[JsonObject]:
        blocks: dict[int | None, JsonObject] = {}
        for event in events:
            if message := object_at(event, "output", "message"):
                return [deepcopy(message)]
            if piece := object_at(event, "start") or object_at(event, "delta"):
                _extend(blocks.setdefault(count(event.get("contentBlockIndex")), {}), piece)
        for block in blocks.values():
            if use := object_at(block, "toolUse"):
                use["input"] = arguments_of(use.get("input"))
            if "text" in (thought := object_at(block, "reasoningContent")):
                block["reasoningContent"] = {"reasoningText": thought}
        return self.call_items([block for block in blocks.values() if block.get("text") != ""])

    @override
    def read_call(self, entry: JsonObject) -> ToolCall | None:
        use = object_at(entry, "toolUse")
        if not use or use.get("type") == "server_tool_use":
            return None
        given = arguments_of(use.get("input"))
        return ToolCall(string(use.get("name")), given, string(use.get("toolUseId")))

    @override
    def is_result(self, entry: JsonObject) -> bool:
        return "toolResult" in entry

    @override
    def call_entry(self, call: ToolCall) -> JsonObject:
        given = object_arguments(call)
        return {"toolUse": {"toolUseId": call.id, "name": call.name, "input": given}}

    @override
    def result_entry(self, answered: AnsweredCall) -> JsonObject:
        result = {"toolUseId": answered.call.id, "content": [{"text": answered.result}]}
        return {"toolResult": result | ({"status": "error"} if answered.is_error else {})}

    @override
    def remove_calls(self, events: Sequence[JsonObject], is_removed: ToolFilter) -> None:
        removed = {
            count(event.get("contentBlockIndex"))
            for event in events
            if self._calls_one_of(object_at(event, "start"), is_removed)
        }
        remove_blocks(events, "contentBlockIndex", removed)
        for event in events:
            self._remove_from(object_at(event, "output", "message"), is_removed)

    @override
    def forced_tool(self, body: JsonObject) -> str | None:
        choice = object_at(body, "toolConfig", "toolChoice")
        named = string(object_at(choice, "tool").get("name"))
        return named or (ANY_TOOL if "any" in choice else None)

    @override
    def unforced(self, body: JsonObject) -> JsonObject:
        return {**body, "toolConfig": {**object_at(body, "toolConfig"), "toolChoice": {"auto": {}}}}

    @override
    def history(self, body: JsonObject) -> list[JsonObject]:
        """Bedrock refuses tool turns in a request that offers no tools."""
        return super().history(body) if body.get("toolConfig") else []


class GeminiEncoder(_BlockEncoder):
    """Gemini's generateContent. Calls may lack ids, and a request's keys have either case style."""

    history_key, blocks_key, assistant = "contents", "parts", "model"

    @override
    def read(self, item: JsonObject) -> Sequence[ChatMessage]:
        return list(gemini.read_content(item))

    @override
    def turn(self, events: Sequence[JsonObject]) -> list[JsonObject]:
        contents = (object_at(each, "content") for each in first_choices(events, "candidates"))
        parts = [part for content in contents for part in objects(content.get("parts"))]
        return self.call_items([deepcopy(part) for part in parts if part != {"text": ""}])

    @override
    def read_call(self, entry: JsonObject) -> ToolCall | None:
        return next(
            (call for each in self.read({"parts": [entry]}) for call in each.tool_calls), None
        )

    @override
    def is_result(self, entry: JsonObject) -> bool:
        return bool(entry.get("functionResponse") or entry.get("function_response"))

    @override
    def call_entry(self, call: ToolCall) -> JsonObject:
        return {"functionCall": {"name": call.name, "args": object_arguments(call), **_id(call)}}

    @override
    def lone_entry(self, answered: AnsweredCall) -> JsonObject:
        return self.call_entry(answered.call) | answered.repeated("thoughtSignature")

    @override
    def result_entry(self, answered: AnsweredCall) -> JsonObject:
        given = object_at(arguments_of(answered.result))
        if answered.is_error or not given:
            given = {"error" if answered.is_error else "result": answered.result}
        call = answered.call
        return {"functionResponse": {"name": call.name, "response": given, **_id(call)}}

    @override
    def remove_calls(self, events: Sequence[JsonObject], is_removed: ToolFilter) -> None:
        for event in events:
            for content in (object_at(it, "content") for it in objects(event.get("candidates"))):
                if content.get("parts"):
                    self._remove_from(content, is_removed)
                    content["parts"] = content["parts"] or [{"text": ""}]

    @override
    def forced_tool(self, body: JsonObject) -> str | None:
        tools = gemini.camel_case(gemini.camel_case(body).get("toolConfig"))
        settings = gemini.camel_case(tools.get("functionCallingConfig"))
        if string(settings.get("mode")).upper() != "ANY":
            return None
        names = settings.get("allowedFunctionNames")
        return string(names[0]) if isinstance(names, list) and len(names) == 1 else ANY_TOOL

    @override
    def unforced(self, body: JsonObject) -> JsonObject:
        tools = gemini.camel_case(gemini.camel_case(body).get("toolConfig"))
        others = {key: value for key, value in body.items() if key != "tool_config"}
        return {**others, "toolConfig": {**tools, "functionCallingConfig": {"mode": "AUTO"}}}

    @override
    def unanswerable(self, events: Sequence[JsonObject]) -> list[str]:
        """Calls whose arguments are streamed in pieces."""
        calls = (object_at(part, "functionCall") for part in self.turn(events)[0]["parts"])
        return [call["name"] for call in calls if call.get("willContinue") and call.get("name")]

    @override
    def usage_in(self, event: JsonObject) -> list[JsonObject]:
        return [object_at(event, "usageMetadata")]


def _id(call: ToolCall) -> JsonObject:
    return {"id": call.id} if call.id else {}


def _extend(block: JsonObject, piece: JsonObject) -> None:
    """Add a piece of a stream to its block."""
    for key, value in piece.items():
        if isinstance(value, dict):
            block[key] = object_at(block, key)
            _extend(block[key], value)
        else:
            block[key] = string(block.get(key)) + value if isinstance(value, str) else value
