"""The ASGI app: MCP, the JSON API and the console."""
