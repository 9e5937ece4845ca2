"""A scripted stand-in for the APIs of OpenAI, Anthropic and Gemini. It is no model.

Where a request demands a JSON schema or an output tool, the script's text fills every string of it.
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from uuid import uuid4

from app.conversations.decoding import WireFormat, api_of, decode_request
from app.conversations.messages import Role, ToolCall

_OUTPUT_TOOLS = ("final_result", "final_answer", "set_model_response")


def text_of(request, role):
    return "\n".join(each.text for each in request.messages if each.role is role)


def echo(request):
    """The instructions and what the user said, so that a test sees what reached the model."""
    return f"{text_of(request, Role.SYSTEM)} | {text_of(request, Role.USER)}"


class ScriptedApis:
    """`script` gets a `ModelRequest`, and gives text, a `ToolCall`, or a dictionary as JSON."""

    def __init__(self, script=echo):
        self.script, self.requests = script, []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def variables(self):
        """What points the providers' SDKs at it."""
        keys = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY")
        return dict.fromkeys(keys, "scripted-key") | {
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_BASE": self.url,
            "ANTHROPIC_BASE_URL": self.origin,
            "GOOGLE_GEMINI_BASE_URL": self.origin,
        }

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path, body):
        """Returns the status, the content type and the body."""
        api = api_of(path)
        if api not in _FORMATS:
            return 404, "application/json", json.dumps({"error": {"message": f"No {path} here."}})
        request = decode_request(api, body, path)
        self.requests.append(request)
        whole, events = _FORMATS[api](request.model, _fitted(self.script(request), request, body))
        if not body.get("stream") and "streamGenerate" not in path:
            return 200, "application/json", json.dumps(whole)
        named = (f"event: {each['type']}\n" if "type" in each else "" for each in events)
        lines = [
            f"{name}data: {json.dumps(each)}\n\n" for name, each in zip(named, events, strict=True)
        ]
        return (
            200,
            "text/event-stream",
            "".join(lines) + "data: [DONE]\n\n" * (api is WireFormat.OPENAI_CHAT),
        )

    def _handler(self):
        apis = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, kind, text = apis._answer(urlsplit(self.path).path, body)
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.send_header("Content-Type", kind)
                    self.send_header("Content-Length", str(len(text.encode())))
                    self.end_headers()
                    self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        return Handler


def _fitted(reply, request, body):
    if isinstance(reply, ToolCall):
        return reply
    if isinstance(reply, dict):
        return json.dumps(reply)
    if tool := _output_tool(request, body):
        return ToolCall(tool.name, filled(tool.parameters or {}, reply))
    for path in (
        "response_format.json_schema.schema", "text.format.schema", "output_config.format.schema",
        "output_format.schema", "generationConfig.responseJsonSchema",
        "generationConfig.responseSchema",
    ):  # fmt: skip
        if schema := _at(body, path):
            return json.dumps(filled(schema, reply))
    is_json = "json_object" in (_at(body, "response_format.type"), _at(body, "text.format.type"))
    return json.dumps({"answer": reply}) if is_json else reply


def _at(value, path):
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _output_tool(request, body):
    named = _at(body, "tool_choice.function.name") or _at(body, "tool_choice.name")
    is_forced = body.get("tool_choice") == "required" or _at(body, "tool_choice.type") == "any"
    tools = [each for each in request.tools if each.name.startswith(named or _OUTPUT_TOOLS)]
    return next(iter(tools or request.tools[-1:] * is_forced), None)


def filled(schema, text, root=None, depth=0):
    """The plainest value that a JSON schema allows. Each flag is true, so guardrails pass."""
    root = root or schema
    if "$ref" in schema:
        target = _at(root, schema["$ref"].removeprefix("#/").replace("/", "."))
        return filled(target or root, text, root, depth + 1)
    if "enum" in schema or "const" in schema:
        options = schema.get("enum") or [schema["const"]]
        return text if text in options else options[0]
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return filled(options[-1 if depth > 6 else 0], text, root, depth + 1)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = (kind[0] if isinstance(kind, list) else kind).lower()
    if kind == "object":
        fields = schema.get("properties", {}).items()
        return {name: filled(each, text, root, depth + 1) for name, each in fields}
    if kind == "array":
        count = schema.get("minItems") or int(depth < 6)
        return [filled(schema.get("items", {}), text, root, depth + 1) for _ in range(count)]
    if kind in ("integer", "number"):
        return max(schema.get("minimum", 1), min(1, schema.get("maximum", 1)))
    return {"boolean": True, "null": None}.get(kind, text[: schema.get("maxLength")])


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _chat(model, reply):
    message, deltas = {"role": "assistant", "content": reply}, []
    if isinstance(reply, ToolCall):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    else:
        deltas = [{"role": "assistant", "content": half} for half in _halves(reply)]
    end = {"index": 0, "finish_reason": "stop" if deltas else "tool_calls"}
    usage = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}
    head = {"id": f"chatcmpl-{uuid4().hex}", "created": 1, "model": model}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [{"index": 0, "delta": each}]} for each in deltas or [message]]
    whole = head | {"object": "chat.completion", "choices": [end | {"message": message}]}
    last = chunk | {"choices": [end | {"delta": {}}], "usage": usage}
    return whole | {"usage": usage}, [*events, last]


def _responses(model, reply):
    item = {"id": f"item_{uuid4().hex}", "status": "completed"}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    if isinstance(reply, ToolCall):
        item |= {"type": "function_call", "call_id": f"call_{uuid4().hex}", "name": reply.name}
        item["arguments"] = json.dumps(reply.arguments)
        begun = item | {"arguments": ""}
        middle = [("function_call_arguments.delta", place | {"delta": item["arguments"]})]
    else:
        part = {"type": "output_text", "text": reply, "annotations": []}
        item |= {"type": "message", "role": "assistant", "content": [part]}
        begun = item | {"content": []}
        middle = [
            ("content_part.added", place | {"part": part | {"text": ""}}),
            *(
                ("output_text.delta", place | {"delta": half, "logprobs": []})
                for half in _halves(reply)
            ),
            ("output_text.done", place | {"text": reply, "logprobs": []}),
        ]
    usage = {"input_tokens": 20, "output_tokens": 5, "total_tokens": 25}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    whole = {"id": f"resp_{uuid4().hex}", "object": "response", "created_at": 1, "model": model}
    whole |= {"status": "completed", "output": [item], "usage": usage, "tools": []}
    whole |= {"tool_choice": "auto", "parallel_tool_calls": True}
    events = [
        ("created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}}),
        ("output_item.added", {"output_index": 0, "item": begun}),
        *middle,
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole}),
    ]
    return whole, [
        {"type": f"response.{name}", "sequence_number": number, **fields}
        for number, (name, fields) in enumerate(events)
    ]


def _anthropic(model, reply):
    if isinstance(reply, ToolCall):
        begun = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": reply.name, "input": {}}
        block, reason = begun | {"input": reply.arguments}, "tool_use"
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}]
    else:
        begun = {"type": "text", "text": ""}
        block, reason = begun | {"text": reply}, "end_turn"
        deltas = [{"type": "text_delta", "text": half} for half in _halves(reply)]
    usage, end = {"input_tokens": 20, "output_tokens": 5}, {"stop_reason": reason}
    head = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    return head | end | {"content": [block], "usage": usage}, [
        {"type": "message_start", "message": head | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": begun},
        *({"type": "content_block_delta", "index": 0, "delta": each} for each in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": usage},
        {"type": "message_stop"},
    ]


def _gemini(model, reply):
    is_call = isinstance(reply, ToolCall)
    part = (
        {"functionCall": {"name": reply.name, "args": reply.arguments}}
        if is_call
        else {"text": reply}
    )
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    # A reply to a request with Google's search tool has this.
    candidate["groundingMetadata"] = {"groundingChunks": [], "groundingSupports": []}
    usage = {"promptTokenCount": 20, "candidatesTokenCount": 5, "totalTokenCount": 25}
    whole = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}
    return whole, [whole]


_FORMATS = {
    WireFormat.OPENAI_CHAT: _chat,
    WireFormat.OPENAI_RESPONSES: _responses,
    WireFormat.ANTHROPIC: _anthropic,
    WireFormat.GEMINI: _gemini,
}
