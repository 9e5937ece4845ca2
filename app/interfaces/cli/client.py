"""Calls the service's REST API."""

import time
from typing import Any, Self
from uuid import uuid4

import httpx

from app.core.errors import InvalidInput, RatchetError, Unavailable
from app.core.keys import loop_key
from app.core.offers import COMMAND_LINE_AGENT
from app.core.retries import requested_wait
from app.core.settings import settings
from app.stack import kept_variable, running_or_started, running_stack

# The supervisor restarts a web process or a database well within this.
_PATIENCE_SECONDS = 30
_TIMEOUT_SECONDS = 120
# For a request that draws cases from traces, whose time grows with their number and size.
UNTIL_DONE = httpx.Timeout(_TIMEOUT_SECONDS, read=None)


Json = dict[str, Any]


class Client:
    """A connection to the REST API, which waits out a restart of the service."""

    def __init__(self, url: str, key: str, patience_seconds: float) -> None:
        self.url = url
        self._patience_seconds = patience_seconds
        self._has_answered = False
        try:
            self._http = httpx.Client(
                base_url=url,
                headers={b"X-Loop-Key": key.encode(), b"User-Agent": COMMAND_LINE_AGENT.encode()},
                timeout=_TIMEOUT_SECONDS,
                # A proxy could not reach this machine's own service.
                trust_env=bool(settings().url),
            )
        except httpx.InvalidURL:
            raise InvalidInput("RATCHET_URL must look like http://host:8321.") from None

    @classmethod
    def connect(cls, patience_seconds: float = _PATIENCE_SECONDS) -> Self:
        """Connect to RATCHET_URL, or else to this home's service, which it starts if need be."""
        if url := settings().url:
            if not settings().loop_key:
                raise InvalidInput("RATCHET_URL needs one of that service's keys in LOOP_KEY.")
            return cls(url, loop_key(), patience_seconds)
        url = str(running_or_started().url)
        return cls(url, kept_variable("LOOP_KEY") or loop_key(), patience_seconds)

    def stay_in(self, project_id: str) -> None:
        """Name the project for routes that have none, such as those of agents' slugs."""
        self._http.headers["X-Ratchet-Project"] = project_id

    def get(self, path: str, **query: Any) -> Json:
        """Return the reply to a GET."""
        reply: Json = self._request("GET", path, params=query).json()
        return reply

    def post(self, path: str, body: Json | None = None, **options: Any) -> Json:
        """Return the reply to a POST."""
        reply: Json = self._request("POST", path, json=body, **options).json()
        return reply

    def download(self, path: str, **query: Any) -> bytes:
        """Return the content of a file."""
        return self._request("GET", path, params=query).content

    def all(self, path: str, **query: Any) -> list[Json]:
        """Return the items of every page of a list."""
        page = self.get(path, **query)
        items: list[Json] = page["items"]
        while page["next_cursor"]:
            page = self.get(path, **query, cursor=page["next_cursor"])
            items += page["items"]
        return items

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        # With this header a write is as safe to repeat as a read.
        headers = {"Idempotency-Key": str(uuid4())} if method == "POST" else {}
        deadline = time.monotonic() + self._patience_seconds
        while True:
            try:
                response = self._http.request(method, path, headers=headers, **options)
                self._has_answered = True
                wait = requested_wait(response.headers) or 0
                if (
                    response.status_code != httpx.codes.SERVICE_UNAVAILABLE
                    # A full storage budget does not pass by itself.
                    or time.monotonic() + wait > deadline
                ):
                    break
            except httpx.TransportError:
                may_return = self._has_answered if settings().url else running_stack()
                if time.monotonic() > deadline or not may_return:
                    raise Unavailable(
                        f"Ratchet does not answer at {self.url}. Once it runs again, "
                        "`ratchet tasks` lists what can be resumed."
                    ) from None
            time.sleep(0.5)
        if response.is_error:
            is_ours = response.headers.get("Content-Type") == "application/json"
            raise RatchetError(
                response.json()["message"]
                if is_ours
                else f"Ratchet answered {response.status_code}."
            )
        return response
