"""`tieline hook`: for the events that a coding client can only hand to a command.

It runs after every tool in some clients, so it imports little, and borrows its bridge's connection where it can. Only
as a window opens does it start a hub or wait for one.
"""

from __future__ import annotations

import json
import os
import sys
import time

from tieline.contract import wire
from tieline.contract.refusals import Refused
from tieline.edge import adapters, borrowed, levels, naming, scope
from tieline.edge.adapters import window_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tieline.client.transport import Transport
    from tieline.edge.adapters.base import Adapter, Asked, Identity, Json
    from tieline.edge.naming.records import Name

_OPENING_SECONDS = 6
"""With the call that follows, this stays within the time that setup gives a hook."""
_ASKING_SECONDS = 10
_SWITCHES = ("--global", "--plugin")
_FLAGS = ("--client", "--agent", "--tools", "--home")
_USAGE = """\
Usage: tieline hook --client NAME [--agent NAME] [--tools SET] [--home FOLDER]
                    [--global [--plugin]]

  Read a coding client's event from standard input, and print the news for it.
  `tieline setup` installs it. With no news, or no hub, it prints nothing.
  Nor does it with --global outside a repository, or beside the repository's
  own hook; or with --plugin beside the user's.

  Example: echo '{"event": "prompt"}' | tieline hook --client opencode
"""


def main(args: list[str]) -> int:
    """The process ends at once after this, so whatever is printed must have been flushed."""
    if args in (["--help"], ["-h"]):
        _print(_USAGE.rstrip())
        return 0
    is_global, is_plugin = (switch in args for switch in _SWITCHES)
    args = [word for word in args if word not in _SWITCHES]
    flags = dict(zip(args[::2], args[1::2], strict=False))
    if len(args) % 2 or flags.keys() - _FLAGS or flags.get("--client") not in adapters.NAMES:
        sys.stderr.write(_USAGE)
        return 1  # to a coding client, the usual 2 means "block this tool"
    if "--home" in flags:
        os.environ["TIELINE_HOME"] = flags["--home"]
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict):
        sys.stderr.write("tieline hook: standard input must be one JSON object, the client's event.\n")
        return 1
    try:
        adapter = adapters.load(flags["--client"])
        event = adapter.read_event(event)
        if scope.why_off(adapter.workplace.repository, is_global):
            return 0
        if is_global:
            if adapter.hook_is_outranked(str(event.get("hook_event_name")), is_plugin):
                return 0
            flags = {"--agent": adapter.name} | flags | (adapter.outranking_server(is_plugin) or {})
            levels.withhold_token(adapter.workplace.repository)
        _answer(adapter, event, flags.get("--agent"), flags.get("--tools", "default"))
    except (Refused, OSError):
        return 0  # the client goes on, and `tieline doctor` names the cause
    return 0


def _answer(adapter: Adapter, event: Json, agent: str | None, tools: str) -> None:
    if adapter.bridge_hears(event):
        return
    if asked := adapter.asked(event, {}):
        _print(_ask(adapter, asked, agent))
        return
    request = adapter.hook_request(event, {})
    adapter.tell_bridge(event)
    if request is None:
        _print(adapter.hook_output(event, {}))
        return
    who, body = request
    began, result = time.monotonic(), {}
    try:
        result = _report(adapter, event, who, {**body, "tools": tools}, agent)
    except Refused:
        # There may be no later prompt at which to ask for the standby.
        if adapter.woken_by_standby:
            _print(adapter.hook_output(event, {}))
        raise
    finally:
        adapter.note_step(who, body["event"], event, bool(result.get("block")))
        if observed := window_state.of_hook(who, body["event"], began, result):
            window_state.write(who, observed)


def _report(adapter: Adapter, event: Json, who: Identity, body: Json, agent: str | None) -> Json:
    body = adapter.with_shell_edits(event, who, body)
    headers = {**adapter.headers(who, event), wire.CLIENT: adapter.name}
    name = naming.of_hook(adapter, who.session, agent)
    opening = body["event"] == "start" and event.get("source") not in ("compact", "clear")
    address = borrowed.socket_beside(window_state.path_of(who))
    hub = None if opening else borrowed.connect(address, borrowed.acting_as(adapter, name.agent))
    hub = hub or _connect(adapter, name, borrowed.HUB_SECONDS, opening)
    warning = ""
    if adapter.warns_after_edit and body["event"] == "tool" and body["paths"]:
        warning = hub.result("sessions/hook", {**body, "event": "before_edit"}, headers=headers)["context"]
    # A start is always briefed, and a prompt only if it comes first. So of two prompts, just one brings the briefing.
    step = "prompt" if adapter.starts_beside_prompt(event) else body["event"]
    answer = hub.call("sessions/hook", {**body, "event": step}, headers=headers)
    result: Json = answer.unwrap()
    parts = (_instructions(adapter, body), warning, result["context"])
    output = adapter.hook_output(event, {**result, "context": "\n\n".join(filter(None, parts))})
    try:
        _print(output)
    except OSError:
        hub.confirm(answer.offer, headers, failed=True)  # Left open, it would hold up later mail too.
        raise
    hub.confirm(answer.offer, headers, failed=not output)
    if result.get("prompted") and body["event"] == "tool":
        from tieline.edge.approvals import asking

        asking.close(hub, headers, subject=adapter.subject(event))
    return result


def _instructions(adapter: Adapter, body: Json) -> str:
    if not (adapter.drops_instructions and body["event"] == "start"):
        return ""
    from tieline.contract import tools

    return tools.instructions(body["tools"])


def _ask(adapter: Adapter, asked: Asked, agent: str | None) -> str:
    import signal

    from tieline.client.cancel import Cancel
    from tieline.edge.approvals import hooks

    # Claude Code ends the hook when its user refuses the call.
    signals, parent = [], os.getppid()
    signal.signal(signal.SIGTERM, lambda number, frame: signals.append(number))
    hub = _connect(adapter, naming.of_hook(adapter, asked.who.session, agent), _ASKING_SECONDS)
    headers = {**asked.who.headers(), wire.CLIENT: adapter.name}
    return hooks.answer(adapter, hub, headers, asked, Cancel(), lambda: bool(signals) or os.getppid() != parent)


def _connect(adapter: Adapter, name: Name, timeout: float, opening: bool = False) -> Transport:
    from tieline.edge import credentials

    client, repo = name.usual_for(adapter.name), adapter.workplace.repository
    if opening:
        _prepare(lambda: credentials.connect(name.agent, client=client, repo=repo, patience=0, opening=True))
    return credentials.connect(name.agent, client=client, repo=repo, start=False, patience=0, timeout=timeout)


def _prepare(connect: Callable[[], Transport]) -> None:
    """A window's first hook may run before its bridge has made the hub, the project or the token, so it does the same.

    If that takes too long, the bridge finishes it, and the briefing comes with the window's next hook or call.
    """
    import threading

    def attempt() -> None:
        try:
            connect().close()
        except (Refused, OSError):
            return

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(_OPENING_SECONDS)


def _print(text: str) -> None:
    if text:
        sys.stdout.write(text + "\n")
        sys.stdout.flush()
