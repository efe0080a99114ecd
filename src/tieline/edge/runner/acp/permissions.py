"""A call that is not to one of Tieline's tools. Only the agent's owner can allow it, as with any run's prompt."""

import difflib
import os
from contextlib import closing
from typing import Any

from tieline.client.cancel import Cancel
from tieline.contract import wire
from tieline.edge import credentials
from tieline.edge.approvals import asking


def ask(call: dict[str, Any], cancel: Cancel) -> bool:
    """Whether it is allowed. With answering from the console off, that is a no at once."""
    prompt = asking.Prompt(call.get("name") or call.get("kind") or "other", _arguments(call), os.getcwd())
    hub = credentials.with_token(credentials.open_hub(os.environ["TIELINE_URL"]), os.environ["TIELINE_TOKEN"])
    with closing(hub):
        return asking.ask(hub, {wire.SESSION: os.environ["TIELINE_SESSION"]}, prompt, "none", cancel) == "allow"


def _arguments(call: dict[str, Any]) -> dict[str, Any]:
    """The tool's input, and what the agent's own dialog would show. Some agents give only the second."""
    given = call.get("rawInput") or {}
    dialog = {
        "(title)": call.get("title"),
        "(files)": "\n".join(each["path"] for each in call.get("locations", ())),
        "(details)": "\n".join(map(_text, call.get("content", ()))),
    }
    given = given if isinstance(given, dict) else {"input": given}
    if given.keys() & dialog.keys():  # Neither may hide the other.
        given = {"input": given}
    return given | {name: value for name, value in dialog.items() if value and value not in given.values()}


def _text(content: dict[str, Any]) -> str:
    if content["type"] == "diff":
        old, new = (content.get(each, "").split("\n") for each in ("oldText", "newText"))
        return "\n".join(difflib.unified_diff(old, new, content["path"], content["path"], lineterm=""))
    block = content.get("content", content)
    return str(block.get("text", f"[{block['type']}]"))
