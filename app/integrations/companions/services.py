"""Clients for the services at TRACE_URL, LEARN_URL and PROMPTS_URL."""

import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from app.core.errors import Conflict, NotFound, RatchetError, Unavailable
from app.core.nesting import LARGEST_REQUEST
from app.core.next_steps import NextStep
from app.core.settings import is_loopback, settings
from app.core.text import mask, shorten, storable
from app.integrations.companions.replies import (
    ReplyPage,
    ReportedEvent,
    ReportedHealth,
    ReportedPrompt,
)

_Shape = TypeVar("_Shape", bound=BaseModel)
_MOST_PAGES = 10_000
_READ_SECONDS = 15
# A decision holds its lock over two requests, and a transaction may pause for 20 seconds.
_DECISION_SECONDS = 4
_EVENTS_A_PAGE = 500
# Ends the chain of requests that LEARN_URL starts when it names this very service.
_HEALTH_READERS = threading.BoundedSemaphore(4)


class CompanionClient:
    """An HTTP client for one companion. Errors name its variable, never its URL or key."""

    def __init__(self, name: str, url: str, key: str | None, seconds: float) -> None:
        self._name, self._url, self._key, self._seconds = name, url.rstrip("/"), key, seconds

    def request(self, method: str, path: str, shape: type[_Shape], **options: Any) -> _Shape:
        """Send a request and validate the reply. Raises NotFound, Conflict or Unavailable."""
        with self._http() as client:
            return self._request(client, method, path, shape, **options)

    def pages(
        self, path: str, shape: type[ReplyPage[_Shape]], **query: Any
    ) -> Iterator[list[_Shape]]:
        """Yield the items of each page of a list."""
        seen: set[str] = set()
        with self._http() as client:
            while True:
                page = self._request(client, "GET", path, shape, params=query)
                yield page.items
                if not page.next_cursor:
                    return
                if page.next_cursor in seen or len(seen) >= _MOST_PAGES:
                    raise Unavailable(f"{self._name}_URL gives pages without end.")
                seen.add(page.next_cursor)
                query["cursor"] = page.next_cursor

    def _http(self) -> httpx.Client:
        url = httpx.URL(self._url)
        return httpx.Client(
            headers={b"X-Loop-Key": self._key.encode()} if self._key else None,
            timeout=self._seconds,
            # A proxy could not reach a server on this machine.
            trust_env=not is_loopback(url.host),
            # Loading certificates takes longer than a request, and plain HTTP needs none.
            verify=url.scheme == "https",
        )

    def _request(
        self, client: httpx.Client, method: str, path: str, shape: type[_Shape], **options: Any
    ) -> _Shape:
        deadline, body = time.monotonic() + self._seconds, bytearray()
        try:
            with client.stream(method, self._url + path, **options) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > LARGEST_REQUEST or time.monotonic() > deadline:
                        raise Unavailable(f"{self._name}_URL's answer was too long or too slow.")
        except httpx.HTTPError as error:
            raise Unavailable(
                f"{self._name}_URL did not answer ({type(error).__name__}). Check that it runs."
            ) from None
        if not response.is_success:
            raise self._refusal(response.status_code, body)
        try:
            return shape.model_validate_json(body)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"])) or "the body"
            raise Unavailable(
                f"{self._name}_URL does not answer {method} {path} as Ratchet does: {place} is "
                "missing or not valid."
            ) from None

    def _refusal(self, status: int, body: bytearray) -> RatchetError:
        answered = f"{self._name}_URL answered {status}."
        if status in (401, 403):
            needed = "an admin" if self._name == "PROMPTS" else "a read"
            give = NextStep.SET_VARIABLE.link(
                f"Give Ratchet {needed} key", variable=f"{self._name}_KEY"
            )
            return Unavailable(f"{answered} {give} of that service.")
        try:
            message = mask(str(json.loads(body)["message"]), [self._key or ""])
        except (ValueError, LookupError, TypeError, RecursionError):
            message = ""
        kind = {404: NotFound, 409: Conflict}.get(status, Unavailable)
        return kind(f"{answered} {shorten(storable(message), 300)}".strip())


@dataclass(frozen=True)
class LearnService:
    """The service at LEARN_URL, which reports agents' health."""

    client: CompanionClient

    def health(self) -> list[ReportedHealth]:
        """Return the health of every agent."""
        if not _HEALTH_READERS.acquire(blocking=False):
            raise Unavailable("Too many requests wait for LEARN_URL. Does it name this Ratchet?")
        try:
            pages = self.client.pages("/api/health/agents", ReplyPage[ReportedHealth], limit=1000)
            return list({health.agent: health for page in pages for health in page}.values())
        finally:
            _HEALTH_READERS.release()


@dataclass(frozen=True)
class EventsService:
    """The service at TRACE_URL, which stores agents' runs."""

    client: CompanionClient

    def pages(self, agent: str | None, since: datetime) -> Iterator[list[ReportedEvent]]:
        """Yield the events since a time, of one agent or all, page by page."""
        query = {"since": since.isoformat(), **({"agent": agent} if agent else {})}
        return self.client.pages(
            "/api/events", ReplyPage[ReportedEvent], limit=_EVENTS_A_PAGE, **query
        )


@dataclass(frozen=True)
class PromptsService:
    """The service at PROMPTS_URL, which stores versions of prompts."""

    client: CompanionClient

    def active(self, agent: str) -> ReportedPrompt | None:
        """Return an agent's active prompt, or None if it has none."""
        try:
            return self.client.request("GET", _path(agent), ReportedPrompt)
        except NotFound:
            return None

    def add_draft(self, agent: str, text: str, idempotency_key: str) -> ReportedPrompt:
        """Add a version that is not active yet."""
        headers = {"Idempotency-Key": idempotency_key}
        return self.client.request(
            "POST", _path(agent), ReportedPrompt, json={"text": text}, headers=headers
        )

    def activate(self, agent: str, version: int, replaces: int) -> ReportedPrompt:
        """Activate a version. Raises Conflict unless `replaces` is the active one."""
        path = f"{_path(agent)}/versions/{version}/activate"
        return self.client.request("POST", path, ReportedPrompt, json={"replaces": replaces})


def learn_service() -> LearnService | None:
    """Return the service at LEARN_URL, or None if that is not set."""
    url, key = settings().learn_url, settings().learn_key
    return LearnService(CompanionClient("LEARN", url, key, _READ_SECONDS)) if url else None


def events_service() -> EventsService | None:
    """Return the service at TRACE_URL, or None if that is not set."""
    url, key = settings().trace_url, settings().trace_key
    return EventsService(CompanionClient("TRACE", url, key, _READ_SECONDS)) if url else None


def prompts_service() -> PromptsService | None:
    """Return the service at PROMPTS_URL, or None if that is not set."""
    url, key = settings().prompts_url, settings().prompts_key
    return PromptsService(CompanionClient("PROMPTS", url, key, _DECISION_SECONDS)) if url else None


def _path(agent: str) -> str:
    return f"/api/prompts/{quote(agent, safe='')}"
