"""Whether this machine takes answers from the console, and the key that they must be signed for.

The file holds no secret. What matters is who can write it.
"""

from __future__ import annotations

from tieline.contract import signing, wire
from tieline.edge import home

NAME = wire.APPROVALS_KEY
RUN_MINUTES = 10
LONGEST_MINUTES = 60


class Answering:
    """`key` is None until a passphrase is set, and stays while answering is off."""

    def __init__(self, key: str | None = None, is_on: bool = False, run_minutes: int = RUN_MINUTES) -> None:
        self.key = key
        self.is_on = is_on
        self.run_minutes = run_minutes
        """How long a run waits for an answer."""

    @property
    def key_in_use(self) -> str | None:
        return self.key if self.is_on else None


def read() -> Answering:
    stored = home.read_json(NAME)
    if not signing.is_key(stored.get("key")):
        return Answering()
    minutes = stored.get("run_minutes")
    is_valid = isinstance(minutes, int) and 0 <= minutes <= LONGEST_MINUTES
    return Answering(stored["key"], stored.get("on") is True, stored["run_minutes"] if is_valid else RUN_MINUTES)


def write(answering: Answering) -> None:
    home.write_json(NAME, {"key": answering.key, "on": answering.is_on, "run_minutes": answering.run_minutes})
