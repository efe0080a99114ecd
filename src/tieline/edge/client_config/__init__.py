"""Coding clients' config files: reading them, and the changes that an adapter describes and setup makes."""

SERVER = "tieline"
"""The name of the MCP server in every client's config."""

LONGEST_WAIT = 3_600
CALL_SECONDS = LONGEST_WAIT + 60
"""The time limit that setup gives a client's calls."""

PROMPT_SECONDS = 24 * 3_600
"""How long a window's permission prompt waits for the console."""
