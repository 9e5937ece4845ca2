"""A scripted stand-in for an OpenAI-compatible server. It is no model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel:
    """`script` gets a request's messages. It returns text, (text, finish_reason) or a status."""

    def __init__(self):
        self.script = lambda messages: ""
        self.key = None
        self.requests = []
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

    def _answer(self, body):
        self.requests.append(body)
        reply = self.script(body["messages"])
        if isinstance(reply, int):
            return reply, {"error": {"message": f"scripted {reply}"}}
        text, finish_reason = reply if isinstance(reply, tuple) else (reply, "stop")
        message = {"role": "assistant", "content": text}
        return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}

    def _handler(self):
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self._send(*(self._refusal() or (404, {})))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self._send(*(self._refusal() or model._answer(body)))

            def _refusal(self):
                if model.key and self.headers["Authorization"] != f"Bearer {model.key}":
                    return 401, {"error": {"message": "wrong key"}}
                return None

            def _send(self, status, body):
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        return Handler
