"""GitHub Copilot CLI. It starts a bridge for each conversation, and an extension (`copilot.js`) takes nudges."""

from __future__ import annotations

import json
import os
import sys

from tieline.contract.hooks import EVENTS
from tieline.edge import levels
from tieline.edge.adapters import edits
from tieline.edge.adapters.base import text_of
from tieline.edge.adapters.flat_hooks import COPILOT_HOOK, FlatHooks
from tieline.edge.adapters.hook_format import PERMISSION
from tieline.edge.client_config import CALL_SECONDS, SERVER
from tieline.edge.paths.workplace import Workplace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tieline.edge.adapters.base import Identity, Json
    from tieline.edge.adapters.transcript import Transcript
    from tieline.edge.client_config.model import Change, Target

_FEATURES = "COPILOT_CLI_ENABLED_FEATURE_FLAGS"
_OUTPUT_LIMIT = "COPILOT_LARGE_OUTPUT_THRESHOLD_BYTES"
"""Of a longer result it shows only the start. No setting raises that limit."""
_USUAL_OUTPUT_BYTES = 20_480
_FROM_EXTENSION = "Interrupted"
_STAMP = "_tieline_subagent"


class Copilot(FlatHooks):
    name = program = "copilot"
    title = "Copilot CLI"
    known_by_window = False  # One process can hold several conversations.
    session_variable = "COPILOT_AGENT_SESSION_ID"
    events = {**EVENTS, "PostToolUseFailure": "tool", _FROM_EXTENSION: "idle"}
    silent_steps = ("stop",)  # What holds a turn comes as the user's prompt, so it may carry nobody's words.
    edit_tools = ("Write", "Edit", "apply_patch")
    path_arguments = ("path",)
    shell_tools = ("Bash",)
    our_tools = f"{SERVER}-"
    drops_instructions = route_comes_late = True
    _listens = False

    def start(self) -> None:
        super().start()
        self.session = self.session or os.urandom(16).hex()
        limit = self.environ.get(_OUTPUT_LIMIT, "")
        most = int(limit) if limit.isdecimal() and len(limit) < 10 else _USUAL_OUTPUT_BYTES
        self.max_bytes = max(most - 2_000, 10_000)

    def _caller(self, arguments: Json, meta: Json) -> Identity:
        return self._identity(self.session, bool(arguments.pop(_STAMP, False)))

    def read_event(self, given: Json) -> Json:
        if COPILOT_HOOK not in self.environ:
            return {}  # VS Code runs these hooks too.
        self.workplace = Workplace(text_of(given, "cwd"))
        if given.get("hookName") == "permissionRequest":
            return {"hook_event_name": PERMISSION, "tool_name": given.get("toolName")}
        # A subagent has a session id of its own.
        return super().read_event(given) | {"session_id": given.get("parent_agent_id") or given.get("session_id")}

    def hook_is_outranked(self, event: str, is_plugin: bool) -> bool:
        """A call may be allowed twice, and has to be in a window that opened before its repository was set up."""
        return event != PERMISSION and super().hook_is_outranked(event, is_plugin)

    def starts_beside_prompt(self, event: Json) -> bool:
        return self._step(event) == "start" and bool(event.get("initial_prompt")) and event.get("source") != "resume"

    def _edited(self, event: Json) -> Sequence[str | None]:
        patch = text_of(event, "tool_input") or text_of(event, "tool_input", "input")
        return edits.patched(patch) if patch and event.get("tool_name") in self.edit_tools else super()._edited(event)

    def _calls_us(self, event: Json) -> bool:
        return _is_our_tool(event, self.our_tools)

    def hook_output(self, event: Json, result: Json) -> str:
        # No setting allows a server's tools in every folder, and no call says that a subagent makes it.
        if event.get("hook_event_name") == PERMISSION:
            is_allowed = _is_our_tool(event, f"{SERVER}/") and not _is_denied(event["tool_name"].partition("/")[2])
            return json.dumps({"behavior": "allow"}) if is_allowed else ""
        if self._step(event) == "before_edit" and text_of(event, "agent_id") and self._calls_us(event):
            arguments = event["tool_input"] if isinstance(event.get("tool_input"), dict) else {}
            return json.dumps({"modifiedArgs": {**arguments, _STAMP: True}})
        return super().hook_output(event, result)

    def _news(self, event: Json, text: str) -> Json:
        return {"additionalContext": text}

    def _refusal(self, event: Json, text: str) -> Json:
        return {"permissionDecision": "deny", "permissionDecisionReason": text}

    def _hold(self, event: Json, text: str) -> Json:
        return {"decision": "block", "reason": text}

    def _socket(self) -> str:
        """The extension's. Nothing but the conversation's id passes between it and the bridge."""
        name = f"{SERVER}-{self.session}"
        folder = next(filter(None, map(self.environ.get, ("TMPDIR", "TMP", "TEMP"))), "/tmp")
        return rf"\\.\pipe\{name}" if sys.platform == "win32" else os.path.join(folder, name, "wake")

    def _route(self) -> str | None:
        """A conversation may be resumed without the extension, beside the socket of a window that was killed."""
        from tieline.edge.adapters import local_socket

        address = self._socket()
        self._listens = os.path.exists(address) and (self._listens or local_socket.is_open(address))
        return "copilot-extension" if self._listens else None

    def _nudge(self, nudge: str) -> bool:
        from tieline.edge.adapters import js_plugin

        self._listens = False
        js_plugin.wake(self._socket())
        return True

    def waking_variables(self, flags: Sequence[str]) -> dict[str, str]:
        """Not `--experimental`, which Copilot CLI saves in the user's settings."""
        features = ",".join(dict.fromkeys(filter(None, [*self.environ.get(_FEATURES, "").split(","), "EXTENSIONS"])))
        return {_FEATURES: features} if "--no-experimental" not in flags else {}

    def launch_variables(self, flags: Sequence[str] = ()) -> dict[str, str]:
        return {_OUTPUT_LIMIT: self.environ.get(_OUTPUT_LIMIT) or "65000"}

    project_folder = ".github"
    server_file = "mcp.json"
    hooks_file = f"hooks/{SERVER}-copilot.json"
    timeout_key = "timeoutSec"

    def user_folder(self, target: Target) -> str:
        return self._folder_in("COPILOT_HOME", target.user_home, ".copilot")

    def config_file(self, target: Target, name: str) -> str:
        return super().config_file(target, "mcp-config.json" if target.is_global and name == self.server_file else name)

    def _server_entry(self, target: Target) -> Json:
        entry = {"type": "stdio", **target.launch(long_calls=True)}
        return entry | {"tools": ["*"], "deferTools": "never", "timeout": CALL_SECONDS * 1000}

    @property
    def _installed(self) -> list[str]:
        return [*(event for event in self.events if event != _FROM_EXTENSION), PERMISSION]

    def _matcher(self, event: str) -> str | None:
        before = "|".join([*self.edit_tools, f"{self.our_tools}.*"])
        return {"PreToolUse": before, PERMISSION: f"{SERVER}/.*"}.get(event)

    def changes(self, target: Target) -> list[Change]:
        from tieline.edge.adapters import js_plugin

        extension = self.config_file(target, f"extensions/{SERVER}/extension.mjs")
        return [*super().changes(target), js_plugin.written(extension, "copilot.js", target)]

    def config_folders(self, folder: str, root: str) -> list[str]:
        return levels.folders_in_checkout(folder)

    def loads_hooks(self, target: Target) -> bool:
        return target.root == levels.folders_in_checkout(target.root)[-1]

    def _opened_in(self) -> str:
        return levels.folders_in_checkout(self.environ.get(COPILOT_HOOK) or os.getcwd())[-1]

    def notes(self, target: Target) -> list[str]:
        return [
            f"{self._hooks_path(target)} lets Copilot CLI call Tieline's tools without asking. It allows nothing else.",
        ]

    def shortfalls(self, target: Target) -> list[tuple[str, str]]:
        settings = self._user_file(target, "settings.json")
        features = settings.get("enabledFeatureFlags")
        if (
            settings.get("experimental") is True
            or (isinstance(features, dict) and features.get("EXTENSIONS") is True)
            or "EXTENSIONS" in self.environ.get(_FEATURES, "").split(",")
        ):
            return []
        what = "only a window that `tieline start` opens can be woken, since Copilot CLI's extensions are experimental"
        return [(what, "For all windows, start `copilot --experimental` once; it keeps that setting.")]

    def approvals(self, target: Target) -> list[str]:
        from tieline.edge.adapters import trust
        from tieline.edge.client_config.files import lookup

        user = self._user_file(target, "config.json") | self._user_file(target, "settings.json")

        def listed(key: str) -> list[str]:
            return [str(each) for each in user[key] if "\0" not in str(each)] if isinstance(user.get(key), list) else []

        owed = []
        around = map(trust.key, [*levels.folders_above(target.folder), levels.main_checkout(target.folder)])
        if not (target.is_global or set(around) & set(map(trust.key, listed("trustedFolders")))):
            owed.append("Start `copilot` here, and let it trust and remember this folder.")
        if SERVER in listed("disabledMcpServers"):
            owed.append(f"Run `copilot mcp enable {SERVER}`.")
        own = (target.path(f".github/copilot/{name}.json") for name in ("settings", "settings.local"))
        if user.get("disableAllHooks") is True or any(lookup(file, "disableAllHooks") is True for file in own):
            owed.append("Remove disableAllHooks from Copilot CLI's settings, or it asks before Tieline's tools.")
        return owed

    def _user_file(self, target: Target, name: str) -> Json:
        from tieline.edge.client_config.files import lookup

        found = lookup(os.path.join(self.user_folder(target), name))
        return found if isinstance(found, dict) else {}

    def headless(
        self, conversation: str | None = None, flags: Sequence[str] = (), target: Target | None = None
    ) -> list[str]:
        """Not over the Agent Client Protocol, where it drops a stdio server."""
        command = ["copilot", "--output-format=json", "--no-ask-user", f"--allow-tool={SERVER}"]
        if target:
            command.append("--additional-mcp-config=" + json.dumps({"mcpServers": {SERVER: self.server(target).value}}))
        return [*command, *([f"--resume={conversation}"] if conversation else []), *flags]

    def transcript(self) -> Transcript:
        from tieline.edge.adapters.copilot_transcript import CopilotTranscript

        return CopilotTranscript()


def _is_our_tool(event: Json, prefix: str) -> bool:
    """Another server's name may start with ours."""
    name = text_of(event, "tool_name") or ""
    if not name.startswith(prefix):
        return False
    from tieline.contract.tools import TOOLS

    return name.removeprefix(prefix) in TOOLS


def _is_denied(tool: str) -> bool:
    """Whether the user has named it with `--deny-tool`, which a hook's consent would override."""
    import re

    from tieline.edge.adapters import nesting

    flag, rules = "", []
    for word in nesting.arguments_of(Copilot.name):
        if word.startswith("-"):
            flag, _, word = word.partition("=")
        if flag == "--deny-tool":
            rules += re.findall(r"([^\s,()]+)(?:\(\s*([^)]*?)\s*\))?", word)
    return any(server == SERVER and named in ("", "*", tool) for server, named in rules)
