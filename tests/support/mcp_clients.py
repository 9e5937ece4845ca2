"""The SDK's own client, for tests that are not asynchronous."""

import json
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tests.support.installs import RATCHET


class Tools:
    """The client checks each reply against its tool's output schema."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    @property
    def instructions(self):
        return self._client.instructions

    def listed(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def result(self, tool, /, **arguments):
        return self._portal.call(self._client.call_tool, tool, arguments)

    def __call__(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error
        return result.content[0].text

    def finish(self, task):
        for _ in range(4):
            task = self("get_task", task_id=task["id"], wait_seconds=45)
        assert task["state"] == "succeeded", task
        return task["result"]


@contextmanager
def connected(install, transport="http", key=..., query="", mode="auto"):
    key = install.api.headers["X-Loop-Key"] if key is ... else key
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    url = f"{install.state['url']}/mcp"

    def http(**_):
        return httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=120)

    @asynccontextmanager
    async def client():
        async with http() as own:
            server = {
                "http": streamable_http_client(url + query, http_client=own),
                "sse": sse_client(f"{url}/sse{query}", httpx_client_factory=http),
                "stdio": StdioServerParameters(command=RATCHET, args=["mcp"], env=install.env),
            }
            async with Client(server[transport], mode=mode) as connection:
                yield connection

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client()) as session:
        yield Tools(portal, session)
