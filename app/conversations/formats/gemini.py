"""Gemini's generateContent, on Google AI and on Vertex. It takes its keys in either case style."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from app.conversations.formats.fields import (
    JsonObject,
    arguments_of,
    object_at,
    objects,
    role_of,
    string,
    tokens,
)
from app.conversations.messages import (
    ChatMessage,
    ModelReply,
    ModelRequest,
    Role,
    ToolCall,
    ToolDefinition,
    Usage,
    count,
)


def read_request(body: JsonObject) -> ModelRequest:
    """Read a request's body."""
    body = camel_case(body)
    settings = camel_case(body.get("generationConfig"))
    instruction = body.get("systemInstruction")
    if isinstance(instruction, str):
        instruction = {"parts": [{"text": instruction}]}
    contents = [{**object_at(instruction), "role": "system"}] if instruction else []
    contents += _listed(body.get("contents"))
    declared = (
        camel_case(function)
        for tool in _listed(body.get("tools"))
        for function in objects(camel_case(tool).get("functionDeclarations"))
    )
    return ModelRequest(
        None,
        tuple(message for content in contents for message in read_content(content)),
        tuple(
            ToolDefinition(
                string(each.get("name")),
                string(each.get("description")),
                each.get("parameters", each.get("parametersJsonSchema")),
            )
            for each in declared
        ),
        tokens(settings, "maxOutputTokens") or None,
        tokens(settings, "candidateCount") or 1,
    )


def read_content(content: JsonObject) -> Iterator[ChatMessage]:
    """Read one turn. Each tool result in it becomes a message of its own."""
    parts = list(map(camel_case, _listed(content.get("parts"))))
    results = objects([part.get("functionResponse") for part in parts])
    for result in results:
        yield ChatMessage(
            Role.TOOL,
            json.dumps(result.get("response"), ensure_ascii=False),
            tool_call_id=string(result.get("id")) or None,
            tool_name=string(result.get("name")) or None,
            is_error=bool(object_at(result, "response").get("error")),
        )
    calls = tuple(
        ToolCall(
            string(call.get("name")), arguments_of(call.get("args")), string(call.get("id")) or None
        )
        for call in objects([part.get("functionCall") for part in parts])
    )
    text = "".join(_text(part) for part in parts if not part.get("thought"))
    if text or not results:
        reasoning = "".join(_text(part) for part in parts if part.get("thought"))
        yield ChatMessage(role_of(content), text, calls, reasoning=reasoning)


def read_reply(events: Sequence[JsonObject]) -> ModelReply:
    """Read a whole reply, or the events of a stream."""
    candidates = [
        each
        for event in events
        for each in objects(event.get("candidates"))
        if not each.get("index")
    ]
    parts = [
        part for each in candidates for part in objects(object_at(each, "content").get("parts"))
    ]
    reported = [_usage(object_at(event, "usageMetadata")) for event in events]
    usage = next(filter(None, reversed(reported)), None)
    model = next(filter(None, (string(event.get("modelVersion")) for event in events)), None)
    return ModelReply(
        [*read_content({"role": "model", "parts": parts})][-1] if candidates else None,
        model,
        usage and replace(usage, web_searches=_billed_searches(candidates, model or "")),
        any(each.get("finishReason") == "MAX_TOKENS" for each in candidates),
    )


def exceeds_daily_quota(error: JsonObject) -> bool:
    """Return whether an error is about a day's quota. Only its details tell it from a minute's."""
    return any(
        "PerDay" in string(violation.get("quotaId"))
        for detail in objects(error.get("details"))
        for violation in objects(detail.get("violations"))
    )


def _usage(counts: JsonObject) -> Usage | None:
    if (prompt := count(counts.get("promptTokenCount"))) is None:
        return None
    read = prompt + tokens(counts, "toolUsePromptTokenCount")
    written = tokens(counts, "candidatesTokenCount") + tokens(counts, "thoughtsTokenCount")
    total = tokens(counts, "totalTokenCount")
    return Usage(
        read,
        # Thoughts are counted apart by most models, and among the candidates by some.
        total - read if total > read else written,
        cache_read_tokens=tokens(counts, "cachedContentTokenCount"),
        input_audio_tokens=_tokens_of(counts.get("promptTokensDetails"), "AUDIO"),
        output_audio_tokens=_tokens_of(counts.get("candidatesTokensDetails"), "AUDIO"),
        output_image_tokens=_tokens_of(counts.get("candidatesTokensDetails"), "IMAGE"),
    )


def _tokens_of(details: Any, modality: str) -> int:
    return sum(
        tokens(each, "tokenCount") for each in objects(details) if each.get("modality") == modality
    )


def _billed_searches(candidates: Sequence[JsonObject], model: str) -> int:
    """Gemini 3 bills each query. Earlier models bill once, if the search found a source."""
    groundings = [object_at(each, "groundingMetadata") for each in candidates]
    lists = (each.get("webSearchQueries") for each in groundings)
    queries = {string(query) for each in lists if isinstance(each, list) for query in each} - {""}
    if re.search(r"gemini-[12]\.", model):
        return int(bool(queries) and any(each.get("groundingChunks") for each in groundings))
    return len(queries)


def _text(part: JsonObject) -> str:
    is_file = part.get("inlineData") or part.get("fileData")
    return "[file]" if is_file else string(part.get("text"))


def _listed(value: Any) -> list[JsonObject]:
    return objects(value if isinstance(value, list) else [value])


def camel_case(value: Any) -> JsonObject:
    """Return an object with its own keys in camel case."""
    return {
        re.sub("_(.)", lambda found: found[1].upper(), key): item
        for key, item in object_at(value).items()
    }
