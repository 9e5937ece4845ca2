"""Ollama's own API: /api/chat, /api/generate and /api/embed."""

from collections.abc import Sequence
from dataclasses import replace

from app.conversations.formats import openai_chat
from app.conversations.formats.fields import JsonObject, object_at, string, tokens
from app.conversations.messages import ChatMessage, ModelReply, ModelRequest, Role, Usage


def read_request(body: JsonObject) -> ModelRequest:
    """Read a request's body."""
    request = openai_chat.read_request(body)
    system = [ChatMessage(Role.SYSTEM, text)] if (text := string(body.get("system"))) else []
    return replace(
        request,
        messages=(*system, *request.messages),
        max_tokens=tokens(object_at(body, "options"), "num_predict") or None,
    )


def read_reply(events: Sequence[JsonObject]) -> ModelReply:
    """Read a whole reply, or the events of a stream."""
    pieces = [
        openai_chat.read_message(object_at(event, "message") or {"content": event["response"]})
        for event in events
        if object_at(event, "message") or "response" in event
    ]
    message = ChatMessage(
        Role.ASSISTANT,
        "".join(piece.text for piece in pieces),
        tuple(call for piece in pieces for call in piece.tool_calls),
        reasoning="".join(piece.reasoning for piece in pieces),
    )
    last = events[-1] if events else {}
    # The count of input is left out when all of it was cached.
    is_counted = "prompt_eval_count" in last or "eval_count" in last
    return ModelReply(
        message if pieces else None,
        string(last.get("model")) or None,
        Usage(tokens(last, "prompt_eval_count"), tokens(last, "eval_count"))
        if is_counted
        else None,
        last.get("done_reason") == "length",
    )
