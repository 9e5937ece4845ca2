"""Serves the tools at /mcp and /mcp/sse."""

import json
import logging
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from anyio.to_thread import run_sync
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send
from werkzeug.exceptions import MethodNotAllowed, NotFound, RequestEntityTooLarge

from app.core.errors import InvalidInput
from app.core.mcp_identity import INSTRUCTIONS, NAME
from app.core.nesting import (
    DEEPEST,
    LARGEST_REQUEST,
    MOST_REQUEST_VALUES,
    check_breadth,
    check_depth,
)
from app.domain.access import Scope as KeyScope
from app.domain.traces import PROJECT_HEADER
from app.interfaces.mcp.calls import Sender, call_tool, refusal
from app.interfaces.mcp.tools import chosen_tools, operations_by_tool, tool_of
from app.interfaces.rest.access import header_text, key_in, require_allowed
from app.interfaces.rest.errors import rest_error
from app.operations.operation import Operation

_METHODS = {"/mcp": "POST", "/mcp/sse": "GET", "/mcp/messages": "POST"}
# Up to this depth the SDK reads a message, and the tool itself can refuse it.
_DEEPEST_MESSAGE = 200


Context = ServerRequestContext[Any, Any]
_sse = SseServerTransport("/mcp/messages", max_request_body_size=LARGEST_REQUEST)
# It would log each request three times.
logging.getLogger("mcp").setLevel(logging.WARNING)


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    """Answer one ASGI request under /mcp."""
    request = Request(scope, receive)
    path = scope["path"].removesuffix("/")
    try:
        await run_sync(_admit, request, path)
        server = _server(chosen_tools(request.query_params.get("tools", "")))
        if request.method == "POST":
            receive = await _checked_body(request)
    except ClientDisconnect:
        return
    except Exception as error:
        await JSONResponse(*rest_error(error))(scope, receive, send)
        return
    if path == "/mcp/messages":
        await _sse.handle_post_message(scope, receive, send)
    elif path == "/mcp/sse":
        async with _sse.connect_sse(scope, receive, send) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())
    else:
        # Nothing outlives a request, so any web process can answer the next.
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=LARGEST_REQUEST
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)


def _admit(request: Request, path: str) -> None:
    require_allowed(request.headers.get("Host", ""), request.headers.get("Origin"))
    if path not in _METHODS:
        raise NotFound("MCP is at /mcp, and for older clients at /mcp/sse.")
    caller = _sender(request).caller()
    if caller.scope is None:
        raise caller.refusal(KeyScope.READ)
    if request.method != _METHODS[path]:
        raise MethodNotAllowed([_METHODS[path]])


def _sender(request: Any) -> Sender:
    headers = request.headers
    return Sender(
        key_in(headers),
        header_text(PROJECT_HEADER, headers) or None,
        headers.get("Idempotency-Key"),
    )


def _server(listed: dict[str, Operation]) -> Server[Any]:
    """Return a server that lists some tools. The key alone decides which may be called."""
    tools = operations_by_tool()

    async def list_tools(context: Context, _: Any) -> ListToolsResult:
        caller = await run_sync(_sender(context.request).caller)
        shown = [name for name, each in listed.items() if each.is_open_to(caller)]
        return ListToolsResult(tools=await run_sync(lambda: list(map(tool_of, shown))))

    async def on_call(context: Context, asked: CallToolRequestParams) -> CallToolResult:
        if asked.name not in tools:
            return refusal(
                f"There is no tool {asked.name[:100]}. Connect with `?tools=all` to list them all."
            )
        return await call_tool(tools[asked.name], _sender(context.request), asked.arguments or {})

    return Server(
        NAME,
        version=version("agent-ratchet"),
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: tool_of(name).input_schema if name in tools else None,
        on_list_tools=list_tools,
        on_call_tool=on_call,
    )


async def _checked_body(request: Request) -> Receive:
    """Hold the body to the limits, and return a way to receive it again.

    This comes before the SDK parses it, because the SDK's refusals name no limit.
    """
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
