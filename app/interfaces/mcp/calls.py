"""Performs a tool's operation."""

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
from app.domain.access import Caller, identify
from app.interfaces.mcp.replies import CUT_NOTE, compact, cut_to_fit, fits, part_of
from app.interfaces.mcp.tools import extras_of
from app.interfaces.rest.errors import described
from app.operations.calling import call
from app.operations.operation import File, Operation
from schemas.mcp import PAGE_SIZE, UploadSchema

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Sender:
    """What a request's headers say."""

    key: str | None
    named_project: str | None
    idempotency_key: str | None

    def caller(self) -> Caller:
        """Looked up each time, so that a revoked key stops an open connection too."""
        with engine().connect() as connection:
            return replace(identify(connection, self.key), is_model=True)


async def call_tool(operation: Operation, sender: Sender, arguments: Json) -> CallToolResult:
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
        return refusal(described(error)[0]["message"])
    notes = [] if fits(reply) else [CUT_NOTE]
    reply = cut_to_fit(reply) if notes else reply
    texts = [TextContent(type="text", text=text) for text in (compact(reply), *notes)]
    return CallToolResult(content=list(texts), structured_content=reply)


def refusal(message: str) -> CallToolResult:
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
        return part_of(reply, extras["offset"])
    # A shorter page loses nothing, since its cursor leads to the rest.
    while "cursor" in fields and not operation.writes and int(given["limit"]) > 1:
        if fits(reply):
            break
        given["limit"] = int(given["limit"]) // 2
        reply = ask(given, named_project=sender.named_project)
    return reply


def _upload(file: Any) -> File:
    try:
        return File(*UploadSchema().load(file))
    except ValidationError as error:
        raise ValidationError({"file": error.messages}) from None
