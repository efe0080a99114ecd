"""The protocol's client side: what the agent reports during a turn, and what it asks leave to do."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from acp import schema

from tieline.client.cancel import Cancel
from tieline.contract.text import one_line
from tieline.edge import adapters
from tieline.edge.adapters.transcript import clipped
from tieline.edge.runner.acp import permissions, tools
from tieline.edge.runner.acp.orders import Event

T = TypeVar("T")

_MOST_WORDS_CHARS = 2_000_000
_LINE_CHARS = 300
_MOST_DOLLARS = 1e6


def in_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """Unlike the loop's own threads, these are as many as are needed, and none keeps the process alive."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


class Client:
    def __init__(self, tell: Callable[[Event], None]) -> None:
        self._tell = tell
        self._session: str | None = None
        self._adapter = adapters.load()
        self._calls: dict[str, dict[str, Any]] = {}
        self._asking: set[Cancel] = set()
        self._is_cancelled = False
        self._is_mid_message = False
        self.last_words = ""

    def begin(self, session: str, agent: schema.Implementation | None) -> None:
        """What came until now was the history of a resumed conversation."""
        self._session = session
        self._adapter = adapters.load(client_info=agent.name.rpartition("/")[2] if agent else None)

    def cancel(self) -> None:
        self._is_cancelled = True
        for each in self._asking:
            each.request()

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if session_id != self._session:
            return
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            if text := update.content.text[-_MOST_WORDS_CHARS:]:
                self.last_words = (self.last_words * self._is_mid_message + text)[-_MOST_WORDS_CHARS:]
                self._is_mid_message = True
                self._tell(Event(show=text))
        elif isinstance(update, schema.AgentThoughtChunk) and isinstance(update.content, schema.TextContentBlock):
            if retry := self._adapter.retry_in_thought(update.content.text):
                self._tell(Event(retrying=True, code=retry[0], detail=_short(retry[1])))
            else:
                self._tell(Event(retrying=False))
        elif isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            self._follow(update)
        elif isinstance(update, schema.UsageUpdate) and update.cost and update.cost.currency.upper() == "USD":
            self._tell(Event(cost=update.cost.amount if 0 <= update.cost.amount < _MOST_DOLLARS else None))

    def _follow(self, update: Any) -> None:
        """A call is shown once it runs, since its arguments may come only then."""
        was = self._calls.get(update.tool_call_id, {}).get("status", "pending")
        call = self._merged(update)
        status = call.get("status", "pending")
        if was == "pending" and status != "pending":
            self._show_line(f"> {_line(call)}")
        if status in ("completed", "failed"):
            self._calls[update.tool_call_id] = {"status": status}
        if isinstance(update, schema.ToolCallStart):
            self._show_line(None)

    def _merged(self, update: Any) -> dict[str, Any]:
        """An update has only the fields that changed."""
        fields: dict[str, Any] = update.model_dump(mode="json", by_alias=True, exclude_none=True)
        before = {} if isinstance(update, schema.ToolCallStart) else self._calls.get(update.tool_call_id, {})
        call = self._calls[update.tool_call_id] = before | fields
        call["_meta"] = before.get("_meta", {}) | fields.get("_meta", {})
        return call

    def _show_line(self, line: str | None) -> None:
        """End the message so far, if there is one."""
        if text := "\n" * self._is_mid_message + (f"{line}\n" if line else ""):
            self._tell(Event(show=text))
        self._is_mid_message = False

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Only ever for this one call: the options that last are never chosen."""
        announced = self._calls.get(tool_call.tool_call_id, {}).get("rawInput")
        call = self._merged(tool_call)
        shown = {**call, "rawInput": call.get("rawInput") or announced}
        once = {each.kind: each.option_id for each in reversed(options)}
        allowed = "allow_once" in once and (tools.is_ours(self._adapter, call) or await self._ask_owner(shown))
        choice = None if self._is_cancelled else once.get("allow_once" if allowed else "reject_once")
        if not (allowed or self._is_cancelled):
            self._tell(Event(refused=_line(call)))
            self._show_line(f"Refused: {_line(call)}")
            call["status"] = "failed"
        if choice is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=choice))

    async def _ask_owner(self, call: dict[str, Any]) -> bool:
        """An agent may ask about several calls at once."""
        self._show_line(f"Asks for approval: {_line(call)}")
        self._asking.add(cancel := Cancel())
        try:
            return not self._is_cancelled and await in_thread(lambda: permissions.ask(call, cancel))
        finally:
            self._asking.remove(cancel)


def _line(call: dict[str, Any]) -> str:
    return _short(call.get("title") or call.get("name") or call.get("kind") or "a tool")


def _short(text: str) -> str:
    return one_line(clipped(text, _LINE_CHARS), 2 * _LINE_CHARS)
