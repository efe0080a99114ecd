"""A call that is not to one of Tieline's tools."""

import os
from contextlib import closing
from typing import Any

from tieline.client.cancel import Cancel
from tieline.contract import wire
from tieline.edge import credentials
from tieline.edge.approvals import asking


def ask(call: dict[str, Any], cancel: Cancel) -> bool:
    """Whether the agent's owner allows it from the console. Anything else denies it."""
    # Agents differ in which of these holds the command or the edit, so all are shown.
    given = call.get("rawInput") or {}
    arguments = given if isinstance(given, dict) else {"input": given}
    described = {f"({name})": call[name] for name in ("title", "content", "locations") if call.get(name)}
    prompt = asking.Prompt(call.get("name") or call.get("kind") or "a tool", arguments | described, os.getcwd())
    hub = credentials.with_token(credentials.open_hub(os.environ["TIELINE_URL"]), os.environ["TIELINE_TOKEN"])
    with closing(hub):
        return asking.ask(hub, {wire.SESSION: os.environ["TIELINE_SESSION"]}, prompt, "none", cancel) == "allow"
