"""Takes the answer out of whatever holds it."""

from __future__ import annotations

import inspect
import json
from typing import Any

from .project import finished

# By a library's package, the attributes of its results that may hold the answer.
_HOLDERS = {
    "agent_framework": ("text",),
    "agents": ("final_output",),
    "agno": ("content",),
    "anthropic": ("content", "text"),
    "autogen_agentchat": ("messages", "content"),
    "crewai": ("pydantic", "json_dict", "raw"),
    "google": ("text",),
    "langchain_core": ("content",),
    "llama_index": ("response", "content"),
    "ollama": ("message", "content"),
    "openai": ("output_text", "parsed", "content"),
    "pydantic_ai": ("output", "data"),
    "starlette": ("body_iterator", "body"),
    "strands": ("message",),
}


def plain(output: Any) -> Any:
    """Return the answer in a framework's result, as text or JSON values."""
    output = finished(output)
    if inspect.isasyncgen(output) or inspect.isgenerator(output) or _is_stream(output):
        return _joined(finished(_collected(output)))
    if isinstance(output, bytes):
        return output.decode(errors="replace")
    if isinstance(getattr(output, "choices", None), list):
        choice = output.choices[0] if output.choices else None
        message = getattr(choice, "message", None) or getattr(choice, "delta", None)
        return getattr(message, "parsed", None) or getattr(message, "content", None) or ""
    for name in _HOLDERS.get(type(output).__module__.partition(".")[0], ()):
        if (held := getattr(output, name, None)) is not None:
            return plain(held[-1] if name == "messages" else held)
    return _from_messages(output)


def _from_messages(output: Any) -> Any:
    """A graph's state, a list of messages and a list of text blocks each stand for their text."""
    if isinstance(output, dict) and output.get("role") == "assistant":
        return plain(output.get("content"))
    if isinstance(output, dict) and output.keys() == {"messages"}:
        return plain(output["messages"])
    if not isinstance(output, list) or not output:
        return output
    last = output[-1]
    if _part(last, "role") == "assistant" or _part(last, "type") == "ai":
        return plain(_part(last, "content"))
    if any(_part(block, "type") == "text" for block in output):
        return "".join(_part(block, "text") or "" for block in output)
    return output


def _part(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)


def _is_stream(output: Any) -> bool:
    return type(output).__name__ in ("Stream", "AsyncStream", "CustomStreamWrapper")


async def _collected(chunks: Any) -> list[Any]:
    return [each async for each in chunks] if hasattr(chunks, "__aiter__") else [chunks]


def _joined(chunks: list[Any]) -> Any:
    # A plain generator is read outside the loop, since it may start one.
    if len(chunks) == 1 and (inspect.isgenerator(chunks[0]) or _is_stream(chunks[0])):
        chunks = list(chunks[0])
    pieces = [plain(chunk) for chunk in chunks]
    if not all(isinstance(piece, str) for piece in pieces):
        return pieces
    # Chat widgets yield the whole text so far.
    grows = len(pieces) > 2 and all(map(str.startswith, pieces[1:], pieces))
    text = pieces[-1] if grows and pieces[0] != pieces[-1] else "".join(pieces)
    return _from_events(text) if text.startswith("data:") else text


def _from_events(text: str) -> str:
    """Return the text of server-sent events."""
    pieces = []
    for line in text.splitlines():
        if line.startswith("data:") and (data := line[5:].removeprefix(" ")) != "[DONE]":
            event = json.loads(data) if data.startswith("{") else {"text": data}
            texts = (event.get(key) for key in ("delta", "token", "content", "text"))
            pieces.append(next((each for each in texts if isinstance(each, str)), ""))
    return "".join(pieces) or text
