"""What an evaluated agent finds at its RATCHET_URL: its prompt, its frozen memory, and no more."""

import hashlib
import re
from dataclasses import asdict, dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from marshmallow import ValidationError

from app.core.database import Json, transaction
from app.domain.memory import MemoryQuery, search_frozen_memory
from app.domain.prompts import revision_of, slugify
from app.integrations.runners import Request, Response, json_response, refusal
from schemas.memory import MemoryQuerySchema


@dataclass(frozen=True)
class AgentIdentity:
    """An agent as the service knew it when the task began."""

    id: str
    name: str
    slug: str
    memory_digest: str | None
    # Its active prompt in the registry, and all that the registry says of it.
    prompt: str | None
    listing: Json


def serve(agent: AgentIdentity, prompt: str | None, request: Request) -> Response:
    """Answer a request that an evaluated agent sends to Ratchet."""
    target = urlsplit(request.target)
    path = unquote(target.path).rstrip("/")
    if request.method == "GET" and (named := re.fullmatch("/api/prompts/([^/]+)", path)):
        return _prompt(agent, prompt, named[1], request)
    if request.method == "GET" and path.lower() == f"/api/agents/{agent.id}/memory":
        return _memory(agent, target.query)
    if re.fullmatch("/api/agents/[^/]+/memory(/forget)?", path) and request.method != "GET":
        return refusal(403, "forbidden", "Memory is frozen during an evaluation.")
    # Accepted, so that the agent goes on, and dropped, so that production stays clean.
    if request.method == "POST" and path == "/api/events":
        return json_response(201, {"stored": 0, "known": 0})
    if request.method == "POST" and path in ("/v1/traces", "/v1/logs"):
        kind = "application/x-protobuf"
        is_binary = kind in request.headers.get("content-type", "")
        return Response(200, b"", {"Content-Type": kind}) if is_binary else json_response(200, {})
    return refusal(
        403,
        "forbidden",
        f"During an evaluation this key reads only /api/prompts/{agent.slug} and "
        f"/api/agents/{agent.id}/memory.",
    )


def _prompt(agent: AgentIdentity, text: str | None, name: str, request: Request) -> Response:
    if slugify(name) not in (agent.slug, slugify(agent.name)):
        return refusal(403, "forbidden", f"This run evaluates {agent.slug}, and not {name}.")
    if text is None:
        return refusal(404, "not_found", f"{agent.slug} has no prompt in the registry.")
    version = agent.listing["version"] + (text != agent.prompt)
    reply = {**agent.listing, "text": text, "version": version, "revision": revision_of(text)}
    tag = f'"{hashlib.sha256(repr(reply).encode()).hexdigest()[:40]}"'
    headers = {"ETag": tag, "Cache-Control": "no-cache"}
    if tag in request.headers.get("if-none-match", ""):
        return Response(304, headers=headers)
    return json_response(200, reply, **headers)


def _memory(agent: AgentIdentity, query: str) -> Response:
    try:
        wanted = MemoryQuerySchema().load(dict(parse_qsl(query)), unknown="exclude")
    except ValidationError as error:
        problem = {"code": "invalid_input", "message": "The query is not valid."}
        return json_response(422, {**problem, "errors": {"query": error.messages}})
    with transaction() as session:
        return json_response(
            200, asdict(search_frozen_memory(session, agent.memory_digest, MemoryQuery(**wanted)))
        )
