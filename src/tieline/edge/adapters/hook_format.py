"""The hook config that Claude Code, Codex and Gemini CLI share, and what their hooks print."""

from __future__ import annotations

import json

from tieline.contract import hooks
from tieline.edge.adapters.base import text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from tieline.edge.client_config.model import Change

    Json = dict[str, Any]

SECONDS = 10
PERMISSION = "PermissionRequest"


def through_bridge(server: str, event: str, fixed: Json | None = None, /, **fields: str) -> Json:
    """A hook that starts no process. `fields` say where in the client's event each argument comes from."""
    given = {name: f"${{{source}}}" for name, source in {"session_id": "session_id", **fields}.items()}
    arguments = {"hook_event_name": event, **given, **(fixed or {})}
    return {"type": "mcp_tool", "server": server, "tool": hooks.HOOK_TOOL, "input": arguments, "timeout": SECONDS}


def installed(
    file: str, event: str, *entries: Json, matcher: str | None = None, earlier: Sequence[Json] = ()
) -> Change:
    """`earlier` are the entries that earlier versions wrote in their place, and that still work."""
    from tieline.edge.client_config.model import Hooks

    group = {"matcher": matcher} if matcher else {}
    return Hooks(
        file, ("hooks", event), {**group, "hooks": list(entries)}, [{**group, "hooks": [each]} for each in earlier]
    )


def for_prompts(file: str, entry: Json, event: str = PERMISSION) -> Change:
    """Config that lacks this hook, as that of release 0.1.0 does, still works."""
    from tieline.edge.client_config.model import Hooks

    return Hooks(file, ("hooks", event), {"hooks": [entry]}, gives="reporting permission prompts")


def marks(event: Json) -> list[str | None]:
    """A prompt's event has no id of its call. These fields are all that each hook after a tool is given."""
    return [text_of(event, "tool_input", name) or text_of(event, name) for name in ("command", "file_path")]


def subject(event: Json) -> str:
    from binascii import crc32

    return f"{crc32(ascii((text_of(event, 'tool_name'), marks(event))).encode()):08x}"


def decision(behavior: str, reason: str) -> str:
    said = {"behavior": behavior} | ({"message": reason} if behavior == "deny" else {})
    return json.dumps({"hookSpecificOutput": {"hookEventName": PERMISSION, "decision": said}})


def output(event: Json, result: Json) -> str:
    context = text_of(result, "context")
    if not context:
        return ""
    said = hooks.output(
        event.get("hook_event_name"), context, block=bool(result.get("block")), deny=bool(result.get("deny"))
    )
    return json.dumps(said)
