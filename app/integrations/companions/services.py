"""TRACE_URL, LEARN_URL and PROMPTS_URL. Each function gives None where its variable is unset."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from app.core.errors import NotFound, Unavailable
from app.core.settings import settings
from app.integrations.companions.connection import Connection
from app.integrations.companions.replies import (
    Listing,
    ReportedEvent,
    ReportedHealth,
    ReportedPrompt,
)

_READ_SECONDS = 15
# A decision holds its lock over two requests, and a transaction may pause for 20 seconds.
_DECISION_SECONDS = 4
_EVENTS_A_PAGE = 500
# Ends the chain of requests that LEARN_URL starts when it names this very service.
_HEALTH_READERS = threading.BoundedSemaphore(4)


@dataclass(frozen=True)
class Learn:
    connection: Connection

    def health(self) -> list[ReportedHealth]:
        if not _HEALTH_READERS.acquire(blocking=False):
            raise Unavailable("Too many requests wait for LEARN_URL. Does it name this Ratchet?")
        try:
            pages = self.connection.pages("/api/health/agents", Listing[ReportedHealth], limit=1000)
            return list({health.agent: health for page in pages for health in page}.values())
        finally:
            _HEALTH_READERS.release()


@dataclass(frozen=True)
class Events:
    connection: Connection

    def pages(self, agent: str | None, since: datetime) -> Iterator[list[ReportedEvent]]:
        query = {"since": since.isoformat(), **({"agent": agent} if agent else {})}
        return self.connection.pages(
            "/api/events", Listing[ReportedEvent], limit=_EVENTS_A_PAGE, **query
        )


@dataclass(frozen=True)
class Prompts:
    connection: Connection

    def active(self, agent: str) -> ReportedPrompt | None:
        try:
            return self.connection.request("GET", _path(agent), ReportedPrompt)
        except NotFound:
            return None

    def add_draft(self, agent: str, text: str, idempotency_key: str) -> ReportedPrompt:
        headers = {"Idempotency-Key": idempotency_key}
        return self.connection.request(
            "POST", _path(agent), ReportedPrompt, json={"text": text}, headers=headers
        )

    def activate(self, agent: str, version: int, replaces: int) -> ReportedPrompt:
        path = f"{_path(agent)}/versions/{version}/activate"
        return self.connection.request("POST", path, ReportedPrompt, json={"replaces": replaces})


def learn() -> Learn | None:
    url, key = settings().learn_url, settings().learn_key
    return Learn(Connection("LEARN", url, key, _READ_SECONDS)) if url else None


def events() -> Events | None:
    url, key = settings().trace_url, settings().trace_key
    return Events(Connection("TRACE", url, key, _READ_SECONDS)) if url else None


def prompts() -> Prompts | None:
    url, key = settings().prompts_url, settings().prompts_key
    return Prompts(Connection("PROMPTS", url, key, _DECISION_SECONDS)) if url else None


def _path(agent: str) -> str:
    return f"/api/prompts/{quote(agent, safe='')}"
