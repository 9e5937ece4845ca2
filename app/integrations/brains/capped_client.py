"""The HTTP client under both SDKs, whose own timeout starts anew with every byte."""

import time
from typing import Any

import httpx2

_LARGEST_REPLY = 4 * 2**20


class Overrun(Exception):
    """A reply began, and was still going at the limit on its time or size."""


class CappedClient(httpx2.Client):
    def __init__(self) -> None:
        super().__init__(follow_redirects=True)

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        deadline = time.monotonic() + request.extensions["timeout"]["read"]
        response = super().send(request, **{**options, "stream": True})
        body = bytearray()
        try:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _LARGEST_REPLY or time.monotonic() > deadline:
                    raise Overrun
        except httpx2.ReadTimeout:
            raise Overrun from None
        finally:
            response.close()
        headers = response.headers.copy()
        for name in ("content-encoding", "content-length", "transfer-encoding"):
            headers.pop(name, None)
        return httpx2.Response(
            response.status_code, headers=headers, content=bytes(body), request=request
        )
