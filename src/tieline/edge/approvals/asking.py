"""Report a permission prompt to the hub, and wait for the owner's answer from the console.

The hub is not trusted with the outcome. An answer counts only if it is signed for this machine's key, and for the very
call and nonce that this process holds.
"""

from __future__ import annotations

import json
import os
import time

from tieline.client.cancel import Cancel, Cancelled
from tieline.contract import signing
from tieline.contract.refusals import Refused
from tieline.edge.approvals import key_file
from tieline.edge.client_config import PROMPT_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from tieline.client.transport import Transport
    from tieline.contract.approvals import Decision, Dialog

    Json = dict[str, Any]

DENIED = "Your human denied this call in Tieline's console. Do not try to do the same another way."

_NAME_CHARS = 4_000
_POLL_SECONDS = 20
_QUICK_SECONDS = 3
_PATIENCE_SECONDS = 60


class Prompt:
    """One call that a client wants permission for. `subject` is how a later hook can name it, to close it."""

    def __init__(self, tool: str, arguments: object, folder: str = "", subject: str | None = None) -> None:
        whole = (tool, json.dumps(arguments, ensure_ascii=False), folder)
        tool, text, folder = (each.replace("\0", "\\0").encode(errors="backslashreplace").decode() for each in whole)
        self.nonce, self.subject = os.urandom(16).hex(), subject
        self.cut = len(text) > signing.CALL_CHARS or max(len(tool), len(folder)) > _NAME_CHARS
        self.tool, self.arguments, self.folder = tool[:_NAME_CHARS], text[: signing.CALL_CHARS], folder[:_NAME_CHARS]
        self.is_open = False
        """It is in the owner's queue, as far as this process knows."""

    def proven(self, verdict: Json, key: str) -> Decision | None:
        """The verdict's decision, if it is one that the holder of the passphrase gave for this call."""
        digest = signing.digest(self.nonce, self.tool, self.arguments, self.folder, self.cut)
        choices: tuple[Decision, ...] = ("deny",) if self.cut else ("allow", "deny")
        said = next((each for each in choices if each == verdict.get("decision")), None)
        return said if said and signing.is_signed(key, digest, said, verdict.get("signature")) else None


def ask(
    hub: Transport,
    headers: Mapping[str, str],
    prompt: Prompt,
    dialog: Dialog = "none",
    cancel: Cancel | None = None,
    *,
    answerable: bool = True,
) -> Decision | None:
    """Block until the owner answers in the console. None means no answer, for any reason: a run must then deny.

    `hub` acts as the agent, and `headers` name its session. `cancel` says that the prompt is over. With answering off,
    a run's prompt is not reported, since nothing waits. A window's stays in the queue until `close` or a hook ends it.
    """
    answering, cancel = key_file.read(), cancel or Cancel()
    key = answering.key_in_use if answerable else None
    deadline = time.monotonic() + (answering.run_minutes * 60 if dialog == "none" else PROMPT_SECONDS)
    if dialog == "none" and not (key and answering.run_minutes):
        return None
    # A hub that is away must not keep a hidden dialog from its user.
    patient = {"patience": _PATIENCE_SECONDS, "cancel": cancel}
    options: Json = {"headers": dict(headers), "start": False}
    first: Json = {"patience": 0, "timeout": _QUICK_SECONDS} if dialog == "hidden" else patient
    fields = {name: getattr(prompt, name) for name in ("nonce", "tool", "arguments", "folder", "cut", "subject")}
    verdict: Json = {}
    try:
        prompt.is_open = True
        if not hub.result("approvals/report", {**fields, "dialog": dialog, "key": key}, **options, **first)["waits"]:
            key = None
        while key and (left := deadline - time.monotonic()) > 0 and key_file.read().key_in_use == key:
            poll = {"nonce": prompt.nonce, "timeout_seconds": min(left, _POLL_SECONDS)}
            verdict = hub.result("approvals/wait", poll, **options, **patient)
            if not verdict["waits"]:
                break
    except (Refused, Cancelled):
        pass
    is_over = dialog == "none" or cancel.requested
    if not verdict.get("decision") and (key or is_over):
        verdict = close(hub, headers, nonce=prompt.nonce, still_shown=not is_over)
    prompt.is_open = not (is_over or verdict.get("decision"))
    return prompt.proven(verdict, key) if key and key_file.read().key_in_use == key else None


def close(hub: Transport, headers: Mapping[str, str], **which: object) -> Json:
    """Take a prompt out of the queue. If this is lost, the end of the turn does it."""
    try:
        options: Json = {"patience": 0, "timeout": _QUICK_SECONDS, "start": False}
        verdict: Json = hub.result("approvals/close", which, headers=dict(headers), **options)
    except Refused:
        return {}
    return verdict
