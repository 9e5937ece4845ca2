"""ratchet mcp: MCP over stdio, bridged to the service."""

from importlib.metadata import version
from typing import Any

import anyio
import click
from anyio.to_thread import run_sync

from app.core.errors import RatchetError
from app.core.mcp_identity import INSTRUCTIONS, NAME
from app.interfaces.cli.client import UNTIL_DONE, Client, Json


@click.command()
@click.option(
    "--tools",
    metavar="SETS",
    default="core",
    show_default=True,
    help="The tools to list: `core`, `all`, or topics and tools, with commas between.",
)
def mcp(tools: str) -> None:
    """Serve MCP on standard input and output, for a coding agent."""
    anyio.run(_serve, tools)


async def _serve(tools: str) -> None:
    # The SDK takes a second to load, which `ratchet --help` should not wait for.
    from mcp import MCPError, types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

    async def forward(method: str, parameters: Json) -> Any:
        try:
            return await run_sync(_ask, tools, method, parameters, abandon_on_cancel=True)
        except RatchetError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate(await forward("tools/list", {}))

    async def call_tool(_: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        parameters = {"name": asked.name, "arguments": asked.arguments or {}}
        return types.CallToolResult.model_validate(await forward("tools/call", parameters))

    server = Server(
        NAME,
        version=version("agent-ratchet"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _ask(tools: str, method: str, parameters: Json) -> Any:
    """Send one request. It connects each time, since the service may have moved since the last."""
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
    reply = Client.connect().post("/mcp", message, params={"tools": tools}, timeout=UNTIL_DONE)
    if "error" in reply:
        raise RatchetError(reply["error"]["message"])
    return reply["result"]
