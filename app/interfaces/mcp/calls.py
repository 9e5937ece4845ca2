"""Performs a tool's operation, and keeps its reply small enough for a model's context."""

import base64
import json
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import anyio
from anyio.to_thread import run_sync
from marshmallow import ValidationError
from mcp.types import CallToolResult, TextContent

from app.core.database import Json, engine
from app.core.errors import InvalidInput
from app.core.nesting import DEEPEST, check_depth
from app.core.offers import Interface, worded, worded_reply
from app.domain.access import Caller, identify
from app.interfaces.mcp.tools import extras_of
from app.interfaces.rest.errors import error_reply
from app.operations.catalogue import call
from app.operations.operation import File, Operation
from schemas.mcp import PAGE_SIZE, UploadSchema

_POLL_SECONDS = 0.5
LARGEST_REPLY = 40_000
_FILE_PART = LARGEST_REPLY // 2
# Ever harsher limits on a text's characters and a list's items.
_CUTS = ((16_000, 200), (4000, 100), (1000, 50), (200, 20), (100, 5), (100, 1))
_CUT_NOTE = (
    "This reply was too large, so long texts and lists in it were cut. Ask for less, or read it "
    "whole over REST."
)


@dataclass(frozen=True)
class Sender:
    """Who sent a request, as its headers say."""

    key: str | None
    named_project: str | None
    idempotency_key: str | None

    def caller(self) -> Caller:
        """Look the key up again, so that revoking it stops an open connection too."""
        with engine().connect() as connection:
            return replace(identify(connection, self.key), is_model=True)


async def call_tool(operation: Operation, sender: Sender, arguments: Json) -> CallToolResult:
    """Perform an operation, and return its reply or its error as a tool's result."""
    try:
        schema = extras_of(operation)()
        extras = schema.load({k: v for k, v in arguments.items() if k in schema.fields})
        given = {k: v for k, v in arguments.items() if k not in schema.fields}
        perform = partial(run_sync, _perform, operation, sender, given, extras)
        deadline = time.monotonic() + extras.get("wait_seconds", 0)
        reply = await perform()
        while time.monotonic() < deadline and reply["state"] in ("queued", "running"):
            await anyio.sleep(_POLL_SECONDS)
            reply = await perform()
    except Exception as error:
        return refusal(worded(error_reply(error)[0]["message"], Interface.MCP))
    reply = worded_reply(reply, Interface.MCP)
    notes = [] if _fits(reply) else [_CUT_NOTE]
    reply = _cut_to_fit(reply) if notes else reply
    texts = [TextContent(type="text", text=text) for text in (_compact(reply), *notes)]
    return CallToolResult(content=list(texts), structured_content=reply)


def refusal(message: str) -> CallToolResult:
    """Return a tool's result that reports an error."""
    return CallToolResult(content=[TextContent(type="text", text=message)], is_error=True)


def _perform(operation: Operation, sender: Sender, given: Json, extras: Json) -> Any:
    fields = operation.request().fields if operation.request else {}
    try:
        check_depth(given)
    except RecursionError:
        raise InvalidInput(f"The arguments are nested over {DEEPEST} deep.") from None
    if "file" in fields and "file" in given:
        given = {**given, "file": _upload(given["file"])}
    if "cursor" in fields:
        given = {"limit": PAGE_SIZE, **given}
    once = extras.get("idempotency_key") or sender.idempotency_key
    ask = partial(call, operation, sender.caller(), idempotency_key=once)
    reply = ask(given, named_project=sender.named_project)
    if isinstance(reply, File):
        return _part_of(reply, extras["offset"])
    # A shorter page loses nothing, since its cursor leads to the rest.
    while "cursor" in fields and not operation.writes and int(given["limit"]) > 1:
        if _fits(reply):
            break
        given["limit"] = int(given["limit"]) // 2
        reply = ask(given, named_project=sender.named_project)
    return reply


def _upload(file: Any) -> File:
    try:
        return File(*UploadSchema().load(file))
    except ValidationError as error:
        raise ValidationError({"file": error.messages}) from None


def _compact(reply: Any) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def _fits(reply: Any) -> bool:
    return len(_compact(reply)) <= LARGEST_REPLY


def _cut_to_fit(reply: Json) -> Json:
    cut = reply
    for characters, items in _CUTS:
        if _fits(cut := _cut(reply, characters, items)):
            break
    return cut


def _part_of(file: File, offset: int) -> Json:
    """Return one part of a file. A patch is of no use once cut, so files come in parts."""
    try:
        encoding, content = "text", file.content.decode()
    except UnicodeDecodeError:
        encoding, content = "base64", base64.b64encode(file.content).decode()
    size = _FILE_PART
    while not _fits([file.name, content[offset : offset + size + 100]]):
        size //= 2
    end = offset + size
    return {
        "name": file.name,
        "encoding": encoding,
        "content": content[offset:end],
        "next_offset": end if content[end:] else None,
    }


def _cut(value: Any, characters: int, items: int) -> Any:
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}… [{len(value) - characters:,} more characters]"
    if isinstance(value, list):
        return [_cut(item, characters, items) for item in value[:items]]
    if isinstance(value, dict):
        # No schema has this many fields, so only users' own keys are dropped.
        kept = list(value.items())[: max(items, 60)]
        return {key[:200]: _cut(item, characters, items) for key, item in kept}
    return value
