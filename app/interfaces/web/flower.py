"""Serves Flower under /flower, to those who have a key or are signed in.

Flower knows nothing of Ratchet's keys and sessions, so only the web process talks to it.
"""

from functools import cache
from urllib.parse import quote, unquote, urlencode, urlsplit

import httpx
from flask import Blueprint, Response, redirect, request
from flask.typing import ResponseReturnValue

from app.core.errors import NotFound, Unavailable
from app.core.next_steps import NextStep
from app.core.settings import settings
from app.domain.access import Scope
from app.interfaces.rest.access import current_caller, key_in
from app.interfaces.web.viewer import viewer

_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


flower = Blueprint("flower", __name__)


@flower.get("/flower")
@flower.get("/flower/")
@flower.route("/flower/<path:path>", methods=["GET", "POST"])
def forward(path: str = "") -> ResponseReturnValue:
    """Pass the request on. Flower runs read-only, and its list of tasks is fetched by POST."""
    caller = current_caller() if key_in(request.headers) else viewer()
    if caller.key_id is None and not caller.may(Scope.READ) and _is_from_browser():
        return redirect(f"/sign-in?{urlencode({'next': request.path})}", 303)
    caller.require(Scope.READ)
    try:
        reply = _client().request(
            request.method,
            f"/flower/{quote(path)}",
            params=tuple(request.args.items(multi=True)),
            content=request.get_data(),
            headers={"Content-Type": request.mimetype},
        )
    except httpx.TransportError:
        raise Unavailable(
            f"Flower does not answer. {NextStep.READ_LOGS.link('The logs')} show why."
        ) from None
    content_type = reply.headers.get("Content-Type")
    return Response(reply.content, reply.status_code, _HEADERS, content_type=content_type)


def _is_from_browser() -> bool:
    return "text/html" in request.headers.get("Accept", "")


@cache
def _client() -> httpx.Client:
    if not (url := settings().flower_url):
        raise NotFound("This service has no Flower: RATCHET_FLOWER_URL is not set.")
    parts = urlsplit(url)
    socket = parts.path if parts.scheme == "unix" else None
    return httpx.Client(
        base_url="http://flower" if socket else url,
        auth=(unquote(parts.username or ""), unquote(parts.password or "")),
        transport=httpx.HTTPTransport(uds=socket),
        trust_env=False,
        timeout=30,
    )
