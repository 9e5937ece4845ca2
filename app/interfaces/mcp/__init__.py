"""The operations as MCP tools, over Streamable HTTP and SSE."""
