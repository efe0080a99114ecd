"""A 2026-07-28 client over one kept connection, light enough that the hub is what gets measured."""

import asyncio
import json
import re
from typing import Any
from urllib.parse import urlsplit

_META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


class Connection:
    def __init__(self, url: str, token: str, session: str = "main") -> None:
        self._address = urlsplit(url)
        self._head = (
            f"POST /mcp HTTP/1.1\r\nHost: {self._address.netloc}\r\nAuthorization: Bearer {token}\r\n"
            f"X-Tieline-Session: {session}\r\nContent-Type: application/json\r\n"
            "Accept: application/json, text/event-stream\r\n"
            "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\n"
        )

    async def open(self) -> "Connection":
        self._reader, self._writer = await asyncio.open_connection(self._address.hostname, self._address.port)
        return self

    def close(self) -> None:
        self._writer.close()

    async def call(self, tool: str, **arguments: Any) -> str:
        params = {"name": tool, "arguments": arguments, "_meta": _META}
        data = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
        self._writer.write(f"{self._head}Mcp-Name: {tool}\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data)
        head = await self._reader.readuntil(b"\r\n\r\n")
        if length := re.search(rb"content-length: (\d+)", head):
            answer = await self._reader.readexactly(int(length[1]))
        else:
            answer = re.findall(rb"data: (.*)\r\n", await self._reader.readuntil(b"\r\n0\r\n\r\n"))[-1]
        result = json.loads(answer)["result"]
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])
