"""Which conversation of a coding client belongs to which session. Only this machine knows: the hub is never told."""

import re
from dataclasses import astuple

from tieline.client.stderr import warn
from tieline.contract.refusals import Refused
from tieline.contract.runs import Usage
from tieline.edge import home

KEPT = 2_000
_FILE = "conversations.json"
_TOTALS = "conversation-totals.json"
_SAFE_AS_AN_ARGUMENT = re.compile(r"[0-9A-Za-z][0-9A-Za-z_-]{0,127}")


class Conversations:
    def __init__(self, place: str, on_command_line: bool = True) -> None:
        self._place, self._on_command_line = place, on_command_line

    def get(self, session_key: str) -> str | None:
        found = home.read_json(_FILE).get(f"{self._place} {session_key}")
        is_fit = isinstance(found, str) and (not self._on_command_line or _SAFE_AS_AN_ARGUMENT.fullmatch(found))
        return found if is_fit else None

    def set(self, session_key: str, conversation: str) -> None:
        _save(_FILE, f"{self._place} {session_key}", conversation, "follow-ups will start a new conversation")

    def growth(self, conversation: str, totals: Usage) -> Usage:
        """What one run used, for a client that reports the totals of its whole conversation."""
        now, before = astuple(totals), home.read_json(_TOTALS).get(conversation)
        _save(_TOTALS, conversation, now, "a follow-up's usage will include this run's")
        try:
            grown = [each and each - (earlier or 0) for each, earlier in zip(now, before or (), strict=True)]
        except (TypeError, ValueError):
            return totals
        # Totals that have shrunk were counted afresh.
        return totals if any(each and each < 0 for each in grown) else Usage(*grown)


def _save(file: str, key: str, value: object, otherwise: str) -> None:
    try:
        with home.Lock("conversations.lock", 10):
            others = [each for each in home.read_json(file).items() if each[0] != key]
            home.write_json(file, dict([*others[-KEPT:], (key, value)]))
    except Refused as refusal:
        warn(f"{otherwise}. {refusal.message}")
