"""Requests to one companion. A failure names its variable, and never its URL or key."""

import json
import time
from collections.abc import Iterator
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from app.core.errors import Conflict, NotFound, RatchetError, Unavailable
from app.core.nesting import LARGEST_REQUEST
from app.core.settings import is_loopback
from app.core.text import mask, shorten, storable
from app.integrations.companions.replies import Listing

Reply = TypeVar("Reply", bound=BaseModel)

_MOST_PAGES = 10_000


class Connection:
    def __init__(self, name: str, url: str, key: str | None, seconds: float) -> None:
        self._name, self._url, self._key, self._seconds = name, url.rstrip("/"), key, seconds

    def request(self, method: str, path: str, shape: type[Reply], **options: Any) -> Reply:
        """Raises NotFound and Conflict as the companion does, and otherwise Unavailable."""
        with self._client() as client:
            return self._request(client, method, path, shape, **options)

    def pages(self, path: str, shape: type[Listing[Reply]], **query: Any) -> Iterator[list[Reply]]:
        seen: set[str] = set()
        with self._client() as client:
            while True:
                page = self._request(client, "GET", path, shape, params=query)
                yield page.items
                if not page.next_cursor:
                    return
                if page.next_cursor in seen or len(seen) >= _MOST_PAGES:
                    raise Unavailable(f"{self._name}_URL gives pages without end.")
                seen.add(page.next_cursor)
                query["cursor"] = page.next_cursor

    def _client(self) -> httpx.Client:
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
        self, client: httpx.Client, method: str, path: str, shape: type[Reply], **options: Any
    ) -> Reply:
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
            return Unavailable(f"{answered} Set {self._name}_KEY to {needed} key of that service.")
        try:
            message = mask(str(json.loads(body)["message"]), [self._key or ""])
        except (ValueError, LookupError, TypeError, RecursionError):
            message = ""
        kind = {404: NotFound, 409: Conflict}.get(status, Unavailable)
        return kind(f"{answered} {shorten(storable(message), 300)}".strip())
