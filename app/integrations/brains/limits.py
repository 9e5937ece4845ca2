"""What a server says of a model's limits: in its list of models, and when it refuses a request."""

import re
from contextlib import suppress
from dataclasses import dataclass

import httpx2

from app.conversations import JsonObject, object_at, objects, parse_body, tokens
from app.core.model_names import ModelProvider
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.transport import CappedTransport, Overrun, exchange

_LISTING_SECONDS = 10
_CONTEXT = re.compile(r"(?i)(?:context (?:length|size|window)|max_model_len)\D{1,24}(\d{3,9})")
_REPLY_LIMIT = re.compile(r"(?i)max(imum)?[_ ]?(completion|output|new)?[_ ]?tokens")
_UNKNOWN_FIELD = re.compile(
    r"(?i)unsupported|not supported|unrecogni[sz]ed|unknown|not permitted|extra_forbidden"
)
_SHORTEST_LIMIT = 256


@dataclass(frozen=True)
class ListedModel:
    """A model's context in tokens and its number of parameters, where its server lists them."""

    context_tokens: int | None = None
    parameters: int | None = None


def read_listing(endpoint: Endpoint, transport: CappedTransport) -> ListedModel:
    """Ask an OpenAI-compatible server. That is free, and many tell nothing."""
    base = httpx2.URL(endpoint.url)
    path = base.path.rstrip("/")
    # Only Ollama's own API tells the context with which it has loaded a model.
    is_ollama = endpoint.provider is ModelProvider.OLLAMA
    url = base.copy_with(
        path=f"{path.removesuffix('/v1')}/api/ps" if is_ollama else f"{path}/models"
    )
    headers = httpx2.Headers({"Authorization": f"Bearer {endpoint.sdk_key}"})
    body: JsonObject = {}
    with exchange(_LISTING_SECONDS), suppress(httpx2.HTTPError, Overrun):
        body = parse_body(transport.send("GET", url, headers).content)
    names = (endpoint.model, f"{endpoint.model}:latest")
    listed = objects(body.get("models" if is_ollama else "data"))
    named = [each for each in listed if each.get("id", each.get("name")) in names]
    # llama.cpp serves its one model under any name.
    entry = next(iter(named or [each for each in listed[:1] if "meta" in each]), {})
    meta = object_at(entry, "meta")
    context = tokens(entry, "max_model_len", "context_length", "max_context_length")
    return ListedModel(context or tokens(meta, "n_ctx") or None, tokens(meta, "n_params") or None)


def context_named_in(refusal: str) -> int | None:
    """Return the size of the context that a refusal names."""
    found = _CONTEXT.search(refusal)
    return int(found[1]) if found else None


def reply_limit_named_in(refusal: str, asked: int) -> int | None:
    """Return the longest reply that a server allows, from its refusal of a longer one."""
    numbers = map(int, re.findall(r"(?<![\w.-])\d{3,7}\b(?!-)", refusal))
    allowed = [number for number in numbers if _SHORTEST_LIMIT <= number < asked]
    if not allowed or not _REPLY_LIMIT.search(refusal):
        return None
    return max(allowed) - ("exclusive" in refusal or "lower than" in refusal)


def refuses_limit_name(refusal: str) -> bool:
    """Return whether the server does not know the field that limits the reply."""
    return bool(re.search("max_(completion_)?tokens", refusal) and _UNKNOWN_FIELD.search(refusal))
