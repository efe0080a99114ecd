"""Requests that need the hub. Each runs on a thread of its own, so that a wait holds up nothing else."""

from __future__ import annotations

import threading
import time

from tieline import install
from tieline.client.cancel import Cancel, Cancelled
from tieline.client.transport import Transport, new_key
from tieline.contract import tools
from tieline.contract.hooks import HOOK_TOOL
from tieline.contract.refusals import Refused
from tieline.edge import levels, repository
from tieline.edge.adapters import window_state
from tieline.edge.bridge import protocol
from tieline.edge.bridge.protocol import ProtocolError, Request
from tieline.edge.bridge.workers import Workers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tieline.edge.adapters.base import Adapter, Asked, Identity
    from tieline.edge.bridge.agent import WindowAgent
    from tieline.edge.bridge.link import Link
    from tieline.edge.bridge.options import Options
    from tieline.edge.bridge.presence import Presence
    from tieline.edge.bridge.stdio import Stdio

    Json = dict[str, Any]

_MOST_AT_ONCE = 200
_PROGRESS_SECONDS = 5
_HOOK_SECONDS = 2
_HOOK_AT_START_SECONDS = 5
_HOOK_BACKOFF_SECONDS = 15
_LIST_SECONDS = 0.3
_RELAY_SECONDS = 60
_REMEMBERED_IDS = ("message_id", "session_id", "thread", "thread_id", "draft")
_RESET = (
    "This window had to sign in to Tieline again, as it does when the hub's data is deleted or restored, or its agent "
    "is removed and made again. Earlier mail, claims and items may be gone, and an id that you remember may now name "
    "something else."
)


class Call:
    """A request under way, and the offer of news that its reply carries."""

    def __init__(self, request: Request, headers: dict[str, str], waits: bool = False) -> None:
        self.request = request
        self.headers = headers
        self.waits = waits
        self.began = time.monotonic()
        self.cancel = Cancel()
        self.answered = False
        self.transport: Transport | None = None
        self.offer: str | None = None
        self.carries_offer = False

    def give_up(self) -> None:
        # A quick call is left to finish, so that its offer exists by the time it is reported as failed.
        self.cancel.request(interrupt=self.waits)

    def ask(self, transport: Transport, route: str, body: Json, **options: Any) -> Json:
        """The hub's result. Until it arrives, the call's key stands for any offer that the hub may have made."""
        self.transport, self.offer = transport, new_key()
        answer = transport.call(route, body, headers=self.headers, key=self.offer, cancel=self.cancel, **options)
        self.offer = answer.offer
        result: Json = answer.unwrap()
        self.carries_offer = True
        return result


class Calls:
    def __init__(
        self,
        options: Options,
        adapter: Adapter,
        link: Link,
        stdio: Stdio,
        presence: Presence,
        on_new_turn: Callable[[], None],
        agent: WindowAgent,
    ) -> None:
        self._agent = agent
        self._options = options
        self._adapter = adapter
        self._link = link
        self._stdio = stdio
        self._presence = presence
        self._on_new_turn = on_new_turn
        self._running: set[Call] = set()
        self._workers = Workers()
        self._names = list(tools.SETS[options.tools])
        """The tools that may be called. A newer hub may list more."""
        self._last_token: str | None = None
        self._ticking = False
        self._repeats = levels.Repeats()
        self._skip_hooks_until = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def list_tools(self, request: Request) -> None:
        self._start(Call(request, {}), self._tool_list)

    def call_tool(self, request: Request) -> None:
        """The adapter sees calls here, on the reader's thread, because their order tells it who is calling."""
        name, arguments = request.params.get("name"), request.params.get("arguments")
        arguments = {} if arguments is None else arguments
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise ProtocolError(protocol.INVALID_PARAMS, "tools/call takes a tool's name and an object of arguments.")
        if name == HOOK_TOOL and self._repeats.is_copy(arguments, request.meta):
            request.replies.send(request.response(protocol.text_result("")))
            return
        if name == HOOK_TOOL and (asked := self._adapter.asked(arguments, request.meta)):
            self._agent.check()
            self._start(Call(request, asked.who.headers(), waits=True), lambda call: self._ask(call, asked))
            return
        if name == HOOK_TOOL:
            who, body = self._adapter.hook_request(arguments, request.meta) or (None, None)
            self._agent.check()
            headers = self._adapter.headers(who, arguments) if who else {}
            self._start(Call(request, headers), lambda call: self._hook(call, arguments, who, body))
            return
        if name not in self._names:
            raise ProtocolError(protocol.INVALID_PARAMS, tools.no_such_tool(name, self._names))
        caller, turn = self._adapter.identify(arguments, request.meta), self._adapter.turn
        self._agent.check()
        call = Call(request, self._adapter.headers(caller), name in tools.WAITING_TOOLS)

        def work(call: Call) -> Json:
            try:
                return self._tool(call, caller, name, arguments)
            finally:
                if not caller.subagent:
                    self._note_call(call, turn)

        if call.waits:
            self._presence.wait_lost = False
        self._start(call, work)
        if call.waits and not self._ticking:
            self._ticking = True
            threading.Thread(target=self._report_progress, daemon=True).start()

    def forget_token(self) -> None:
        """The next one is another agent's, and no sign of a new hub."""
        self._last_token = None

    def cancel(self, request_id: str | int | None) -> None:
        for call in self._running.copy():
            if call.request.id == request_id:
                call.give_up()

    def cancel_waits(self) -> None:
        for call in self._running.copy():
            if call.waits:
                call.give_up()

    def _start(self, call: Call, work: Callable[[Call], Json]) -> None:
        if len(self._running) >= _MOST_AT_ONCE:
            raise ProtocolError(protocol.INTERNAL_ERROR, f"{_MOST_AT_ONCE} calls are under way. Let some finish first.")
        self._running.add(call)
        self._workers.start(lambda: self._run(call, work))
        call.request.replies.expect()  # In time: the reader holds the lock that a reply needs.

    def _run(self, call: Call, work: Callable[[Call], Json]) -> None:
        try:
            try:
                result = work(call)
            except Cancelled:
                result = {}
            except Refused as refusal:
                result = protocol.refused(refusal.message)
            except Exception as error:  # The client waits for a reply whatever went wrong.
                cause = install.refusal() or f"The bridge failed with {error!r:.300}. Try again, or tell your human."
                result = protocol.refused(str(cause))
            self._hand_over(call, result)
        finally:
            self._running.discard(call)

    def _hand_over(self, call: Call, result: Json) -> None:
        # The reader takes this lock before each call, so a call made in answer to this reply carries its confirmation.
        with self._stdio.lock:
            call.answered = True
            written = call.request.replies.deliver(None if call.cancel.requested else call.request.response(result))
            shown = written and call.carries_offer
            if shown and call.transport and call.offer:
                call.transport.handed_over(call.offer, call.headers)
        if call.transport and call.offer:
            time.sleep(0)  # The reply has woken the client, often on this core. Let it read first.
            call.transport.confirm(call.offer, call.headers, failed=not shown)

    def _note_call(self, call: Call, turn: str | None) -> None:
        """After the call, so that a watch which begins now finds the mail that the call took already offered."""
        self._presence.called(call.began, reported=call.carries_offer)
        if call.waits and not call.carries_offer:
            self._presence.wait_lost = not any(each.waits for each in self._running.copy() - {call})
        if turn != self._presence.turn:
            self._presence.turn = turn
            self._on_new_turn()

    def _tool(self, call: Call, caller: Identity, name: str, arguments: Json) -> Json:
        transport = self._link.transport()
        arguments = self._adapter.placed(caller, name, arguments)
        try:
            return self._with_word_of_a_reset(call, transport, name, arguments)
        except Refused as refusal:
            renewed = self._link.renewed(transport) if refusal.code == "unauthorized" else None
            if renewed is None:
                raise
            return self._with_word_of_a_reset(call, renewed, name, arguments)

    def _with_word_of_a_reset(self, call: Call, transport: Transport, name: str, arguments: Json) -> Json:
        """A new token may mean a new hub, which numbers its messages from 1 again."""
        reset = (self._last_token or self._link.first_token) != transport.token
        if reset and any(arguments.get(each) for each in _REMEMBERED_IDS):
            self._last_token = transport.token
            raise Refused("conflict", f"Nothing was done. {_RESET} If the id still stands, call again.")
        result = self._forward(call, transport, name, arguments)
        self._last_token = transport.token
        if reset:
            result["content"][0]["text"] += f"\n\n{_RESET}"
        return result

    def _forward(self, call: Call, transport: Transport, name: str, arguments: Json) -> Json:
        options = self._options
        if name == "attachment" and name in tools.SETS[options.tools] and arguments.get("local_path"):
            return self._local_file(call, transport, arguments)
        max_wait = options.max_wait or self._adapter.max_wait
        body = {"name": name, "arguments": arguments, "tools": options.tools, "max_bytes": options.max_bytes}
        wait = max_wait if call.waits else _RELAY_SECONDS if name == "attachment" else 0
        return call.ask(transport, "tools/call", {**body, "max_wait": max_wait}, wait=wait)

    def _local_file(self, call: Call, transport: Transport, arguments: Json) -> Json:
        """The one tool that the bridge serves itself, so it fetches the news that follows every reply."""
        from tieline.edge import local_files

        try:
            result = protocol.text_result(local_files.attachment(transport, call.headers, arguments, repository.find()))
        except Refused as refusal:
            if refusal.code in ("unauthorized", "unavailable"):
                raise
            result = protocol.refused(refusal.message)
        try:
            body = {"event": "news", "tools": self._options.tools}
            news = call.ask(transport, "sessions/hook", body, patience=0, start=False)["context"]
        except Refused:
            return result
        if news:
            result["content"][0]["text"] += f"\n\n{news}"
        return result

    def _hook(self, call: Call, event: Json, who: Identity | None, body: Json | None) -> Json:
        result: Json = {}
        if (
            who is not None
            and body is not None
            and call.began > self._skip_hooks_until
            and (transport := self._link.within(_HOOK_AT_START_SECONDS))
        ):
            body = {**self._adapter.with_shell_edits(event, who, body), "tools": self._options.tools}
            try:
                result = call.ask(transport, "sessions/hook", body, patience=0, timeout=_HOOK_SECONDS, start=False)
            except Refused:
                call.offer = None
                # A hub that hangs, unlike one that is down, would cost the client the timeout after every tool.
                if time.monotonic() - call.began >= _HOOK_SECONDS:
                    self._skip_hooks_until = time.monotonic() + _HOOK_BACKOFF_SECONDS
            if result.get("prompted") and body["event"] == "tool":
                from tieline.edge.approvals import asking

                asking.close(transport, call.headers, subject=self._adapter.subject(event))
        if who and body:
            self._adapter.note_step(who, body["event"], event, bool(result.get("block")))
            self._presence.observe(window_state.of_hook(who, body["event"], call.began, result))
        text = self._adapter.hook_output(event, result)
        call.carries_offer = bool(result and text)
        return protocol.text_result(text)

    def _ask(self, call: Call, asked: Asked) -> Json:
        from tieline.edge.approvals import hooks

        hub = self._link.within(_HOOK_AT_START_SECONDS)
        return protocol.text_result(hooks.answer(self._adapter, hub, call.headers, asked, call.cancel) if hub else "")

    def _tool_list(self, call: Call) -> Json:
        """The hub's list if it comes at once. A client that is kept waiting starts its first turn with no tools."""
        body: Json = {"tools": self._options.tools, "max_bytes": self._options.max_bytes}
        if transport := self._link.within(_LIST_SECONDS):
            try:
                listed = transport.result("tools/list", body, patience=0, timeout=_LIST_SECONDS, start=False)
                self._names = list(dict.fromkeys([*self._names, *(each["name"] for each in listed["tools"])]))
                return {"tools": listed["tools"]}
            except Refused:
                pass
        return {"tools": tools.definitions(self._options.tools, self._options.max_bytes)}

    def _report_progress(self) -> None:
        while True:
            time.sleep(_PROGRESS_SECONDS)
            for call in self._running.copy():
                token = protocol.id_of(call.request.meta, "progressToken")
                progress = {
                    "progressToken": token,
                    "progress": int(time.monotonic() - call.began),
                    "message": "Waiting",
                }
                with self._stdio.lock:
                    if call.waits and token is not None and not (call.answered or call.cancel.requested):
                        self._stdio.write({"method": "notifications/progress", "params": progress})
