"""The rules, as synchronous functions of a transaction. No HTTP, no MCP, no rendering."""
