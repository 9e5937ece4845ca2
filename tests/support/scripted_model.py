"""A scripted stand-in for an OpenAI-compatible server and for Anthropic's. It is no model."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from app.integrations.brains.reply import PROBE


@dataclass
class Raw:
    """A reply as it goes over the wire. Its chunks may be slow, or never end."""

    chunks: Iterable[bytes]
    status: int = 200
    headers: dict = field(default_factory=dict)


class ScriptedModel:
    """`script` gets a request's messages.

    It gives text, (text, finish_reason), a status, Raw, or for OpenAI's API a list of ToolCall.
    """

    def __init__(self):
        self.script = lambda messages: ""
        self.key = None
        # The input and output tokens that each reply reports.
        self.usage = None
        self.requests = []
        # The tiny calls with which Ratchet checks a model. They do not reach the script.
        self.probes = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def as_brain(self):
        return {"model": "openai:scripted", "url": self.url, "key": self.key}

    def replies(self, *replies):
        """Gives these in turn, and the last one from then on."""
        self.script = lambda _: replies[min(len(self.requests), len(replies)) - 1]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path, body):
        if is_probe(body):
            self.probes.append(body)
            reply, usage = "ok", self.usage and (0, 0)
        else:
            self.requests.append(body)
            reply, usage = self.script(_plain(body["messages"])), self.usage
        if isinstance(reply, Raw):
            return reply
        if isinstance(reply, int):
            return _json(reply, {"error": {"message": f"scripted {reply}"}})
        text, finish_reason = reply if isinstance(reply, tuple) else (reply, "stop")
        shape = {"/v1/chat/completions": _completion, "/v1/messages": _message}.get(
            urlsplit(path).path
        )
        return _json(200, shape(text, finish_reason, usage)) if shape else _json(404, {})

    def _handler(self):
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self._send(self._refusal() or _json(404, {}))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self._send(self._refusal() or model._answer(self.path, body))

            def _refusal(self):
                sent = self.headers["Authorization"] or f"Bearer {self.headers['X-Api-Key']}"
                if model.key and sent != f"Bearer {model.key}":
                    return _json(401, {"error": {"message": "wrong key"}})
                return None

            def _send(self, reply):
                with suppress(ConnectionError):
                    self.send_response(reply.status)
                    self.send_header("Content-Type", "application/json")
                    for name, value in reply.headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    for chunk in reply.chunks:
                        self.wfile.write(chunk)

            def log_message(self, *_):
                pass

        return Handler


def is_probe(body):
    return _plain(body.get("messages", [])) == PROBE


def _plain(messages):
    """Anthropic's API gets each text as a list of one block."""
    return [
        {**each, "content": content[0]["text"]}
        if isinstance(content := each.get("content"), list)
        and [part.get("type") for part in content] == ["text"]
        else each
        for each in messages
    ]


def _json(status, body):
    return Raw([json.dumps(body).encode()], status, {"retry-after-ms": "1"})


def _completion(text, finish_reason, usage):
    message = {"role": "assistant", "content": text}
    if isinstance(text, list):
        calls = [
            {
                "id": f"call{number}",
                "function": {"name": c.name, "arguments": json.dumps(c.arguments)},
            }
            for number, c in enumerate(text)
        ]
        message |= {"content": None, "tool_calls": calls}
    body = {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
        body["usage"]["total_tokens"] = sum(usage)
    return body


def _message(text, finish_reason, usage):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": text}],
        "stop_reason": "max_tokens" if finish_reason == "length" else "end_turn",
        "usage": usage and {"input_tokens": usage[0], "output_tokens": usage[1]},
    }
