"""`tieline mcp`: MCP on standard input and output, forwarded to the hub."""
