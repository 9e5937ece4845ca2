"""Calls the service's REST API."""

import time
from typing import Any, Self

import httpx

from app.core.errors import RatchetError, Unavailable
from app.core.keys import loop_key
from app.stack import control

Json = dict[str, Any]

# The supervisor restarts a web process or a database well within this.
_PATIENCE_SECONDS = 30


class Client:
    def __init__(self, url: str, key: str) -> None:
        self.url = url
        headers = {"X-Loop-Key": key.encode()}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)  # type: ignore[arg-type]

    @classmethod
    def connect(cls) -> Self:
        """Starts the service if need be."""
        return cls(str(control.up().url), loop_key())

    def get(self, path: str, **query: Any) -> Json:
        reply: Json = self._request("GET", path, params=query).json()
        return reply

    def post(self, path: str, body: Json | None = None, **options: Any) -> Json:
        reply: Json = self._request("POST", path, json=body, **options).json()
        return reply

    def download(self, path: str) -> bytes:
        return self._request("GET", path).content

    def all(self, path: str) -> list[Json]:
        page = self.get(path)
        items: list[Json] = page["items"]
        while page["next_cursor"]:
            page = self.get(path, cursor=page["next_cursor"])
            items += page["items"]
        return items

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        deadline = time.monotonic() + (_PATIENCE_SECONDS if method == "GET" else 0)
        while True:
            try:
                response = self._http.request(method, path, **options)
                if (
                    response.status_code != httpx.codes.SERVICE_UNAVAILABLE
                    or time.monotonic() > deadline
                ):
                    break
            except httpx.TransportError:
                if time.monotonic() > deadline or control.current() is None:
                    raise Unavailable(
                        f"Ratchet stopped answering at {self.url}. Start it with `ratchet up`; "
                        "`ratchet tasks` then lists what can be resumed."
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
