"""Holds a message to the limits before the SDK parses it, whose refusals name no limit."""

import json
from contextlib import suppress

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.types import Message, Receive
from werkzeug.exceptions import RequestEntityTooLarge

from app.core.errors import InvalidInput
from app.core.nesting import (
    DEEPEST,
    LARGEST_REQUEST,
    MOST_REQUEST_VALUES,
    check_breadth,
    check_depth,
)

# Up to this depth the SDK reads a message, and the tool itself can refuse it.
_DEEPEST_MESSAGE = 200


async def checked(request: Request) -> Receive:
    """Reads the body, and gives a way to receive it again."""
    unread: list[Message] = [{"type": "http.request", "body": await _body(request)}]
    await run_sync(_check, unread[0]["body"])

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


async def _body(request: Request) -> bytes:
    if int(request.headers.get("Content-Length", 0)) > LARGEST_REQUEST:
        raise RequestEntityTooLarge
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_REQUEST:
            raise RequestEntityTooLarge
    return bytes(body)


def _check(body: bytes) -> None:
    check_breadth(body, MOST_REQUEST_VALUES)
    try:
        # What is not JSON gets the SDK's parse error.
        with suppress(ValueError):
            check_depth(json.loads(body), _DEEPEST_MESSAGE)
    except RecursionError:
        raise InvalidInput(f"The message is nested over {DEEPEST} deep.") from None
