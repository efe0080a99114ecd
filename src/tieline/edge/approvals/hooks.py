"""A client's hook for a permission prompt, whether it is a command or comes through the bridge."""

from __future__ import annotations

import threading
import time

from tieline.edge.approvals import asking
from tieline.edge.client_config import PROMPT_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from tieline.client.cancel import Cancel
    from tieline.client.transport import Transport
    from tieline.edge.adapters.base import Adapter, Asked

_CHECK_SECONDS = 0.2
_OPENING_SECONDS = 2


def answer(
    adapter: Adapter,
    hub: Transport,
    headers: Mapping[str, str],
    asked: Asked,
    cancel: Cancel,
    is_dropped: Callable[[], bool] = bool,
) -> str:
    """What the hook prints. Empty leaves the client's dialog in charge, and a client that has none refuses the call.

    `is_dropped` tells that the client has given the hook up.
    """
    if asked.is_over:
        asking.close(hub, headers, subject=asked.subject)
        return ""
    prompt, dialog = asking.Prompt(asked.tool, asked.arguments, asked.folder, asked.subject), asked.dialog
    is_open = _once_open(adapter) if dialog == "shown" else None
    if is_open is False and not asked.who.subagent:
        return ""  # It has been answered already.
    if is_open is False:
        dialog = "hidden"  # That of a subagent in the background may wait for this hook.

    def watch() -> None:
        while not (cancel.requested or watched.wait(_CHECK_SECONDS)):
            if is_dropped() or (is_open and adapter.dialog_is_open() is False):
                cancel.request()

    watched, watcher = threading.Event(), threading.Thread(target=watch, daemon=True)
    watcher.start()
    answerable = adapter.takes_decisions and asked.is_yes_or_no
    decision = asking.ask(hub, headers, prompt, dialog, cancel, answerable=answerable)
    if prompt.is_open and is_open:
        watcher.join(PROMPT_SECONDS)
        if cancel.requested:
            asking.close(hub, headers, nonce=prompt.nonce)
    watched.set()
    return adapter.decision_output(decision, asking.DENIED) if decision else ""


def _once_open(adapter: Adapter) -> bool | None:
    deadline = time.monotonic() + _OPENING_SECONDS
    while (is_open := adapter.dialog_is_open()) is False and time.monotonic() < deadline:
        time.sleep(_CHECK_SECONDS / 4)
    return is_open
