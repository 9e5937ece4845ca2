"""The two changes that the gateway may make to a request: a limit on the reply, and usage."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from app.conversations import WireFormat, object_at, parse_body

_OPENAI_ITSELF = re.compile(r"https://[^/]*(openai\.com|azure\.com)/")
_REASONING_MODEL = re.compile(r"(openai/)?(o\d|gpt-([5-9]|\d\d))")
_END_OF_EVENT = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")


def with_reply_limit(
    api: WireFormat, body: dict[str, Any], tokens: int, is_new: bool
) -> dict[str, Any]:
    """Return the body with a limit on the reply, under the name that its provider reads."""
    if api is WireFormat.GEMINI:
        key = "generation_config" if "generation_config" in body else "generationConfig"
        settings = {**object_at(body, key), "maxOutputTokens": tokens}
        settings.pop("max_output_tokens", None)
        return {**body, key: settings}
    if api is WireFormat.OLLAMA:
        return {**body, "options": {**object_at(body, "options"), "num_predict": tokens}}
    if api is WireFormat.BEDROCK:
        settings = {**object_at(body, "inferenceConfig"), "maxTokens": tokens}
        return {**body, "inferenceConfig": settings}
    if api is WireFormat.OPENAI_RESPONSES:
        return {**body, "max_output_tokens": tokens}
    if given := [name for name in ("max_tokens", "max_completion_tokens") if body.get(name)]:
        return {**body, **dict.fromkeys(given, tokens)}
    return {
        **body,
        "max_completion_tokens" if is_new and "messages" in body else "max_tokens": tokens,
    }


def takes_new_limit(body: dict[str, Any], url: str) -> bool:
    """Return whether to write max_completion_tokens, which many servers but OpenAI's ignore."""
    return bool(_OPENAI_ITSELF.match(url) or _REASONING_MODEL.match(str(body.get("model"))))


def lacks_usage(api: WireFormat, body: dict[str, Any]) -> bool:
    """Return whether the reply will be a stream that reports no usage unless asked to."""
    is_asked = object_at(body, "stream_options").get("include_usage")
    return api is WireFormat.OPENAI_CHAT and body.get("stream") is True and not is_asked


def with_usage(body: dict[str, Any]) -> dict[str, Any]:
    return {**body, "stream_options": {**object_at(body, "stream_options"), "include_usage": True}}


def encoded(body: dict[str, Any]) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()


def without_usage_event(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Pass a stream on without the event that only reports usage.

    That event has no choices, so a program that did not ask for it would fail on `choices[0]`.
    """
    unfinished = b""
    for piece in pieces:
        *events, unfinished = _END_OF_EVENT.split(unfinished + piece)
        yield b"".join(event for event in events if not _is_only_usage(event))
    yield unfinished


def _is_only_usage(event: bytes) -> bool:
    if b"_tokens" not in event:
        return False
    chunk = parse_body(event)
    return bool(chunk.get("usage")) and not chunk.get("choices")
