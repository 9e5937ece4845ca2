"""A scripted provider that speaks five wire formats and keeps its own bill. It is no model."""

import json
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# In USD for a million tokens of input, cached input and output, as their makers list them.
PRICES = {
    "gpt-4.1": (2, 0.5, 8),
    "claude-haiku-4-5": (1, 0.1, 5),
    "gemini-2.5-flash": (0.3, 0.03, 2.5),
    "house-model": (3, 3, 9),
}
_LIMIT_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")


@dataclass
class Said:
    """What the provider answers, and the tokens that it bills for that."""

    text: str = "Hello there"
    # A tool's name and arguments.
    call: tuple | None = None
    cached: int = 0
    written: int = 20
    # Billed as output, and shown in the total alone where the format allows.
    reasoning: int = 0
    read: int | None = None
    is_cut_off: bool = False


@dataclass
class Received:
    path: str
    headers: dict
    raw: bytes
    body: dict = field(default_factory=dict)


class BillingProvider:
    """`script` gets a Received. It gives Said, or a status with a body, or a list of raw chunks."""

    def __init__(self):
        self.script = lambda _: Said()
        self.requests = []
        self.bill = 0.0
        self.tokens = 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url, self.key = f"{self.origin}/v1", None
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        self.requests.append(request)
        said, body, path = self.script(request), request.body, request.path
        if isinstance(said, tuple):
            return said[0], "application/json", [json.dumps(said[1]).encode()]
        if not isinstance(said, Said):
            return 200, "text/event-stream", said
        model = body.get("model") or path.split("/models/")[1].partition(":")[0]
        self._charge(said, model, request)
        is_stream = body.get("stream", path == "/api/chat") or "stream" in path
        shape = next(shape for ending, shape in SHAPES.items() if ending in path)
        whole, events = shape(said, model, body)
        if not is_stream:
            return 200, "application/json", [json.dumps(whole).encode()]
        if path == "/api/chat":
            return 200, "application/x-ndjson", [json.dumps(it).encode() + b"\n" for it in events]
        return 200, "text/event-stream", list(map(server_sent, events))

    def _charge(self, said, model, request):
        body = request.body
        limits = [
            *map(body.get, _LIMIT_NAMES),
            body.get("generationConfig", {}).get("maxOutputTokens"),
        ]
        if (limit := next(filter(None, limits), None)) and said.written + said.reasoning > limit:
            said.written, said.reasoning, said.is_cut_off = limit, 0, True
        said.read = said.read or len(request.raw) // 4 + said.cached
        read, cached, written = PRICES.get(model, (0, 0, 0))
        output = said.written + said.reasoning
        with self._lock:
            self.tokens += said.read + output
            self.bill += (
                read * (said.read - said.cached) + cached * said.cached + written * output
            ) / 1e6

    def _handler(self):
        provider = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                raw = self.rfile.read(int(self.headers["Content-Length"]))
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Received(self.path, headers, raw)
                with suppress(ValueError):
                    request.body = json.loads(raw)
                status, kind, chunks = provider._answer(request)
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.send_header("Content-Type", kind)
                    self.send_header("Transfer-Encoding", "chunked")
                    self.end_headers()
                    for chunk in chunks:
                        self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
                    self.wfile.write(b"0\r\n\r\n")

            def handle(self):
                with suppress(ConnectionError):
                    super().handle()

            def log_message(self, *_):
                pass

        return Handler


def server_sent(event):
    if event == "[DONE]":
        return b"data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(said, model, body):
    usage = {
        "prompt_tokens": said.read,
        "completion_tokens": said.written,
        "total_tokens": said.read + said.written + said.reasoning,
        "prompt_tokens_details": {"cached_tokens": said.cached},
    }
    message, reason = {"role": "assistant", "content": said.text}, "stop"
    deltas = [{"role": "assistant", "content": half} for half in _halves(said.text)]
    if said.call:
        name, arguments = said.call[0], json.dumps(said.call[1])
        call = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": ""}}
        whole_call = {**call, "function": {"name": name, "arguments": arguments}}
        message, reason = {**message, "content": None, "tool_calls": [whole_call]}, "tool_calls"
        pieces = [call, *({"function": {"arguments": half}} for half in _halves(arguments))]
        deltas = [{"role": "assistant", "tool_calls": [{"index": 0, **it}]} for it in pieces]
    reason = "length" if said.is_cut_off else reason
    head = {"id": "c", "created": 1, "model": model, "object": "chat.completion.chunk"}
    events = [{**head, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events.append({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    if body.get("stream_options", {}).get("include_usage"):
        events.append({**head, "choices": [], "usage": usage})
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    whole = {**head, "object": "chat.completion", "choices": choices, "usage": usage}
    return whole, [*events, "[DONE]"]


def _responses(said, model, body):
    part = {"type": "output_text", "text": said.text, "annotations": []}
    item = {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
    if said.call:
        named = {"name": said.call[0], "arguments": json.dumps(said.call[1])}
        item = {
            "type": "function_call",
            "id": "f",
            "call_id": "call_1",
            "status": "completed",
            **named,
        }
    usage = {
        "input_tokens": said.read,
        "output_tokens": said.written + said.reasoning,
        "total_tokens": said.read + said.written + said.reasoning,
        "input_tokens_details": {"cached_tokens": said.cached},
        "output_tokens_details": {"reasoning_tokens": said.reasoning},
    }
    head = {"id": "r", "object": "response", "created_at": 1, "model": model}
    whole = {**head, "status": "completed", "output": [item], "usage": usage}
    place = {"item_id": "m", "output_index": 0, "content_index": 0}
    events = [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": {**item, "content": []}},
        *(
            {"type": "response.output_text.delta", "delta": it, **place}
            for it in _halves(said.text)
        ),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, events


def _anthropic(said, model, body):
    block, empty = {"type": "text", "text": said.text}, {"type": "text", "text": ""}
    deltas = [{"type": "text_delta", "text": half} for half in _halves(said.text)]
    if said.call:
        empty = {"type": "tool_use", "id": "toolu_1", "name": said.call[0], "input": {}}
        block, halves = {**empty, "input": said.call[1]}, _halves(json.dumps(said.call[1]))
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
    reason = "max_tokens" if said.is_cut_off else "tool_use" if said.call else "end_turn"
    read = {"input_tokens": said.read - said.cached, "cache_read_input_tokens": said.cached}
    written = {"output_tokens": said.written + said.reasoning}
    head = {"id": "m", "type": "message", "role": "assistant", "model": model}
    begun = {**head, "content": [], "usage": {**read, "output_tokens": 1}}
    events = [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": written},
        {"type": "message_stop"},
    ]
    return {**head, "content": [block], "stop_reason": reason, "usage": {**read, **written}}, events


def _gemini(said, model, body):
    usage = {
        "promptTokenCount": said.read,
        "cachedContentTokenCount": said.cached,
        "candidatesTokenCount": said.written,
        "thoughtsTokenCount": said.reasoning,
        "totalTokenCount": said.read + said.written + said.reasoning,
    }

    def event(part, **more):
        candidate = {"content": {"role": "model", "parts": [part]}, "index": 0, **more}
        return {"candidates": [candidate], "modelVersion": model}

    ending = {"finishReason": "MAX_TOKENS" if said.is_cut_off else "STOP"}
    if said.call:
        call = {"functionCall": {"name": said.call[0], "args": said.call[1]}}
        whole = {**event(call, **ending), "usageMetadata": usage}
        return whole, [whole]
    first, last = _halves(said.text)
    events = [event({"text": first}), {**event({"text": last}, **ending), "usageMetadata": usage}]
    return {**event({"text": said.text}, **ending), "usageMetadata": usage}, events


def _ollama(said, model, body):
    def event(text):
        return {"model": model, "message": {"role": "assistant", "content": text}, "done": False}

    counts = {"prompt_eval_count": said.read, "eval_count": said.written + said.reasoning}
    ending = {"done": True, "done_reason": "stop", **counts}
    return {**event(said.text), **ending}, [
        *map(event, _halves(said.text)),
        {**event(""), **ending},
    ]


SHAPES = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/messages": _anthropic,
    "enerateContent": _gemini,
    "/api/chat": _ollama,
}


class SlowProvider(BillingProvider):
    """Answers with the last word of its input, after `seconds`."""

    def __init__(self):
        super().__init__()
        self.seconds, self.written, self.at_once, self.peak = 0.15, 20, 0, 0
        self.script = self._slowly

    @property
    def inputs(self):
        return Counter(each.body["messages"][0]["content"] for each in self.requests)

    def _slowly(self, request):
        with self._lock:
            self.at_once += 1
            self.peak = max(self.peak, self.at_once)
        time.sleep(self.seconds)
        with self._lock:
            self.at_once -= 1
        return Said(request.body["messages"][0]["content"].split()[-1], written=self.written)
