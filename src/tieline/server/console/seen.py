"""A form's `seen` field: a digest of each fact that its page showed, for the hub to compare with what holds now."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from tieline.contract.codec import to_json
from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.server.console.refusals import label

_NOT_FOR_READING = ("version", "change", "holder_session", "agent_id", "held", "decisions", "outcome", "unsent")


@dataclass
class Facts:
    """How the thing that a command acts on stands now."""

    subject: str
    """It begins a sentence."""
    values: dict[str, Any]


def field(shown: dict[str, Any]) -> str:
    return json.dumps({name: _digest(value) for name, value in shown.items()})


def parse(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text or "{}"))
    except (TypeError, ValueError, RecursionError):
        raise Refused("bad_argument", "The form could not be read. Reload the page and try again.") from None


def check(saw: dict[str, Any], now: Facts) -> None:
    changed = [name for name, digest in saw.items() if name not in now.values or digest != _digest(now.values[name])]
    if not changed:
        return
    readable = [name for name in changed if name in now.values and name not in _NOT_FOR_READING]
    news = "".join(f" {label(name).capitalize()} is now {_words(now.values[name])}." for name in readable)
    raise Refused(
        "stale_version",
        f"{now.subject} has changed since this page showed it, so nothing was done.{news} "
        "If you still want this, do it again.",
    )


def _digest(value: Any) -> str:
    return hashlib.blake2b(to_json(value).encode(errors="replace"), digest_size=8).hexdigest()


def _words(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    text = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return quoted(text, 300) if text else "empty"
