"""Scripted APIs that make parallel calls, keep conversations, and refuse a faulty history.

As the real ones do, they refuse a call without a result, and a lost signature of reasoning.
"""

import json
from copy import deepcopy

from app.conversations.decoding import WireFormat, api_of, decode_request
from app.conversations.messages import Role
from tests.support.scripted_apis import _FORMATS, ScriptedApis, _fitted

SIGNATURE = "c2lnbmVk"


class StrictApis(ScriptedApis):
    """The script may also give a list of calls."""

    def __init__(self, script):
        super().__init__(script)
        self.bodies, self._histories, self._items = [], {}, {}

    def _answer(self, path, body):
        api = api_of(path)
        self.bodies.append(body)
        if api is WireFormat.OPENAI_RESPONSES:
            body = {**body, "input": self._whole_input(body)}
        if earlier := body.get("thread", {}).get("previous_message_id"):
            body = {**body, "messages": [*self._histories[earlier], *body["messages"]]}
        request = decode_request(api, body, path)
        self.requests.append(request)
        if fault := _fault(api, body, request):
            return 400, "application/json", json.dumps({"error": {"message": fault}})
        reply = self.script(request)
        replies = reply if isinstance(reply, list) else [_fitted(reply, request, body)]
        whole, events = _JOINS[api]([_FORMATS[api](request.model, each) for each in replies])
        if api is WireFormat.OPENAI_RESPONSES:
            history = [*body["input"], *whole["output"]]
            self._histories[body.get("conversation") or whole["id"]] = history
            self._items |= {item["id"]: item for item in whole["output"]}
        if "thread" in body:
            said = {"role": "assistant", "content": whole["content"]}
            self._histories[whole["id"]] = [*body["messages"], said]
        if not body.get("stream") and "streamGenerate" not in path:
            return 200, "application/json", json.dumps(whole)
        lines = [
            (f"event: {each['type']}\n" if "type" in each else "") + f"data: {json.dumps(each)}\n\n"
            for each in events
        ]
        end = "data: [DONE]\n\n" * (api is WireFormat.OPENAI_CHAT)
        return 200, "text/event-stream", "".join(lines) + end

    def _whole_input(self, body):
        given = body["input"]
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        earlier = self._histories.get(body.get("previous_response_id") or body.get("conversation"))
        return [
            self._items[each["id"]] if each.get("type") == "item_reference" else each
            for each in [*(earlier or []), *items]
        ]


def _fault(api, body, request):
    waiting = []
    for message in [*request.messages, None]:
        if message and message.role is Role.TOOL:
            answered = message.tool_name if api is WireFormat.GEMINI else message.tool_call_id
            if answered not in waiting[: 1 if api is WireFormat.GEMINI else None]:
                return f"The result {answered} follows no such call."
            waiting.remove(answered)
        elif waiting:
            return f"The calls {waiting} have no result."
        elif message:
            calls = message.tool_calls
            waiting = [call.name if api is WireFormat.GEMINI else call.id for call in calls]
    for turn in body.get("contents", body.get("messages", [])):
        blocks = turn.get("parts", turn.get("content"))
        has_call = '"tool_use"' in json.dumps(blocks) or "functionCall" in json.dumps(blocks)
        if has_call and SIGNATURE not in json.dumps(blocks[0]):
            return "A turn with calls has lost its signature."
    return None


def _chat(replies):
    (whole, events), *others = replies
    for index, (other, _) in enumerate(others, 1):
        call = other["choices"][0]["message"]["tool_calls"][0] | {"index": index}
        whole = deepcopy(whole)
        whole["choices"][0]["message"]["tool_calls"].append(call)
        given = call["function"]["arguments"]
        for piece in (
            call | {"function": call["function"] | {"arguments": given[:3]}},
            {"index": index, "function": {"arguments": given[3:]}},
        ):
            choice = {"index": 0, "delta": {"tool_calls": [piece]}}
            events.insert(-1, events[0] | {"choices": [choice]})
    return whole, events


def _responses(replies):
    (whole, events), *others = replies
    for index, (other, more) in enumerate(others, 1):
        whole["output"] += other["output"]
        events[-1:-1] = [each | {"output_index": index} for each in more[1:-1]]
    return whole, [each | {"sequence_number": number} for number, each in enumerate(events)]


def _anthropic(replies):
    whole, events = replies[0]
    thought = {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}
    deltas = [
        {"type": "thinking_delta", "thinking": "Hm."},
        {"type": "signature_delta", "signature": SIGNATURE},
    ]
    begun = thought | {"thinking": "", "signature": ""}
    middle = [
        {"type": "content_block_start", "index": 0, "content_block": begun},
        *({"type": "content_block_delta", "index": 0, "delta": each} for each in deltas),
        {"type": "content_block_stop", "index": 0},
        *(it | {"index": n} for n, (_, more) in enumerate(replies, 1) for it in more[1:-2]),
    ]
    blocks = [thought, *(each["content"][0] for each, _ in replies)]
    return whole | {"content": blocks}, [events[0], *middle, *events[-2:]]


def _gemini(replies):
    whole = replies[0][0]
    parts = [each["candidates"][0]["content"]["parts"][0] for each, _ in replies]
    parts[0]["thoughtSignature"] = SIGNATURE
    whole["candidates"][0]["content"]["parts"] = parts
    return whole, [whole]


_JOINS = {
    WireFormat.OPENAI_CHAT: _chat,
    WireFormat.OPENAI_RESPONSES: _responses,
    WireFormat.ANTHROPIC: _anthropic,
    WireFormat.GEMINI: _gemini,
}
