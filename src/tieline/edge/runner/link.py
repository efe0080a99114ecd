"""A runner's calls to its hub, which outlast the hub's restarts."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from tieline.client.cancel import Cancel, Cancelled
from tieline.client.transport import Transport, new_key
from tieline.contract.codec import decode_result, encode
from tieline.contract.command import Command
from tieline.contract.refusals import Refused

R = TypeVar("R")

_STOPPING_SECONDS = 5
# `not_found` is what a proxy answers while it has no hub behind it.
TRANSIENT = ("unavailable", "disk_full", "internal", "rate_limited", "too_slow", "not_found")


class Link:
    """Threads may share it, each with a `Cancel` of its own. Every command of a runner is safe to repeat."""

    def __init__(self, transport: Transport, say: Callable[[str], None]) -> None:
        self.transport, self._say = transport, say
        self._hub_is_away = False
        self._lock = threading.Lock()

    def call(self, command: Command[R], cancel: Cancel, headers: Mapping[str, str] | None = None) -> R:
        """Try until the hub answers."""
        key, pause = new_key(), 0.1
        while not cancel.requested:
            try:
                # Never start the local hub from here: that would undo a `tieline stop`.
                result = self.transport.result(
                    command.route,
                    encode(command),
                    headers=headers or {},
                    key=key,
                    cancel=cancel,
                    patience=3,
                    start=False,
                )
            except Refused as refusal:
                if refusal.code not in TRANSIENT:
                    raise
                self._note(True, f"Waiting for the hub. {refusal.message}")
                cancel.sleep(pause := min(pause * 2, 2))
                continue
            self._note(False, "The hub is back.")
            return decode_result(command.result_type(), result)
        raise Cancelled

    def send_while_stopping(self, command: Command[R]) -> None:
        """One short try. If it is lost, the hub learns enough when the lease expires."""
        with suppress(Refused):
            self.transport.result(command.route, encode(command), patience=1, timeout=_STOPPING_SECONDS, start=False)

    def _note(self, is_away: bool, change: str) -> None:
        with self._lock:
            if is_away != self._hub_is_away:
                self._say(change)
            self._hub_is_away = is_away
