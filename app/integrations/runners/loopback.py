"""A small HTTP server on a port of its own, which lives as long as one run of an agent."""

import hmac
import json
import secrets
import socket
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

_LARGEST_BODY = 64 * 2**20


@dataclass(frozen=True)
class Request:
    """An HTTP request, read whole."""

    method: str
    # With its query.
    target: str
    # Their names are in lower case.
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    """An HTTP response, whole or streamed."""

    status: int
    body: bytes | Generator[bytes] = b""
    headers: Mapping[str, str] = field(default_factory=dict)


def json_response(status: int, value: Any, **headers: str) -> Response:
    """Return a response with a JSON body."""
    body = json.dumps(value).encode()
    return Response(status, body, {"Content-Type": "application/json", **headers})


def refusal(status: int, code: str, message: str) -> Response:
    """Return an error in the form that Ratchet's API uses."""
    return json_response(status, {"code": code, "message": message})


class LoopbackServer(ThreadingTCPServer):
    """An HTTP server on loopback.

    With `checks_key`, it answers only requests that carry its key.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, answer: Callable[[Request], Response], checks_key: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.checks_key = answer, checks_key
        self.key = f"run-{secrets.token_urlsafe(24)}"
        self._address = self.socket.getsockname()
        self.url = f"http://127.0.0.1:{self._address[1]}"
        self.is_closed = False
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        """Stop accepting requests."""
        self.is_closed = True
        # Wakes the thread, which so needs no polling.
        with suppress(OSError):
            socket.create_connection(self._address, timeout=1).close()

    def _serve(self) -> None:
        with self:
            while not self.is_closed:
                self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # An agent may be killed at any moment.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def _respond(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            body = b"".join(self._chunks())
        except ValueError:
            self.close_connection = True
            self._send(refusal(400, "invalid_input", "The body is malformed, or over 64 MiB."))
            return
        if not self.server.checks_key or self._has_key(headers):
            self._send(self.server.answer(Request(self.command, self.path, headers, body)))
        else:
            self._send(refusal(401, "unauthenticated", "Send the key that this run was given."))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _respond  # noqa: N815

    def _has_key(self, headers: Mapping[str, str]) -> bool:
        given = (headers.get(name, "") for name in ("x-loop-key", "authorization", "x-api-key"))
        return not self.server.is_closed and any(
            hmac.compare_digest(key.split(" ")[-1].encode(), self.server.key.encode())
            for key in given
        )

    def _chunks(self) -> Iterator[bytes]:
        is_chunked = "chunked" in self.headers.get("Transfer-Encoding", "").lower()
        left = _LARGEST_BODY
        while True:
            size = (
                int(self.rfile.readline(100).partition(b";")[0], 16)
                if is_chunked
                else int(self.headers.get("Content-Length", 0))
            )
            if not 0 <= size <= left:
                raise ValueError(size)
            left -= size
            yield self.rfile.read(size)
            if is_chunked:
                self.rfile.readline(100)
            if not (is_chunked and size):
                return

    def _send(self, response: Response) -> None:
        self.send_response_only(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if self.close_connection:
            self.send_header("Connection", "close")
        if isinstance(response.body, bytes):
            self.send_header("Content-Length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(response.body)
            return
        with closing(response.body) as chunks:
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for chunk in filter(None, chunks):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
