"""Stands between one agent process and the model that Ratchet gives it, and takes notes.

So an agent in any language has its tokens counted and its rate limits noticed, and never holds the
model's real key.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import httpx

from app.core.model_names import Provider
from app.core.unknowns import without_none
from app.integrations.brains.endpoint import Endpoint
from app.integrations.runners.command import Answer, Ending
from app.integrations.runners.loopback import LoopbackServer, Request, Response, json_response
from app.integrations.runners.usage import Usage, amount, read_usage

# Deliberately broken prompts hold it. Wherever it turns up, the broken prompt was in use.
BROKEN_MARK = "RatchetBrokeThis"
_NOT_PASSED_ON = {
    "host", "connection", "keep-alive", "content-length", "transfer-encoding", "accept-encoding",
    "authorization", "x-api-key", "x-loop-key",
}  # fmt: skip


@dataclass
class _Notes:
    usage: list[Usage] = field(default_factory=list)
    paused_seconds: float = 0
    # Set from a refusal until the next call that succeeds.
    refused_since: float | None = None
    refusal: str = ""
    retry_after: float | None = None
    saw_mark: bool = False


class ModelMeter:
    def __init__(
        self, endpoint: Endpoint, timeout: float, may_go_on: Callable[[Sequence[Usage]], bool]
    ) -> None:
        """`may_go_on` sees a case's calls so far, and can refuse it another."""
        self._endpoint, self._may_go_on = endpoint, may_go_on
        # Longer than the agent's own, so that a slow answer is its timeout and no outage.
        self._timeout = httpx.Timeout(2 * timeout + 10, connect=min(10, timeout / 2))
        self._client = _client()
        self._notes = _Notes()
        self._server = LoopbackServer(self._forward)
        self.endpoint = replace(endpoint, url=f"{self._server.url}/v1", key=self._server.key)

    def begin(self) -> None:
        self._notes = _Notes()

    def complete(self, answer: Answer) -> Answer:
        """Adds what was seen since `begin`."""
        notes = self._notes
        # More calls than passed here means that the agent also knows of other models.
        knows_more = len(answer.usage) > len(notes.usage)
        mark = f"\nIts model was sent {BROKEN_MARK}." if notes.saw_mark else ""
        answer = replace(
            answer,
            log=answer.log + mark,
            usage=answer.usage if knows_more else tuple(notes.usage),
            paused_seconds=max(answer.paused_seconds, notes.paused_seconds),
        )
        if notes.refused_since is None:
            return answer
        # Whether it then crashed, hung or apologised, that says nothing about its prompt.
        error = f"got no answer from its model, which {notes.refusal}"
        return replace(
            answer, ending=Ending.RETRYABLE, output=None, error=error, retry_after=notes.retry_after
        )

    def close(self) -> None:
        self._server.close()

    def _forward(self, request: Request) -> Response:
        notes, started = self._notes, time.monotonic()
        if not request.target.startswith("/v1/") or ".." in request.target:
            return json_response(404, {"error": {"message": "The model's routes are under /v1."}})
        notes.saw_mark |= BROKEN_MARK.encode() in request.body
        if not self._may_go_on(notes.usage):
            _refused(notes, started, "was closed to this case, at the limit on cost")
            return json_response(402, {"error": {"message": f"The model {notes.refusal}."}})
        try:
            reply = self._client.send(self._upstream(request), stream=True)
        except httpx.HTTPError as error:
            _refused(notes, started, f"cannot be reached ({type(error).__name__})")
            return json_response(502, {"error": {"message": f"The model {notes.refusal}."}})
        if reply.status_code in (408, 429) or reply.is_server_error:
            _refused(notes, started, f"answered {reply.status_code}")
            with suppress(ValueError):
                notes.retry_after = amount(float(reply.headers.get("retry-after", "")))
        elif reply.is_success:
            notes.paused_seconds += max(started - (notes.refused_since or started), 0)
            notes.refused_since = None
        dropped = {*_NOT_PASSED_ON, "content-encoding"}
        headers = {name: value for name, value in reply.headers.items() if name not in dropped}
        return Response(reply.status_code, _relayed(request, reply, notes), headers)

    def _upstream(self, request: Request) -> httpx.Request:
        headers = {k: v for k, v in request.headers.items() if k not in _NOT_PASSED_ON}
        if "x-api-key" in request.headers:
            headers["x-api-key"] = self._endpoint.sdk_key
        else:
            headers["authorization"] = f"Bearer {self._endpoint.sdk_key}"
        url = self._endpoint.url.rstrip("/") + request.target.removeprefix("/v1")
        return self._client.build_request(
            request.method, url, headers=headers, content=request.body, timeout=self._timeout
        )


def model_variables(endpoint: Endpoint) -> dict[str, str]:
    """As the SDKs read them. Anthropic's service also speaks OpenAI's protocol."""
    variables = {
        "OPENAI_BASE_URL": endpoint.url,
        "OPENAI_API_KEY": endpoint.sdk_key,
        "OPENAI_MODEL": endpoint.model,
    }
    if endpoint.provider is Provider.ANTHROPIC:
        variables["ANTHROPIC_BASE_URL"] = endpoint.url.rstrip("/").removesuffix("/v1")
        variables["ANTHROPIC_API_KEY"] = endpoint.sdk_key
        variables["ANTHROPIC_MODEL"] = endpoint.model
    return variables


@cache
def _client() -> httpx.Client:
    return httpx.Client(limits=httpx.Limits(max_connections=None))


def _refused(notes: _Notes, started: float, how: str) -> None:
    notes.refused_since, notes.refusal = notes.refused_since or started, how


def _relayed(request: Request, reply: httpx.Response, notes: _Notes) -> Iterator[bytes]:
    """Takes its notes before it passes a piece on, since the agent may answer at once."""
    started, index = time.monotonic(), len(notes.usage)
    model, counts = _parsed(request.body).get("model"), {}
    if is_billed := reply.is_success and request.method == "POST":
        notes.usage.append(Usage())
    is_stream = "event-stream" in reply.headers.get("content-type", "")
    unfinished = b""
    with closing(reply):
        try:
            for piece in reply.iter_bytes() if is_stream else [reply.read()]:
                documents = [piece]
                if is_stream:
                    *documents, unfinished = (unfinished + piece).split(b"\n")
                for document in documents:
                    if is_billed and b'"usage"' in document:
                        counts.update(_counts_in(_parsed(document.removeprefix(b"data:"))))
                        notes.usage[index] = read_usage(counts, model)
                yield piece
        except httpx.HTTPError as error:
            _refused(notes, started, "broke off its answer")
            raise ConnectionError from error


def _counts_in(event: dict[str, Any]) -> dict[str, Any]:
    """A stream's events hold them at the top, or in the response or message that they carry."""
    for holder in (event, event.get("response"), event.get("message")):
        if isinstance(holder, dict) and isinstance(counts := holder.get("usage"), dict):
            return without_none(counts)
    return {}


def _parsed(document: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(document), dict):
            return value
    return {}
