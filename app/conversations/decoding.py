"""Decodes requests to models, their replies and errors. Nothing here raises on a malformed body."""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any
from urllib.parse import unquote

from app.conversations.formats import (
    anthropic,
    bedrock,
    gemini,
    ollama,
    openai_chat as chat,
    openai_responses as responses,
)
from app.conversations.formats.fields import JsonObject, events_in, object_at, objects, string
from app.conversations.messages import ChatMessage, ModelReply, ModelRequest, ProviderError, Usage

_MODEL_IN_PATH = re.compile(
    r"/(?:models?|deployments)/(.+?)(?::\w+$|/(?:conv|invoke|chat|comp|emb))"
)
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)"
    r"|billing_(error|disabled|not_active|hard_limit)|budget (has been )?exceeded"
    r"|credit[_ ]balance[_ ](is too low|exhausted)|(spend|usage)_limit_(exceeded|reached)"
    r"|exceeded_current_quota|specified [\w ]{0,20}usage limits|enable billing"
    r"|credits are depleted|all available credits"
    r"|(exceeded|reached) [\w ]{0,20}spending (cap|limit)"
    r"|(?<![\w] )key limit exceeded|daily_quota|free-models-per-day|too many tokens per day",
    re.IGNORECASE,
)
# Gemini and xAI refuse a key with the status 400.
_BAD_KEY = re.compile(
    r"(invalid|incorrect|expired|missing)[\w -]{0,12}(api[_ -]?key|security token)"
    r"|(api[_ -]?key|security token)[\w ]{0,30}(not valid|invalid|expired)|authentication_error",
    re.IGNORECASE,
)
_TRANSIENT = re.compile(
    r"overloaded|rate.?limit|server_error|api_error|unavailable|resource_exhausted|timeout",
    re.IGNORECASE,
)
_CALLERS_CODE = re.compile("invalid|context_length")
# Bedrock answers 424 when the model behind it fails.
_TRANSIENT_STATUSES = (408, 409, 424, 429)
_NOT_FOUND_STATUSES = (404, 405, 501)


class WireFormat(StrEnum):
    """The form in which a provider's API writes requests and replies."""

    OPENAI_CHAT = "openai_chat"
    OPENAI_RESPONSES = "openai_responses"
    OPENAI_EMBEDDINGS = "openai_embeddings"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    OLLAMA = "ollama"
    BEDROCK = "bedrock"


# How the path of each ends. These patterns also run in JavaScript.
PATHS = {
    WireFormat.OPENAI_CHAT: r"/completions",
    WireFormat.OPENAI_RESPONSES: r"/responses(/compact)?",
    WireFormat.OPENAI_EMBEDDINGS: r"(?<!/api)/embeddings",
    WireFormat.ANTHROPIC: r"/messages|/anthropic/models/[^/?]+:(rawPredict|streamRawPredict)"
    r"|/model/[^?]*anthropic[^?]*/invoke(-with-response-stream)?",
    WireFormat.GEMINI: r":(generateContent|streamGenerateContent)",
    WireFormat.OLLAMA: r"/api/(chat|generate|embed|embeddings)",
    WireFormat.BEDROCK: r"/model/[^?]+/converse(-stream)?",
}
_ENDINGS = {api: re.compile(f"({pattern})/?$") for api, pattern in PATHS.items()}
_FORMATS = {
    WireFormat.OPENAI_CHAT: (chat.read_request, chat.read_reply),
    WireFormat.OPENAI_RESPONSES: (responses.read_request, responses.read_reply),
    WireFormat.OPENAI_EMBEDDINGS: (responses.read_request, chat.read_reply),
    WireFormat.ANTHROPIC: (anthropic.read_request, anthropic.read_reply),
    WireFormat.GEMINI: (gemini.read_request, gemini.read_reply),
    WireFormat.OLLAMA: (ollama.read_request, ollama.read_reply),
    WireFormat.BEDROCK: (bedrock.read_request, bedrock.read_reply),
}


def api_of(path: str) -> WireFormat | None:
    """Return the format that a URL's path speaks, if it is a known one."""
    path = unquote(path)
    return next((api for api, ending in _ENDINGS.items() if ending.search(path)), None)


def parse_body(body: bytes) -> JsonObject:
    """Return a request's JSON object, or an empty one."""
    return next(iter(events_in(body)), {})


def decode_request(api: WireFormat, body: JsonObject, path: str = "") -> ModelRequest:
    """Decode a request. Gemini, Bedrock and Azure name the model in the path."""
    request = _FORMATS[api][0](body)
    if request.model is None and (named := _MODEL_IN_PATH.search(unquote(path))):
        return replace(request, model=named[1])
    return request


def decode_message(api: WireFormat, message: JsonObject) -> list[ChatMessage]:
    """Decode one message of Gemini, Anthropic or OpenAI. Each tool result becomes its own."""
    if api is WireFormat.GEMINI:
        return list(gemini.read_content(message))
    if api is WireFormat.ANTHROPIC:
        return list(anthropic.read_message(message))
    return [chat.read_message(message)]


def decode_reply(api: WireFormat, body: bytes) -> ModelReply:
    """Decode a reply's body, streamed or not, with any error that it reports."""
    events = events_in(body)
    return replace(_FORMATS[api][1](events), error=_error_in(events))


def decode_error(body: bytes) -> ProviderError:
    """Decode the body of a reply whose HTTP status says that it failed."""
    events = events_in(body)
    wrapped = [{"error": event.get("detail") or event} for event in events]
    return _error_in([*events, *wrapped]) or ProviderError(body.decode(errors="replace").strip())


def decode_usage(counts: JsonObject) -> Usage | None:
    """Decode a bare `usage` object of OpenAI or Anthropic."""
    is_anthropics = "input_tokens" in counts and any(key.startswith("cache_") for key in counts)
    return anthropic.read_usage(counts) if is_anthropics else chat.read_usage(counts)


def _error_in(events: Sequence[JsonObject]) -> ProviderError | None:
    for event in events:
        holders = [event, object_at(event, "response"), *objects(event.get("choices"))]
        if error := next(filter(None, (holder.get("error") for holder in holders)), None):
            return _error(error)
        if "error" in (event.get("type"), event.get("object")):
            return _error(event)
    return None


def _error(error: Any) -> ProviderError:
    fields = object_at(error)
    names = [fields.get(key) for key in ("code", "type", "status", "status_code")]
    statuses = (int(str(name)) for name in names if re.fullmatch("[45][0-9][0-9]", str(name)))
    code = next((name for name in map(string, names) if name and not name.isdecimal()), "")
    return ProviderError(
        string(fields.get("message") or fields.get("Message")) or str(error),
        next(statuses, None),
        "daily_quota" if gemini.exceeds_daily_quota(fields) else code,
    )


class FailureKind(StrEnum):
    """The cause of a provider's error."""

    OUTAGE = "outage"
    BILLING = "billing"
    ACCESS = "access"
    # The path or the model does not exist there.
    NOT_FOUND = "not_found"
    # The request itself is at fault, as when it is longer than the model's context.
    BAD_REQUEST = "bad_request"


def status_of(http_status: int, error: ProviderError) -> int:
    """Return an error's status. One inside a successful reply is by default an outage."""
    if http_status >= 300:
        return http_status
    is_callers = _CALLERS_CODE.search(error.code) and not _TRANSIENT.search(_words(error))
    return error.status or (400 if is_callers else 503)


def kind_of(http_status: int, error: ProviderError) -> FailureKind:
    """Classify an error, whether an agent's request met it or Ratchet's own."""
    status, words = status_of(http_status, error), _words(error)
    if status == 402 or _NO_CREDIT.search(words):
        return FailureKind.BILLING
    if status in _TRANSIENT_STATUSES or (status >= 500 and status not in _NOT_FOUND_STATUSES):
        return FailureKind.OUTAGE
    if status in (401, 403) or _BAD_KEY.search(words):
        return FailureKind.ACCESS
    return FailureKind.NOT_FOUND if status in _NOT_FOUND_STATUSES else FailureKind.BAD_REQUEST


def _words(error: ProviderError) -> str:
    return f"{error.code} {error.message[:1000]}"
