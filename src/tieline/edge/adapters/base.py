"""What the bridge, the command hook, setup and the runner ask of a coding client.

The bridge and every command hook import this, so it imports nothing that Python has not loaded already.
"""

from __future__ import annotations

import os
import sys
import time
from binascii import crc32

from tieline.contract import wire
from tieline.edge.adapters.base_config import Configurable
from tieline.edge.adapters.base_runs import Runnable
from tieline.edge.paths.workplace import Workplace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from tieline.contract.approvals import Dialog

    Json = dict[str, Any]

PROBE = "TIELINE_PROBE"
"""Set by `tieline doctor` to a session key. That bridge is never watched or woken, and consumes no news."""

SERVER_GIVEN = "TIELINE_SERVER_GIVEN"
"""Set by a runner that has put Tieline's server on the client's command line, where no file shows it."""

AGENT = "TIELINE_AGENT"
"""Names one window's agent, whatever the client's config says."""

_NOTE_CALL_SECONDS = 30


class Identity:
    """On whose behalf a call is made."""

    __slots__ = ("session", "subagent", "window")

    def __init__(self, session: str | None = None, window: str | None = None, subagent: bool = False) -> None:
        self.session = session
        self.window = window
        self.subagent = subagent

    def headers(self) -> dict[str, str]:
        values = {wire.SESSION: self.session, wire.WINDOW: self.window, wire.SUBAGENT: "1" if self.subagent else None}
        return {name: value.encode("unicode_escape").decode()[:200] for name, value in values.items() if value}


class Asked:
    """A permission prompt, as a hook tells of it. With `is_over`, the hook says that the one with `subject` is."""

    def __init__(self, who: Identity, tool: str | None, arguments: object, event: Json, dialog: Dialog) -> None:
        self.who = who
        self.tool = tool or ""
        self.arguments = arguments
        self.folder = text_of(event, "cwd") or ""
        self.dialog = dialog
        self.subject: str | None = None
        self.is_over = False
        self.is_yes_or_no = True


class Adapter(Configurable, Runnable):
    """A client that names no conversation, has no hooks and cannot be woken. Each client overrides what it can do."""

    name = "generic"
    title = "Any MCP client"
    program: str | None = None
    """The command by which setup finds the client on PATH. Without one, it is set up only when named."""

    max_wait: float = 55
    """How long a call may wait when `--max-wait` is not given: just under the client's own default limit."""

    max_bytes = wire.REPLY_BYTES
    """How much of a reply it passes on where setup has raised no limit."""

    drops_instructions = False
    """It does not show the model a server's instructions, so the hook at a conversation's start does."""

    shows_news = False
    """A hook puts the news before the model after the client's own tools."""

    sees_edits = False
    """A hook tells of the files that it edits, and can tell the model of a conflict."""

    warns_after_edit = False
    """Its command hook before an edit can refuse but not warn, so the one after the edit asks about reservations."""

    known_by_window = False
    """Its bridge, hooks and shell have only the window's key in common, and no conversation id."""

    cwd_follows_cd = False
    """The folder in its hook after a shell command is the one in which that command ended."""

    command_hooks = False
    """The hooks that follow its turns are commands, so the bridge hears of them through a file."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.window: str | None = None
        self.window_is_unique = False
        """No other window has had that key, as one may if it comes from a process id."""
        self.session: str | None = None
        self.workplace = Workplace()
        self._note_call_at = 0.0
        self.turn: str | None = None
        """The turn that made the latest call, in a client that keeps a nudge until the turn is over."""
        self._wake_failed = False
        self.start()

    # Identity

    def start(self) -> None:
        """Learn what the environment says of the window and its conversation."""
        self.session = os.urandom(16).hex()

    @property
    def identity(self) -> Identity | None:
        """The session that this bridge keeps alive, wakes and ends; None while it is unknown. Calls can change it."""
        known = self.session or self.window or self.environ.get("TIELINE_SESSION")
        return self._identity(self.session) if known and PROBE not in self.environ else None

    @property
    def conversation(self) -> str | None:
        """The client's own id for the conversation, by which it can be resumed; None if it has not told."""
        return None

    def opened(self) -> None:
        """In a bridge with command hooks, once TIELINE_HOME exists: let the hooks find it."""

    def identify(self, arguments: Json, meta: Json) -> Identity:
        """Who makes this tool call. Arguments that a hook added to say so are removed from `arguments`."""
        self._wake_failed = False
        return self._caller(arguments, meta)

    def _caller(self, arguments: Json, meta: Json) -> Identity:
        return self._identity(self.session)

    def shell_identity(self) -> Identity:
        """The session of a `tieline` command that the model runs in this client's shell."""
        return self._identity(self.session)

    def shell_window(self) -> str | None:
        """The key of that command's window."""
        return self.window

    def _identity(self, session: str | None, subagent: bool = False) -> Identity:
        if probe := self.environ.get(PROBE):
            return Identity(probe, None, True)
        if chosen := self.environ.get("TIELINE_SESSION"):
            return Identity(chosen, None, subagent)
        return Identity(session, self.window, subagent)

    # Hooks

    def read_event(self, given: Json) -> Json:
        """What a command hook was given, under Claude Code's names for the fields, which all other methods expect."""
        return given

    def hook_request(self, event: Json, meta: Json) -> tuple[Identity, Json] | None:
        """The `sessions/hook` body (less `tools`) for a client's event, or None if the hub need not hear of it."""
        self._wake_failed = False
        return self._hook(event, meta)

    def _hook(self, event: Json, meta: Json) -> tuple[Identity, Json] | None:
        return None

    def starts_beside_prompt(self, event: Json) -> bool:
        """Whether the event opens a new session, and the hook of its first prompt runs at the same time."""
        return False

    def hook_output(self, event: Json, result: Json) -> str:
        """What to hand the client, given the hub's result, or `{}` if there is none. Empty when there is no news."""
        return ""

    # Permission prompts

    takes_decisions = False
    """Its hook for a prompt may wait, and then allow or deny the call."""

    def asked(self, event: Json, meta: Json) -> Asked | None:
        """The permission prompt that the event is about, if it is about one that somebody could answer."""
        return None

    def subject(self, event: Json) -> str | None:
        """What the events of a prompt and of its finished tool have in common."""
        return None

    def dialog_is_open(self) -> bool | None:
        """Whether the window shows a dialog just now. None if the client does not tell."""
        return None

    def decision_output(self, decision: str, reason: str) -> str:
        return ""

    # Levels of config

    rejects_empty_server = False
    """It reports a fault if a server offers nothing at all."""

    def hook_is_outranked(self, event: str, is_plugin: bool) -> bool:
        """Whether the client runs another command hook of Tieline's, to which the user's or a plugin's gives way."""
        return False

    def outranking_server(self, is_plugin: bool) -> dict[str, str] | None:
        """The flags of the bridge that serves the window instead of the user's or a plugin's.

        Only for a client that can load a server and its hooks from different levels.
        """
        return None

    def tell_bridge(self, event: Json) -> None:
        """In a command hook, after `hook_request`: pass on what the bridge needs to tell who is calling."""

    def bridge_hears(self, event: Json) -> bool:
        """Whether the client also hands this event to the bridge, so that a command hook has nothing to do."""
        return False

    # Files

    def place_key(self, who: Identity) -> str:
        """What a window's whereabouts are filed under."""
        return (who.window if self.known_by_window else None) or who.session or ""

    def headers(self, who: Identity, event: Json | None = None) -> dict[str, str]:
        """What a call or a hook's `event` says of its session: the keys, and the branch as it is now."""
        return {**who.headers(), **self.workplace.branch_header(self.place_key(who), text_of(event, "cwd"))}

    def placed(self, who: Identity, tool: str, arguments: Json) -> Json:
        """A tool's arguments, with the paths of a claim placed in the repository."""
        # Where no hook runs, calls are the only sign that the window is at work.
        if time.monotonic() > self._note_call_at:
            self._note_call_at = time.monotonic() + _NOTE_CALL_SECONDS
            self.note_step(who, "tool")
        if tool != "claim" or not arguments.get("paths"):
            return arguments
        return {**arguments, "paths": self.workplace.reservable(self.place_key(who), arguments["paths"])}

    def with_shell_edits(self, event: Json, who: Identity, body: Json) -> Json:
        """The hook's body, with the files that its shell command changed. May take a second."""
        command = self._shell_command(event) if body["event"] == "tool" else None
        if command is None:
            return body
        took = str(event.get("duration_ms"))
        seconds = int(took) / 1_000 if took.isdecimal() and len(took) < 12 else None
        key, cwd = self.place_key(who), text_of(event, "cwd")
        changed = self.workplace.changed_by(key, command, cwd, seconds, self.cwd_follows_cd)
        return {**body, "changed": changed} if changed else body

    def _shell_command(self, event: Json) -> str | None:
        """The command, if the event is of the client's shell tool; empty if the hook does not pass it on."""
        return None

    def note_step(self, who: Identity, step: str, event: Json | None = None, held: bool = False) -> None:
        """Record where the window is. `step` is a hook's event; a stop that was `held` ends no turn."""
        if PROBE not in self.environ:
            state = None if step == "start" else "idle" if step in ("stop", "idle") and not held else "working"
            self.workplace.note(self.place_key(who), "helping" if who.subagent else state, text_of(event, "cwd"))

    # Waking

    woken_by_standby = False
    """Its route is a `tieline standby` that its model runs, and so comes and goes between the bridge's calls."""

    route_comes_late = False
    """Its route may appear between the bridge's calls."""

    def waking_variables(self, flags: Sequence[str]) -> dict[str, str]:
        """What gives a route to a window that `tieline start` opens with these flags."""
        return {}

    def wake_route(self) -> str | None:
        """The name of the way to this window while it is idle, if there is one just now.

        A route that has failed counts as absent until the client is next heard from. A runner's run has none.
        """
        return None if self._wake_failed or self.environ.get("TIELINE_SESSION") else self._route()

    def wake(self, nudge: str) -> bool:
        """Start a turn with `nudge`. False if the route did not take it. May block for some seconds."""
        try:
            taken = self._route() is not None and self._nudge(nudge)
        except (OSError, ValueError):
            taken = False
        self._wake_failed = not taken
        return taken

    def _route(self) -> str | None:
        return None

    def _nudge(self, nudge: str) -> bool:
        return False


def may_attach(text: str) -> bool:
    """Whether a client could read a file into a prompt that holds this text.

    Claude Code attaches any file that a prompt names as `@path`, from anywhere and without a permission check. It does
    no such thing with a tool's result or a hook's output. Cline takes `@/path` even from the middle of a word.
    """
    import re

    return bool(re.search(r'(?<![A-Za-z0-9])@\S|@"?(?:~|\.\.?)?/', text))


def text_of(data: object, *path: str) -> str | None:
    """The non-empty string at `path` inside JSON that a client sent, whatever shape that has."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, str) and data else None


def window_key(*marks: object) -> str:
    """A key from what the processes of one window have in common. It tells one agent's few windows apart."""
    machine = os.environ.get("COMPUTERNAME") if sys.platform == "win32" else os.uname().nodename
    return f"{crc32(ascii((machine, *marks)).encode()):08x}"


def json_lines(text: str) -> list[Json]:
    """The JSON objects that a client printed, whether one or a list of them stands on a line."""
    import json

    found = []
    for line in text.split("\n"):
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            continue
        found += value if isinstance(value, list) else [value]
    return [each for each in found if isinstance(each, dict)]
