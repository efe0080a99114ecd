"""What the bridge knows of its window. It tells the hub again after each reconnection and each hook that was lost."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress

from tieline.contract import wire
from tieline.contract.refusals import Refused
from tieline.edge import home
from tieline.edge.adapters import window_state
from tieline.edge.adapters.window_state import Observed
from tieline.edge.bridge.lending import Lender

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tieline.client.transport import Transport
    from tieline.edge.adapters.base import Adapter
    from tieline.edge.bridge.link import Link

_CHECK_SECONDS = 0.5
_RESTATE_SECONDS = 5


class Presence:
    def __init__(self, adapter: Adapter, link: Link) -> None:
        self._adapter = adapter
        self._link = link
        self._latest: Observed | None = None
        self._lock = threading.Lock()
        self._restating = threading.Lock()
        self._changed = threading.Event()
        self._restated: float | None = None
        """The time of the observation that was last restated."""
        self._restated_at = -float("inf")
        self._work_lost: Observed | None = None
        self._file: str | None = None
        self._lender = Lender(adapter, link)
        self._closed = False
        self.turn: str | None = None
        """The client's name for the turn that made the last call."""
        self.wait_lost = False
        """The window's last wait ended with no answer from the hub, which may think that it is still open."""
        if adapter.command_hooks and adapter.identity:
            with suppress(Refused):  # The hooks still reach the hub. Only a lost one is not made good.
                home.ensure()
            self._read_file()
            adapter.opened()
        threading.Thread(target=self._make_good, daemon=True).start()

    def observe(self, observed: Observed | None) -> None:
        with self._lock:
            if observed and (self._latest is None or observed.at > self._latest.at):
                self._latest = observed
                if observed.state == "working" and not observed.reported:
                    self._work_lost = observed
                if self._in_doubt():
                    self._changed.set()

    def called(self, began: float, reported: bool) -> None:
        """A call shows a turn under way. That is worth keeping only where a hook will say when it ends."""
        if self._latest:
            self.observe(Observed("working", began, reported))

    def restate(self, transport: Transport) -> None:
        """Refused if the hub has still to be told."""
        with self._restating:
            self._read_file()
            latest, identity, wait_lost = self._latest, self._adapter.identity, self.wait_lost
            work_lost = self._work_lost
            if self._closed or not identity or not (latest or wait_lost):
                return
            body = {"state": latest.state, "seconds_ago": time.monotonic() - latest.at} if latest else {}
            try:
                # A refusal is final: the hub is older than this route, or the watch is being refused too.
                transport.call(
                    "sessions/restate",
                    {**body, "work_lost": work_lost is not None, "wait_lost": wait_lost},
                    headers={**identity.headers(), wire.NEWS: "off"},
                    patience=0,
                    timeout=_RESTATE_SECONDS,
                    start=False,
                )
            except Refused as refusal:
                if refusal.code == "unavailable":
                    raise
            self.wait_lost = self.wait_lost and not wait_lost
            self._work_lost = None if self._work_lost is work_lost else self._work_lost
            self._restated, self._restated_at = latest.at if latest else None, time.monotonic()
        self._changed.set()

    def close(self) -> None:
        """Nothing is restated after this, which would resume the session that is about to end."""
        self._closed = True
        self._use_file(None)
        if self._restating.acquire(timeout=_CHECK_SECONDS):
            self._restating.release()

    def _in_doubt(self) -> bool:
        """The hub missed the latest hook, or may have heard it before a restatement of the one before."""
        latest = self._latest
        return (
            latest is not None
            and latest.at != self._restated
            and (not latest.reported or latest.at <= self._restated_at)
        )

    def _make_good(self) -> None:
        if self._adapter.command_hooks:
            window_state.sweep()
        while not self._closed:
            self._changed.wait(_CHECK_SECONDS if self._adapter.command_hooks or self._in_doubt() else None)
            self._changed.clear()
            self._read_file()
            if self._in_doubt() and (transport := self._link.current):
                with suppress(Refused):
                    self.restate(transport)

    def _read_file(self) -> None:
        if self._adapter.command_hooks and (identity := self._adapter.identity):
            self.observe(self._use_file(window_state.path_of(identity)))

    def _use_file(self, path: str | None) -> Observed | None:
        with self._lock:
            path = None if self._closed else path
            if path != self._file:
                if self._file:
                    with suppress(OSError):
                        os.remove(self._file)
                if path:
                    window_state.create(path)
                self._file = path
            observed = window_state.read(path) if path else None
            self._lender.listen_beside(path)
            return observed
