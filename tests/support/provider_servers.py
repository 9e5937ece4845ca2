"""Scripted stand-ins for each provider's server, with the habits that break a naive client."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from app.conversations.decoding import WireFormat, api_of, decode_request
from app.conversations.messages import ToolCall

KEY = "the-key-of-this-server"
# Providers sign their reasoning, and want it back with the results of tools.
SIGNATURE = "c2lnbmVk"


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def decoded(self):
        path = self.path.partition("?")[0]
        return decode_request(api_of(path), self.body, path)


class ProviderServer:
    """Speaks the format that a request's path names. Every reply reports 100 + 10 tokens.

    `script` gets a Received, and gives text, a ToolCall, or (status, body).
    """

    def __init__(self):
        self.script = lambda _: "Hello"
        self.headers = {}
        # What a GET of each path gives.
        self.pages = {}
        self.received = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        self.received.append(request)
        api = api_of(request.path.partition("?")[0])
        reply = self.script(request) if api else (404, {"error": "no such path"})
        return reply if isinstance(reply, tuple) else (200, _SHAPES[api](reply))

    def _handler(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self._send(200 if self.path in server.pages else 404, server.pages.get(self.path))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {name.lower(): value for name, value in self.headers.items()}
                self._send(*server._answer(Received(self.path, headers, body)))

            def _send(self, status, body):
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {
                        "Content-Type": "application/json",
                        **server.headers,
                    }.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        return Handler


def _chat(reply):
    message = {"role": "assistant", "content": reply}
    if isinstance(reply, ToolCall):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"id": "abc123def", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call], "reasoning_content": SIGNATURE}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def _responses(reply):
    if isinstance(reply, ToolCall):
        call = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        output = [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE},
            {"type": "function_call", "id": "fc_1", "call_id": "call_1", **call},
        ]
    else:
        content = [{"type": "output_text", "text": reply, "annotations": []}]
        output = [{"type": "message", "id": "m", "role": "assistant", "content": content}]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "completed",
        "output": output,
        "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
    }


def _anthropic(reply):
    content = [{"type": "text", "text": reply}]
    if isinstance(reply, ToolCall):
        content = [
            {"type": "thinking", "thinking": "Hm", "signature": SIGNATURE},
            {"type": "tool_use", "id": "toolu_1", "name": reply.name, "input": reply.arguments},
        ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": content,
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


def _gemini(reply):
    part = {"text": reply}
    if isinstance(reply, ToolCall):
        call = {"name": reply.name, "args": reply.arguments}
        part = {"functionCall": call, "thoughtSignature": SIGNATURE}
    counts = {"promptTokenCount": 100, "candidatesTokenCount": 4, "thoughtsTokenCount": 6}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "modelVersion": "scripted",
        "usageMetadata": {**counts, "totalTokenCount": 110},
    }


def _bedrock(reply):
    content = [{"text": reply}]
    if isinstance(reply, ToolCall):
        content = [
            {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": SIGNATURE}}},
            {"toolUse": {"toolUseId": "t1", "name": reply.name, "input": reply.arguments}},
        ]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "end_turn",
        "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110},
    }


_SHAPES = {
    WireFormat.OPENAI_CHAT: _chat,
    WireFormat.OPENAI_RESPONSES: _responses,
    WireFormat.ANTHROPIC: _anthropic,
    WireFormat.GEMINI: _gemini,
    WireFormat.BEDROCK: _bedrock,
}
