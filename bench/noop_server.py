"""A tool that does nothing, on the hub's own SDK and server settings. Prints its port."""

import asyncio
import socket
from typing import Any

import mcp_types as types
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings


async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text="Sent")])


async def serve() -> None:
    server: Server[Any] = Server("noop", on_call_tool=call_tool, get_tool_input_schema=lambda name: None)
    server.middleware = []
    security = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    manager = StreamableHTTPSessionManager(server, stateless=True, security_settings=security)
    config = uvicorn.Config(
        manager.handle_request,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        access_log=False,
        log_level="warning",
        proxy_headers=False,
    )
    listening = socket.create_server(("127.0.0.1", 0))
    print(listening.getsockname()[1], flush=True)
    async with manager.run():
        await uvicorn.Server(config).serve([listening])


if __name__ == "__main__":
    with asyncio.Runner(loop_factory=uvicorn.Config(serve).get_loop_factory()) as runner:
        runner.run(serve())
